package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

var insertCall = "INSERT INTO calls VALUES (" + placeholders(2+len(callColumns)) + ") ON CONFLICT (id) DO NOTHING"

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
	statement, err := tx.Prepare(insertCall)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = statement.Close() }()
	var args []any
	for _, r := range records {
		if r.Time.UnixNano() < horizon {
			if late == nil {
				late = []call.Drop{{ID: r.ID}}
			}
			late[0].Add(r.Time)
			continue
		}
		args = append(args[:0], r.Time.UnixNano(), r.Healthy())
		for _, f := range call.Fields {
			if f.Kind == call.Text {
				args = append(args, f.Text(r))
			} else {
				args = append(args, f.Number(r))
			}
		}
		result, err := statement.Exec(append(args, labelsJSON(r.Labels), r.FlatAttempts())...)
		if err != nil {
			return nil, nil, err
		}
		if n, _ := result.RowsAffected(); n > 0 {
			fresh = append(fresh, r)
		}
	}
	return fresh, late, nil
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

// An account is a row's place in a rollup. Its values are those of userDays.fields.
type account struct {
	start  int64
	values [6]string
	labels string
}

func (s *Store) rollUp(ctx context.Context, tx *sql.Tx, records []*call.Record) error {
	if len(records) == 0 {
		return nil
	}
	sums := make([]map[account]*calllog.Row, len(rollups))
	for i := range sums {
		sums[i] = map[account]*calllog.Row{}
	}
	oldest, newest := records[0].Time.UnixNano(), int64(0)
	for _, r := range records {
		at, row := r.Time.UnixNano(), calllog.RowOf(r)
		oldest, newest = min(oldest, at), max(newest, at)
		whole, err := s.accountOf(ctx, tx, r)
		if err != nil {
			return err
		}
		for i, rollup := range rollups {
			a := whole
			a.start = floor(at, rollup.span)
			clear(a.values[len(rollup.fields):])
			if sums[i][a] == nil {
				sums[i][a] = &calllog.Row{}
			}
			sums[i][a].Add(&row)
		}
	}
	for i, rollup := range rollups {
		if err := rollup.add(tx, sums[i]); err != nil {
			return err
		}
	}
	return errors.Join(lower(tx, markBegan, oldest), raise(tx, markNewest, newest))
}

func (s source) add(tx *sql.Tx, sums map[account]*calllog.Row) error {
	var query strings.Builder
	fmt.Fprintf(&query, "INSERT INTO %s VALUES (%s) ON CONFLICT DO UPDATE SET first = min(first, excluded.first)", s.table, placeholders(3+len(s.fields)+len(sumColumns)))
	for _, name := range sumColumns {
		fmt.Fprintf(&query, ", %[1]s = %[1]s + excluded.%[1]s", name)
	}
	statement, err := tx.Prepare(query.String())
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	var args []any
	for a, row := range sums {
		args = append(args[:0], a.start)
		for _, value := range a.values[:len(s.fields)] {
			args = append(args, value)
		}
		args = append(args, a.labels, row.First.UnixNano(), row.Calls, row.Completed, row.Errors, row.Refusals, row.Truncated)
		for _, n := range row.Tokens {
			args = append(args, n)
		}
		if _, err := statement.Exec(append(args, row.UnpricedTokens, row.CostUSD, row.RefusedCostUSD)...); err != nil {
			return err
		}
	}
	return nil
}
