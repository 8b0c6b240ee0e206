package sqlite

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// Totals implements calllog.Reader.
func (s *Store) Totals(ctx context.Context, sel calllog.Selection, by []string) (table calllog.Table, err error) {
	conditions, err := sel.Conditions()
	if err != nil {
		return table, err
	}
	fields := slices.Clone(by)
	for _, c := range conditions {
		fields = append(fields, c.Name)
	}
	if sel.OneIn > 1 {
		fields = append(fields, "id") // No rollup has it.
	}
	err = s.read(ctx, func(snap snapshot) error {
		tx, m := snap.Tx, snap.marks
		from, to := sel.Bounds()
		pieces, folded, err := plan(ctx, tx, m, from, to, fields)
		if err != nil {
			return err
		}
		t := tally{by: by, oneIn: sel.OneIn}
		first, end := int64(math.MaxInt64), to
		for _, p := range pieces {
			first, end = min(first, p.from), p.to
			if err := t.scan(ctx, snap, p, conditions); err != nil {
				return err
			}
		}
		coverage, err := s.cover(tx, sel, max(first, m[markBegan]), end)
		coverage.Folded = folded
		table = calllog.Table{By: by, Coverage: coverage}
		t.groups.Fill(&table)
		if i := slices.Index(by, calllog.EveryLabel); i >= 0 {
			spellOutLabels(&table, i)
		}
		return err
	})
	return table, err
}

// A tally groups in a map, which is quicker than SQLite's sort and needs no temporary file.
type tally struct {
	by     []string
	oneIn  int
	groups calllog.Groups
}

func (t *tally) scan(ctx context.Context, snap snapshot, p piece, conditions []calllog.Condition) error {
	// Each column costs a trip through the driver, so the values travel as one.
	values, args := []string{"''"}, []any{}
	for _, name := range t.by {
		label, isLabel := strings.CutPrefix(name, call.LabelPrefix)
		switch {
		case name == calllog.Day:
			name = fmt.Sprint("time / ", day)
		case name == calllog.Hour:
			name = fmt.Sprint("time / ", hour)
		case name == calllog.EveryLabel:
			name = "labels"
		case isLabel:
			name, args = "coalesce(labels ->> ?, '')", append(args, `$."`+label+`"`)
		case name == "retry" || name == "refused":
			name = "iif(" + name + ", 'true', 'false')"
		}
		values = append(values, "("+name+")")
	}
	sums := append([]string{"first"}, sumColumns...)
	if p.table == calls.table {
		copy(sums, []string{"time", "1", "outcome = '" + call.Completed + "'", "outcome = '" + call.Errored + "'", "refused", "truncated"})
	}
	clause, more := snap.matching(p.source, p.from, p.to, conditions)
	if t.oneIn > 1 {
		// Squaring breaks up any rhythm in the traffic. The index has the rowid, so a call that is left out is not read.
		const prime, mixed = 2147483647, "(rowid * 48271 % 2147483647)"
		clause += fmt.Sprintf(" AND %[1]s * %[1]s %% %d %% %d = 0", mixed, prime, t.oneIn)
	}
	if len(t.by) == 0 { // With nothing to sort, SQLite is the quicker.
		sums[0], clause = "min("+sums[0]+")", clause+" HAVING count(*) > 0"
		for i := 1; i < len(sums); i++ {
			sums[i] = "sum(" + sums[i] + ")"
		}
	}
	var key string
	var first int64
	var row calllog.Row
	targets := []any{&key, &first, &row.Calls, &row.Completed, &row.Errors, &row.Refusals, &row.Truncated}
	for i := range row.Tokens {
		targets = append(targets, &row.Tokens[i])
	}
	targets = append(targets, &row.UnpricedTokens, &row.CostUSD, &row.RefusedCostUSD)
	query := "SELECT " + strings.Join(values, " || '"+calllog.Separator+"' || ") + ", " + strings.Join(sums, ", ") + clause
	return each(ctx, snap.Tx, query, append(args, more...), targets, func() error {
		row.First = time.Unix(0, first).UTC()
		t.groups.Add(key, &row)
		return nil
	})
}

// spellOutLabels turns the column that holds all the labels as JSON into one for each.
func spellOutLabels(table *calllog.Table, column int) {
	names, spelt := map[string]bool{}, map[string][]string{}
	for i := range table.Rows {
		spelt[table.Rows[i].Values[column]] = nil
	}
	for object := range spelt {
		for name := range labelsIn(object) {
			names[name] = true
		}
	}
	by := calllog.SpellOut(table.By, names)
	added := by[column : column+len(by)-len(table.By)+1]
	for object := range spelt {
		if spelt[object] = make([]string, len(added)); object == calllog.Other {
			spelt[object] = slices.Repeat([]string{calllog.Other}, len(added))
		}
		for name, value := range labelsIn(object) {
			if i := slices.Index(added, call.LabelPrefix+name); i >= 0 {
				spelt[object][i] = value
			}
		}
	}
	for i := range table.Rows {
		row := &table.Rows[i]
		row.Values = slices.Replace(row.Values, column, column+1, spelt[row.Values[column]]...)
	}
	table.By = by
}

// LabelNames implements calllog.Store. Even a label of many values starts each day in the coarse totals.
func (s *Store) LabelNames(ctx context.Context, sel calllog.Selection) (map[string]bool, error) {
	from, to := sel.Bounds()
	names, object := map[string]bool{}, ""
	return names, s.read(ctx, func(snap snapshot) error {
		return each(ctx, snap.Tx, "SELECT DISTINCT labels FROM days WHERE time >= ? AND time < ?", []any{floor(from, day), to}, []any{&object}, func() error {
			for name := range labelsIn(object) {
				names[name] = true
			}
			return nil
		})
	})
}
