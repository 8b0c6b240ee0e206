package episode

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // The driver.
)

// FileName is the store's file in the data folder.
const FileName = "episodes.db"

const (
	// Retention is that of the call log's daily totals.
	Retention = 400 * 24 * time.Hour
	// maxEpisodes bounds the file at about 300 MB, whatever floods the rules. It is over 600 episodes on every day.
	maxEpisodes = 250_000
	// stillFiring is the end of an episode that has none yet.
	stillFiring = math.MaxInt64
)

// Times are in milliseconds since 1970.
const schema = `
CREATE TABLE IF NOT EXISTS episodes (id TEXT PRIMARY KEY, started INTEGER NOT NULL, ended INTEGER NOT NULL, episode TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS episodes_by_end ON episodes (ended, started)`

// A Store is the path of an SQLite file. It is opened for each use, since those are few, and so is never left
// writing to a file that has been moved or replaced. It has no write-ahead log, in which erased text could linger.
type Store string

func (s Store) use(ctx context.Context, f func(*sql.DB) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", s, err)
		}
	}()
	path, err := filepath.Abs(string(s))
	if err != nil {
		return err
	}
	// SQLite would make it readable by everyone. An existing file is not opened here, since closing it would drop SQLite's locks.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	address := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: "_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=secure_delete(on)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	if _, err = db.ExecContext(ctx, schema); err == nil {
		err = f(db)
	}
	return errors.Join(err, db.Close())
}

func (s Store) write(ctx context.Context, f func(*sql.Tx) error) error {
	return s.use(ctx, func(db *sql.DB) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := f(tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

// A Row is an episode as it stood at one moment, ready to be saved.
type Row struct {
	id         string
	start, end int64
	text       []byte
}

// Row takes that copy.
func (e *Episode) Row() Row {
	row := Row{id: e.ID, start: e.Start.UnixMilli(), end: stillFiring}
	if !e.End.IsZero() {
		row.end = e.End.UnixMilli()
	}
	row.text, _ = json.Marshal(e) // Its numbers are all finite.
	return row
}

// Save adds or replaces episodes.
func (s Store) Save(ctx context.Context, rows []Row) error {
	return s.write(ctx, func(tx *sql.Tx) error { return put(ctx, tx, rows) })
}

func put(ctx context.Context, tx *sql.Tx, rows []Row) error {
	for _, row := range rows {
		if _, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?)`, row.id, row.start, row.end, string(row.text)); err != nil {
			return err
		}
	}
	return nil
}

// Expire removes the episodes that ended too long ago.
func (s Store) Expire(ctx context.Context, now time.Time) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM episodes WHERE ended < max(?, ifnull((SELECT ended FROM episodes ORDER BY ended DESC LIMIT 1 OFFSET ?), 0))`,
			now.Add(-Retention).UnixMilli(), maxEpisodes)
		return err
	})
}

// A Query picks the episodes that fired at some time from From to To, and have one of the values of each label.
type Query struct {
	From, To time.Time
	Labels   map[string][]string
	Limit    int
}

// List returns the episodes that started last, newest first.
func (s Store) List(ctx context.Context, q Query) (episodes []*Episode, err error) {
	where, args := `ended >= ? AND started <= ?`, []any{q.From.UnixMilli(), q.To.UnixMilli()}
	for name, values := range q.Labels {
		list, _ := json.Marshal(values)
		where += ` AND ifnull((SELECT value FROM json_each(episode, '$.labels') WHERE key = ?), '') IN (SELECT value FROM json_each(?))`
		args = append(args, name, string(list))
	}
	// The inner query sorts by the index alone, and only what is listed is read.
	query := `SELECT episode FROM episodes WHERE rowid IN (SELECT rowid FROM episodes WHERE ` + where + ` ORDER BY started DESC LIMIT ?) ORDER BY started DESC, id`
	err = s.use(ctx, func(db *sql.DB) error {
		rows, err := db.QueryContext(ctx, query, append(args, q.Limit)...)
		return each(rows, err, func(e *Episode) { episodes = append(episodes, e) })
	})
	return episodes, err
}

func each(rows *sql.Rows, err error, visit func(*Episode)) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var text []byte
		e := new(Episode)
		if err := rows.Scan(&text); err != nil {
			return err
		}
		if err := json.Unmarshal(text, e); err != nil {
			return err
		}
		visit(e)
	}
	return rows.Err()
}

// Edit passes edit the episodes with these ids, and saves those for which it returns true.
func (s Store) Edit(ctx context.Context, ids []string, edit func(*Episode) bool) error {
	list, _ := json.Marshal(ids)
	return s.edit(ctx, edit, `id IN (SELECT value FROM json_each(?))`, string(list))
}

// EditPersonal is Edit for every episode that may name a user or a session.
func (s Store) EditPersonal(ctx context.Context, edit func(*Episode) bool) error {
	return s.edit(ctx, edit, `instr(episode, '"user"') OR instr(episode, '"session"') OR instr(episode, '"silences"')`)
}

func (s Store) edit(ctx context.Context, edit func(*Episode) bool, where string, args ...any) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		var changed []Row
		rows, err := tx.QueryContext(ctx, `SELECT episode FROM episodes WHERE `+where, args...)
		err = each(rows, err, func(e *Episode) {
			if edit(e) {
				changed = append(changed, e.Row())
			}
		})
		if err != nil {
			return err
		}
		return put(ctx, tx, changed)
	})
}

// Vacuum writes the file anew, so that nothing that was replaced is left in its unused space.
func (s Store) Vacuum(ctx context.Context) error {
	return s.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `VACUUM`)
		return err
	})
}

// CopyTo writes a consistent copy at path.
func (s Store) CopyTo(ctx context.Context, path string) error {
	return s.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `VACUUM INTO ?`, path)
		return errors.Join(err, os.Chmod(path, 0o600))
	})
}
