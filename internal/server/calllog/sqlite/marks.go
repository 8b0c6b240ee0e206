package sqlite

import (
	"context"
	"database/sql"
)

// marks holds times by name. Under a table's name is the time before which its rows may have been deleted.
type marks map[string]int64

const (
	// markBegan is when the log was made, or the start of the history that was sent to it: see [calllog.ReachBack].
	markBegan = "began"
	// No call is earlier than markOldest or later than markNewest.
	markOldest, markNewest = "oldest", "newest"
	// markDetailed is the time before which the totals are those of format 1.
	markDetailed = "detailed"
	// markBackfill is no time but a rowid. The calls up to it are not in the totals from markDetailed on.
	markBackfill = "backfill"
	// These are the times of the earliest and the latest call that has been deleted.
	markFirstDeleted, markLastDeleted = "first_deleted", "last_deleted"
)

func withMarks(do func(*sql.Tx, marks) error) func(*sql.Tx) error {
	return func(tx *sql.Tx) error {
		m := marks{}
		var name string
		var at int64
		if err := each(context.Background(), tx, "SELECT name, time FROM marks", nil, []any{&name, &at}, func() error { m[name] = at; return nil }); err != nil {
			return err
		}
		return do(tx, m)
	}
}

func raise(tx *sql.Tx, name string, at int64) error {
	_, err := tx.Exec("INSERT INTO marks VALUES (?, ?) ON CONFLICT DO UPDATE SET time = excluded.time WHERE excluded.time > time", name, at)
	return err
}

func lower(tx *sql.Tx, name string, at int64) error {
	_, err := tx.Exec("INSERT INTO marks VALUES (?, ?) ON CONFLICT DO UPDATE SET time = excluded.time WHERE excluded.time < time", name, at)
	return err
}
