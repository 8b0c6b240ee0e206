package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// A snapshot is the file at one moment, so that the calls and the totals agree.
// It makes a file that is older, or is still being brought up to date, read like any other.
type snapshot struct {
	*sql.Tx
	marks   marks
	format  int
	indexes []string
	// missing are the fields that have no column.
	missing []call.Field
}

func (s *Store) read(ctx context.Context, do func(snapshot) error) error {
	f, err := s.open(ctx)
	if err != nil {
		return err
	}
	return s.named(fault.Guard(func() error {
		return transact(ctx, f.readers, withMarks(func(tx *sql.Tx, m marks) (err error) {
			snap := snapshot{Tx: tx, marks: m, format: len(migrations)}
			if snap.indexes, err = indexNames(tx); err == nil && s.ReadOnly {
				if snap.missing, err = missingFields(tx); err == nil {
					err = tx.QueryRow("PRAGMA user_version").Scan(&snap.format)
				}
			}
			if err != nil {
				return err
			}
			if snap.format == 1 {
				m[markDetailed], m[markOldest], m[markBackfill] = detailedFrom(m), m[markBegan], math.MaxInt64
			}
			return do(snap)
		}))
	}))
}

// horizon is the time from which a source is whole.
func (snap snapshot) horizon(s source) int64 {
	if s.unlabelled { // These came with format 2.
		return max(snap.marks[s.table], snap.marks[markDetailed])
	}
	return snap.marks[s.table]
}

// matching returns FROM and WHERE. Only the names of known fields enter the text; all else is an argument.
func (snap snapshot) matching(s source, from, to int64, conditions []calllog.Condition) (clause string, args []any) {
	table, where := s.table, "time >= ? AND time < ?"
	if s.table == calls.table {
		table = snap.callsBy(conditions)
	} else if snap.format == 1 {
		table = "(" + fromFormat1(s) + ")"
	}
	args = []any{from, to}
	for _, c := range conditions {
		test, values := testOf(s, c)
		where, args = where+" AND "+test, append(args, values...)
	}
	return " FROM " + table + " WHERE " + where, args
}

// callsBy names the index. The planner has no statistics, and would take the one that gives the order.
func (snap snapshot) callsBy(conditions []calllog.Condition) string {
	var columns strings.Builder
	for _, f := range snap.missing {
		fmt.Fprintf(&columns, ", %s AS %s", zeroOf(f), f.Name)
	}
	by := "by_time"
	if i := slices.IndexFunc(indexes, func(x index) bool {
		return slices.Contains(snap.indexes, x.name) && slices.ContainsFunc(conditions, x.serves)
	}); i >= 0 {
		if by = indexes[i].name; indexes[i].where != "" {
			by += " WHERE " + indexes[i].where
		}
	}
	return "(SELECT rowid, *" + columns.String() + " FROM calls INDEXED BY " + by + ")"
}

func testOf(s source, c calllog.Condition) (test string, args []any) {
	for _, text := range c.Texts {
		args = append(args, text)
	}
	for _, n := range c.Numbers {
		args = append(args, n)
	}
	in := " IN (" + placeholders(len(args)) + ")"
	const anAttempt = "EXISTS (SELECT 1 FROM json_each(attempts) WHERE value ->> 'model'"
	switch {
	case c.AtLeast:
		test = c.Name + " >= ?"
	case c.Name == calllog.RanModel && s.table == calls.table:
		test, args = "(model"+in+" OR iif(attempts = '', served_model"+in+", "+anAttempt+in+")))", slices.Repeat(args, 3)
	case c.Name == calllog.RefusingModel:
		test = "iif(refused, " + anAttempt + in + " AND value ->> 'result' <> ''), 0)"
	default:
		value, path := valueOf(c.Name)
		test, args = value+in, append(path, args...)
	}
	if c.Negated {
		test = "NOT " + test
	}
	return test, args
}

// valueOf reads a field or a label.
func valueOf(name string) (expression string, args []any) {
	if label, ok := strings.CutPrefix(name, call.LabelPrefix); ok {
		return "coalesce(labels ->> ?, '')", []any{`$."` + label + `"`}
	}
	if name == "incomplete_usage" {
		return isIncomplete, nil
	}
	return name, nil
}

func (s *Store) cover(ctx context.Context, snap snapshot, sel calllog.Selection, first, end int64) (calllog.Coverage, error) {
	c := sel.Cover(max(first, snap.marks[markBegan]), end, s.Now())
	from, to := sel.Bounds()
	var id string
	var calls int64
	err := each(ctx, snap.Tx, "SELECT id, first, last, calls FROM drops WHERE last >= ? AND first < ?", []any{from, to}, []any{&id, &first, &end, &calls}, func() error {
		c.Lose(sel, call.Drop{ID: id, First: timeOf(first), Last: timeOf(end), Calls: calls})
		return nil
	})
	return c, err
}
