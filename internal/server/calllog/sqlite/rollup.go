package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	driverlib "modernc.org/sqlite"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// The driver takes functions only for the whole process.
func init() {
	driverlib.MustRegisterDeterministicScalarFunction("merge_latency", 2, func(_ *driverlib.FunctionContext, args []driver.Value) (driver.Value, error) {
		var sum calllog.Latency
		for _, arg := range args {
			stored, _ := arg.([]byte) // It is nil where no call was timed.
			sum.MergeEncoded(stored)
		}
		return sum.Encode(), nil
	})
}

// rolledUp holds rows to add to one rollup. A key is the span's start in 8 bytes, then each field and the labels after a separator.
type rolledUp map[string]*calllog.Row

func (s *Store) rollUp(ctx context.Context, tx *sql.Tx, records []*call.Record) error {
	if len(records) == 0 {
		return nil
	}
	sums := make([]rolledUp, len(rollups))
	for i := range sums {
		sums[i] = rolledUp{}
	}
	var key []byte
	for _, r := range records {
		at, row := r.Time.UnixNano(), calllog.RowOf(r)
		v, err := s.valuesOf(ctx, tx, floor(at, day))
		if err != nil {
			return err
		}
		fine, coarse := v.accountsOf(r)
		row.ShareOut(r.Model.Name, r.Attempts, func(model string, share *calllog.Row) {
			fine.values[ranModelColumn], coarse.values[ranModelColumn] = v.fold(calllog.RanModel, model)
			for i, rollup := range rollups {
				a := &fine
				if rollup.coarse {
					a = &coarse
				}
				key = binary.BigEndian.AppendUint64(key[:0], uint64(floor(at, rollup.span)))
				for _, column := range accountColumns[i] {
					key = append(append(key, calllog.Separator...), a.values[column]...)
				}
				if !rollup.unlabelled {
					key = append(append(key, calllog.Separator...), a.labels...)
				}
				if sums[i][string(key)] == nil {
					sums[i][string(key)] = &calllog.Row{}
				}
				sums[i][string(key)].Add(share)
			}
		})
		if err := v.noteFolds(tx); err != nil {
			return err
		}
	}
	for i, rollup := range rollups {
		if err := s.statements.add(tx, rollup, sums[i]); err != nil {
			return err
		}
	}
	return nil
}

// keyColumns follow the time in a rollup's primary key.
func (s source) keyColumns() []string {
	if s.unlabelled {
		return s.fields
	}
	return append(slices.Clip(s.fields), "labels")
}

// columns lists all of a rollup's.
func (s source) columns() []string {
	names := slices.Concat([]string{"time"}, s.keyColumns(), []string{"first", "latency"})
	for _, sum := range calllog.Sums {
		names = append(names, sum.Name)
	}
	return names
}

// upsert adds rows, which have the values of [source.columns], to those that are there.
func (s source) upsert(rows string) string {
	var query strings.Builder
	fmt.Fprintf(&query, "INSERT OR FAIL INTO %s (%s) %s ON CONFLICT DO UPDATE SET first = min(first, excluded.first), latency = merge_latency(latency, excluded.latency)",
		s.table, strings.Join(s.columns(), ", "), rows)
	for _, sum := range calllog.Sums {
		fmt.Fprintf(&query, ", %[1]s = %[1]s + excluded.%[1]s", sum.Name)
	}
	return query.String()
}

func (s statements) add(tx *sql.Tx, to source, sums rolledUp) error {
	statement, err := s.in(tx, to.upsert("VALUES ("+placeholders(len(to.columns()))+")"))
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	var args []any
	// In the table's order, a page is read and written once, however small the cache.
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		row := sums[key]
		args = append(args[:0], int64(binary.BigEndian.Uint64([]byte(key[:8]))))
		for value := range strings.SplitSeq(key[8+len(calllog.Separator):], calllog.Separator) {
			args = append(args, value)
		}
		args = append(args, row.First.UnixNano(), row.Latency.Encode())
		for _, sum := range calllog.Sums {
			if sum.Count != nil {
				args = append(args, *sum.Count(row))
			} else {
				args = append(args, *sum.Amount(row))
			}
		}
		if _, err := statement.Exec(args...); err != nil {
			return err
		}
	}
	return nil
}

// moveEnds keeps the marks of the earliest and the latest call, and of when the log begins.
func moveEnds(ctx context.Context, tx *sql.Tx, m marks, records []*call.Record) error {
	if len(records) == 0 {
		return nil
	}
	byTime := func(a, b *call.Record) int { return a.Time.Compare(b.Time) }
	oldest, newest := slices.MinFunc(records, byTime).Time.UnixNano(), slices.MaxFunc(records, byTime).Time.UnixNano()
	err := errors.Join(lower(tx, markOldest, oldest), raise(tx, markNewest, newest))
	for began := m[markBegan]; err == nil && oldest < began; {
		var first int64
		err = tx.QueryRowContext(ctx, "SELECT coalesce(min(first), ?3) FROM turn_days WHERE time IN (?1, ?2)", floor(began, day)-day, floor(began, day), began).Scan(&first)
		if err != nil || first >= began {
			break
		}
		began, oldest = first, 0 // This may have joined up with earlier days.
		err = lower(tx, markBegan, began)
	}
	return err
}
