package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// Write implements calllog.Store. The calls and their totals change together or not at all.
func (s *Store) Write(ctx context.Context, batch call.Batch) error {
	return s.inTurn(ctx, func(db *sql.DB) error {
		defer s.statements.prepare(ctx, db)
		return transact(ctx, db, withMarks(func(tx *sql.Tx, m marks) error {
			if err := s.moveHorizons(tx, m); err != nil {
				return err
			}
			var timely, late []*call.Record
			for _, r := range batch.Calls {
				if r.Time.UnixNano() >= m[calls.table] {
					timely = append(timely, r)
				} else {
					late = append(late, r)
				}
			}
			fresh, err := s.statements.insert(tx, timely)
			if err != nil {
				return err
			}
			late, lost, err := admitLate(tx, m, late)
			if err != nil {
				return err
			}
			fresh = append(fresh, late...)
			if err := addDrops(tx, slices.Concat(batch.Drops, lost)...); err != nil {
				return err
			}
			if err := s.rollUp(ctx, tx, fresh); err != nil {
				return err
			}
			return moveEnds(ctx, tx, m, fresh)
		}))
	})
}

func addDrops(tx *sql.Tx, drops ...call.Drop) error {
	for _, d := range drops {
		_, err := tx.Exec("INSERT INTO drops VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET last = max(last, excluded.last), calls = max(calls, excluded.calls)",
			d.ID, d.First.UnixNano(), d.Last.UnixNano(), d.Calls)
		if err != nil {
			return err
		}
	}
	return nil
}

// admitLate returns the new ones of some calls that are too old to keep, so that the totals still get them.
// One from a time whose calls have been deleted may have been counted already: it is left out, and noted as dropped.
func admitLate(tx *sql.Tx, m marks, records []*call.Record) (fresh []*call.Record, lost []call.Drop, err error) {
	for _, r := range records {
		at := r.Time.UnixNano()
		if m[markFirstDeleted] <= at && at <= m[markLastDeleted] {
			if lost == nil {
				lost = []call.Drop{{ID: r.ID}}
			}
			lost[0].Add(r.Time)
			continue
		}
		result, err := tx.Exec("INSERT OR IGNORE INTO late SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM calls WHERE id = ?1)", r.ID, at)
		if err != nil {
			return nil, nil, err
		}
		if n, _ := result.RowsAffected(); n > 0 {
			fresh = append(fresh, r)
		}
	}
	return fresh, lost, nil
}

// rowsAtOnce share the cost of opening the table and each of its indexes.
const rowsAtOnce = 32

// A fieldSet has a bit for each of [call.Fields].
type fieldSet [2]uint64

// insert returns the records that are new.
func (s statements) insert(tx *sql.Tx, records []*call.Record) (fresh []*call.Record, err error) {
	var lastRow, inserted int64
	if err := tx.QueryRow("SELECT coalesce(max(rowid), 0) FROM calls").Scan(&lastRow); err != nil {
		return nil, err
	}
	// Half of a call's columns are empty, and each argument has its price, so there is a statement for each set of them.
	pending, seen := map[fieldSet][]any{}, make(map[string]bool, len(records))
	flush := func(filled fieldSet, rows int) error {
		statement, err := s.in(tx, insertQuery(filled, rows))
		if err != nil {
			return err
		}
		defer func() { _ = statement.Close() }()
		for args := range slices.Chunk(pending[filled], rows*filled.columns()) {
			result, err := statement.Exec(args...)
			if err != nil {
				return err
			}
			n, _ := result.RowsAffected()
			inserted += n
		}
		pending[filled] = pending[filled][:0]
		return nil
	}
	var args []any
	for _, r := range records {
		if seen[r.ID] {
			continue
		}
		var filled fieldSet
		filled, args = appendColumns(args[:0], r)
		fresh, seen[r.ID] = append(fresh, r), true
		if pending[filled] = append(pending[filled], args...); len(pending[filled]) == rowsAtOnce*len(args) {
			if err := flush(filled, rowsAtOnce); err != nil {
				return nil, err
			}
		}
	}
	for filled := range pending {
		if err := flush(filled, 1); err != nil {
			return nil, err
		}
	}
	if inserted == int64(len(fresh)) {
		return fresh, nil
	}
	clear(seen)
	var id string
	err = each(context.Background(), tx, "SELECT id FROM calls WHERE rowid > ?", []any{lastRow}, []any{&id}, func() error { seen[id] = true; return nil })
	return slices.DeleteFunc(fresh, func(r *call.Record) bool { return !seen[r.ID] }), err
}

// fixedColumns are given for every call.
var fixedColumns = []string{"time", "healthy", "labels", "attempts"}

func appendColumns(args []any, r *call.Record) (filled fieldSet, _ []any) {
	args = append(args, r.Time.UnixNano(), r.Healthy(), labelsJSON(r.Labels), r.FlatAttempts())
	for i := range call.Fields {
		before := len(args)
		if f := &call.Fields[i]; f.Kind != call.Text {
			if n := f.Number(r); n != 0 {
				args = append(args, n)
			}
		} else if text := f.Text(r); text != f.Default {
			args = append(args, text)
		}
		filled[i/64] |= uint64(len(args)-before) << (i % 64)
	}
	return filled, args
}

func (f fieldSet) columns() int {
	return len(fixedColumns) + bits.OnesCount64(f[0]) + bits.OnesCount64(f[1])
}

func insertQuery(filled fieldSet, rows int) string {
	columns := slices.Clone(fixedColumns)
	for i := range call.Fields {
		if filled[i/64]&(1<<(i%64)) != 0 {
			columns = append(columns, call.Fields[i].Name)
		}
	}
	row := "(" + placeholders(len(columns)) + ")"
	return fmt.Sprintf("INSERT OR IGNORE INTO calls (%s) VALUES %s%s", strings.Join(columns, ", "), row, strings.Repeat(", "+row, rows-1))
}

// labelsJSON is the same text for the same labels, in any order.
func labelsJSON(labels []call.Label) string {
	byName := func(a, b call.Label) int { return cmp.Compare(a.Name, b.Name) }
	if !slices.IsSortedFunc(labels, byName) {
		labels = slices.SortedFunc(slices.Values(labels), byName)
	}
	b := append(make([]byte, 0, 128), '{')
	for _, l := range labels {
		if l.Value != "" {
			b = call.AppendMember(b, l.Name, l.Value, call.Text)
		}
	}
	return string(append(b, '}'))
}
