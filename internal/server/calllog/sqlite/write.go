package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// Write implements calllog.Store. The calls and their totals change together or not at all.
func (s *Store) Write(ctx context.Context, batch call.Batch) error {
	return s.inTurn(ctx, func(db *sql.DB) error {
		err := transact(ctx, db, withMarks(func(tx *sql.Tx, m marks) error {
			fresh, late, err := insert(tx, batch.Calls, m[calls.table])
			if err != nil {
				return err
			}
			for _, d := range append(slices.Clip(batch.Drops), late...) {
				_, err := tx.Exec("INSERT INTO drops VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET last = max(last, excluded.last), calls = max(calls, excluded.calls)",
					d.ID, d.First.UnixNano(), d.Last.UnixNano(), d.Calls)
				if err != nil {
					return err
				}
			}
			return s.rollUp(ctx, tx, fresh)
		}))
		if err != nil {
			s.values = nil // It may hold what was rolled back.
		}
		return err
	})
}

// insert returns the records that are new. One from before the horizon cannot be told from one that
// was counted and has since been deleted, so it is left out, and noted as dropped.
func insert(tx *sql.Tx, records []*call.Record, horizon int64) (fresh []*call.Record, late []call.Drop, err error) {
	// Half of a call's columns are empty, and each argument has its price, so there is a statement for each set of them.
	statements := map[uint64]*sql.Stmt{} // They end with the transaction.
	var args []any
	for _, r := range records {
		if r.Time.UnixNano() < horizon {
			if late == nil {
				late = []call.Drop{{ID: r.ID}}
			}
			late[0].Add(r.Time)
			continue
		}
		var filled uint64
		args = append(args[:0], r.Time.UnixNano(), r.Healthy(), labelsJSON(r.Labels), r.FlatAttempts())
		for i, f := range call.Fields {
			switch {
			case f.IsZero(r):
				continue
			case f.Kind == call.Text:
				args = append(args, f.Text(r))
			default:
				args = append(args, f.Number(r))
			}
			filled |= 1 << i
		}
		if statements[filled] == nil {
			if statements[filled], err = tx.Prepare(insertQuery(filled)); err != nil {
				return nil, nil, err
			}
		}
		result, err := statements[filled].Exec(args...)
		if err != nil {
			return nil, nil, err
		}
		if n, _ := result.RowsAffected(); n > 0 {
			fresh = append(fresh, r)
		}
	}
	return fresh, late, nil
}

func insertQuery(filled uint64) string {
	columns := []string{"time", "healthy", "labels", "attempts"}
	for i, f := range call.Fields {
		if filled&(1<<i) != 0 {
			columns = append(columns, f.Name)
		}
	}
	return fmt.Sprintf("INSERT OR IGNORE INTO calls (%s) VALUES (%s)", strings.Join(columns, ", "), placeholders(len(columns)))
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
