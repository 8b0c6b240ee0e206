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
			fresh, err := insert(tx, timely)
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

// insert returns the records that are new.
func insert(tx *sql.Tx, records []*call.Record) (fresh []*call.Record, err error) {
	// Half of a call's columns are empty, and each argument has its price, so there is a statement for each set of them.
	statements := map[fieldSet]*sql.Stmt{} // They end with the transaction.
	var args []any
	for _, r := range records {
		var filled fieldSet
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
			filled[i/64] |= 1 << (i % 64)
		}
		if statements[filled] == nil {
			if statements[filled], err = tx.Prepare(insertQuery(filled)); err != nil {
				return nil, err
			}
		}
		result, err := statements[filled].Exec(args...)
		if err != nil {
			return nil, err
		}
		if n, _ := result.RowsAffected(); n > 0 {
			fresh = append(fresh, r)
		}
	}
	return fresh, nil
}

// A fieldSet has a bit for each of [call.Fields].
type fieldSet [2]uint64

func insertQuery(filled fieldSet) string {
	columns := []string{"time", "healthy", "labels", "attempts"}
	for i, f := range call.Fields {
		if filled[i/64]&(1<<(i%64)) != 0 {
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
