package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// Totals implements calllog.Reader.
func (s *Store) Totals(ctx context.Context, sel calllog.Selection, by []string) (table calllog.Table, err error) {
	tally, err := calllog.NewTally(sel, by)
	if err != nil {
		return table, err
	}
	fields := slices.Clone(by)
	for _, c := range tally.Conditions {
		fields = append(fields, c.Name)
	}
	if tally.ByModel {
		fields = append(fields, calllog.RanModel)
	}
	if sel.OneIn > 1 {
		fields = append(fields, "id") // No rollup has it.
	}
	err = s.read(ctx, func(snap snapshot) error {
		from, to := sel.Bounds()
		pieces, folded, err := plan(ctx, snap, from, to, fields)
		if err != nil {
			return err
		}
		table, err = tally.Run(func() (err error) {
			for i := 0; err == nil && i < len(pieces); i++ {
				err = addPiece(ctx, snap, tally, sel, pieces[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		first, end := int64(math.MaxInt64), to
		if len(pieces) > 0 {
			first, end = pieces[0].from, pieces[len(pieces)-1].to
		}
		coverage, err := s.cover(ctx, snap, sel, first, end)
		coverage.Folded = folded || table.Coverage.Folded
		if detailed := snap.marks[markDetailed]; max(first, snap.marks[markOldest]) < detailed && slices.ContainsFunc(fields, isDetail) {
			coverage.CoarseBefore = timeOf(detailed)
		}
		table.Coverage = coverage
		if i := slices.Index(by, calllog.EveryLabel); i >= 0 {
			spellOutLabels(&table, i)
		}
		return err
	})
	return table, err
}

func isDetail(field string) bool { return slices.Contains(detailFields, field) }

// keyOf joins the fields' values, since each column costs a trip through the driver.
func keyOf(fields []string) (expression string, args []any) {
	expression = "''"
	for _, name := range fields {
		value, path := valueOf(name)
		switch f, _ := call.FieldNamed(name); {
		case name == calllog.Day:
			value = fmt.Sprint("time / ", day)
		case name == calllog.Hour:
			value = fmt.Sprint("time / ", hour)
		case name == calllog.EveryLabel:
			value, path = "labels", nil
		case f.Kind == call.Boolean:
			value = "iif(" + value + ", 'true', 'false')"
		}
		expression, args = expression+", '"+calllog.Separator+"', "+value, append(args, path...)
	}
	return "concat(" + expression + ")", args
}

// addPiece leaves the grouping to the tally, whose map is quicker than SQLite's sort and needs no temporary file.
func addPiece(ctx context.Context, snap snapshot, tally *calllog.Tally, sel calllog.Selection, p piece) error {
	var key, model, served, attempts string
	var first int64
	var milliseconds float64
	var latency sql.RawBytes
	var row calllog.Row
	var columns []string
	var targets []any
	ofCalls := p.table == calls.table
	read := func(target any, ofRollup, ofCall string) {
		column := ofRollup
		if ofCalls {
			column = cmp.Or(ofCall, ofRollup)
		}
		columns, targets = append(columns, column), append(targets, target)
	}
	read(&first, "first", "time")
	for _, sum := range calllog.Sums {
		if sum.Count != nil {
			read(sum.Count(&row), sum.Name, callSums[sum.Name])
		} else {
			read(sum.Amount(&row), sum.Name, callSums[sum.Name])
		}
	}
	clause, args := snap.matching(p.source, p.from, p.to, tally.Conditions)
	if sel.OneIn > 1 {
		// Squaring breaks up any rhythm in the traffic. The index has the rowid, so a call that is left out is not read.
		const prime, mixed = 2147483647, "(rowid * 48271 % 2147483647)"
		clause += fmt.Sprintf(" AND %[1]s * %[1]s %% %d %% %d = 0", mixed, prime, sel.OneIn)
	}
	if len(tally.Fields) == 0 && !tally.ByModel && !sel.Latency { // With nothing to sort, SQLite is the quicker.
		columns[0], clause = "min("+columns[0]+")", clause+" HAVING count(*) > 0"
		for i := 1; i < len(columns); i++ {
			columns[i] = "sum(" + columns[i] + ")"
		}
	}
	keyColumn, keyArgs := keyOf(tally.Fields)
	read(&key, keyColumn, "")
	if tally.ByModel {
		if read(&model, calllog.RanModel, "model"); ofCalls {
			read(&served, "", "served_model")
			read(&attempts, "", "attempts")
		}
	}
	if sel.Latency && ofCalls {
		read(&milliseconds, "", callLatency)
	} else if sel.Latency {
		read(&latency, "latency", "")
	}
	return each(ctx, snap.Tx, "SELECT "+strings.Join(columns, ", ")+clause, append(keyArgs, args...), targets, func() error {
		row.First, row.Latency = timeOf(first), row.Latency[:0]
		row.Latency.Observe(milliseconds)
		row.Latency.MergeEncoded(latency)
		switch {
		case !tally.ByModel:
			tally.Add(key, &row)
		case ofCalls:
			return tally.AddCalls(key, model, served, attempts, &row)
		default:
			tally.AddShare(key, model, &row)
		}
		return nil
	})
}

// spellOutLabels turns the column that holds all the labels as JSON into one for each.
func spellOutLabels(table *calllog.Table, column int) {
	names := map[string]bool{}
	for i := range table.Rows {
		for name := range labelsIn(table.Rows[i].Values[column]) {
			names[name] = true
		}
	}
	by := calllog.SpellOut(table.By, names)
	table.Widen(len(by))
	added := by[column : column+len(by)-len(table.By)+1]
	for i := range table.Rows {
		row := &table.Rows[i]
		spelt := make([]string, len(added))
		if row.Other {
			spelt = slices.Repeat([]string{calllog.Other}, len(added))
		}
		for name, value := range labelsIn(row.Values[column]) {
			if i := slices.Index(added, call.LabelPrefix+name); i >= 0 {
				spelt[i] = value
			}
		}
		row.Values = slices.Concat(row.Values[:column], spelt, row.Values[column+1:])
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
