package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// migrations[n] takes a file from format n, its user_version, to the next. An empty file has format 0 and takes
// them all, so a released step is never edited. A new field or index of the calls needs no step: see addFields and addIndex.
var migrations = []func(*sql.Tx) error{format1, withMarks(format2)}

func format1(tx *sql.Tx) error {
	const account = "job, provider, model, workspace, key"
	script := `
CREATE TABLE calls (time INTEGER NOT NULL, healthy INTEGER NOT NULL, labels TEXT NOT NULL, attempts TEXT NOT NULL,
	id TEXT NOT NULL DEFAULT '', user TEXT NOT NULL DEFAULT '', request_id TEXT NOT NULL DEFAULT '', trace_id TEXT NOT NULL DEFAULT '');
CREATE UNIQUE INDEX by_id ON calls (id);
CREATE INDEX by_time ON calls (time);
CREATE INDEX by_user ON calls (user, time) WHERE user <> '';
CREATE INDEX troubled ON calls (time) WHERE healthy = 0;
CREATE INDEX by_request_id ON calls (request_id) WHERE request_id <> '';
CREATE INDEX by_trace_id ON calls (trace_id) WHERE trace_id <> '';
CREATE TABLE marks (name TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE drops (id TEXT PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL, calls INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE late (id TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX late_by_time ON late (time);
CREATE TABLE folds (time INTEGER, field TEXT, coarse INTEGER, PRIMARY KEY (time, field, coarse)) WITHOUT ROWID;`
	for _, table := range [][2]string{{"days", account}, {"user_days", account + ", user"}, {"hours", account}} {
		script += fmt.Sprintf(`
CREATE TABLE %s (time INTEGER, %s TEXT, labels TEXT, first INTEGER,
	calls INTEGER, completed INTEGER, errors INTEGER, refusals INTEGER, truncated INTEGER,
	input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER, cache_write_5m_tokens INTEGER, cache_write_1h_tokens INTEGER,
	unpriced_tokens INTEGER, cost_usd REAL, refused_cost_usd REAL, PRIMARY KEY (time, %s, labels)) WITHOUT ROWID;`,
			table[0], strings.ReplaceAll(table[1], ",", " TEXT,"), table[1])
	}
	_, err := tx.Exec(script)
	return err
}

// prepare checks the file's format and, unless it is only to be read, brings it up to date: wholly or not at all.
func (s *Store) prepare(ctx context.Context, f *file) error {
	db := f.writer
	if s.ReadOnly {
		db = f.readers
	}
	var format int
	switch err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); {
	case err != nil:
		return err
	case format > len(migrations) || format < 0:
		return fmt.Errorf("%s: a newer Stopscope wrote it (format %d, this release reads %d)", s.Path, format, len(migrations))
	case s.ReadOnly && format == 0:
		return fmt.Errorf("%s holds no call log", s.Path)
	case s.ReadOnly:
		return nil
	}
	// A copy made by VACUUM INTO has lost the mode, without which a query would hold up every write.
	settings := "PRAGMA journal_mode = wal"
	if format == 0 {
		settings = "PRAGMA auto_vacuum = incremental; " + settings
	}
	if _, err := db.ExecContext(ctx, settings); err != nil {
		return err
	}
	s.migrating.Store(0 < format && format < len(migrations))
	defer s.migrating.Store(false)
	return transact(ctx, db, func(tx *sql.Tx) error {
		for n := format; n < len(migrations); n++ {
			if err := migrations[n](tx); err != nil {
				return fmt.Errorf("migrating to format %d: %w", n+1, err)
			}
			if _, err := tx.Exec(fmt.Sprint("PRAGMA user_version = ", n+1)); err != nil {
				return err
			}
		}
		if err := addFields(tx); err != nil || format > 0 {
			return err
		}
		now := s.Now().UnixNano()
		err := errors.Join(lower(tx, markBegan, now), lower(tx, markOldest, now))
		for more := true; more && err == nil; {
			more, err = addIndex(tx, nil)
		}
		return err
	})
}

var columnTypes = map[call.Kind]string{call.Text: "TEXT", call.Integer: "INTEGER", call.Boolean: "INTEGER", call.Decimal: "REAL"}

// addFields gives the calls a column for each field that has none. SQLite rewrites no row for that.
func addFields(tx *sql.Tx) error {
	missing, err := missingFields(tx)
	for i := 0; err == nil && i < len(missing); i++ {
		f := missing[i]
		_, err = tx.Exec(fmt.Sprintf("ALTER TABLE calls ADD COLUMN %s %s DEFAULT %s", f.Name, columnTypes[f.Kind], zeroOf(f)))
	}
	return err
}

func missingFields(tx *sql.Tx) ([]call.Field, error) {
	columns, err := names(tx, "pragma_table_info('calls')")
	return slices.DeleteFunc(slices.Clone(call.Fields), func(f call.Field) bool { return slices.Contains(columns, f.Name) }), err
}

func zeroOf(f call.Field) string {
	if f.Kind == call.Text {
		return "'" + f.Default + "'"
	}
	return "0"
}
