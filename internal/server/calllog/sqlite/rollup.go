package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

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
		fine, coarse, err := s.accountsOf(ctx, tx, r)
		if err != nil {
			return err
		}
		for i, rollup := range rollups {
			a := fine
			if rollup.coarse {
				a = coarse
			}
			a.start = floor(at, rollup.span)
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
	fmt.Fprintf(&query, "INSERT OR FAIL INTO %s VALUES (%s) ON CONFLICT DO UPDATE SET first = min(first, excluded.first)", s.table, placeholders(3+len(s.fields)+len(sumColumns)))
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
