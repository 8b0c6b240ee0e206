package victoria

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// stats has the function for each of [calllog.Sums] that is not the sum of a field. It follows [calllog.RowOf].
var stats = map[string]string{
	"calls":                 "count()",
	"completed":             "count() if (outcome:=completed)",
	"answers":               "count() if (outcome:=completed operation:in(messages, batch_item))",
	"errors":                "count() if (outcome:=error)",
	"refusals":              `count() if (refused:="true")`,
	"model_refusals":        "sum(declines)",
	"truncated":             `count() if (truncated:="true")`,
	"incomplete":            "count() if " + isIncomplete,
	"subscription_cost_usd": "sum(cost_usd) if (billing:=subscription)",
}

// summedFields are those that the sums read.
var summedFields = append(call.TokenFields[:], "cost_usd", "refused_cost_usd", "unpriced_tokens", "wasted_usd", "duration_ms",
	"outcome", "operation", "refused", "declines", "truncated", "anomaly", "status", "error_type", "billing")

// sumPrefix keeps a sum's name apart from the field's.
const sumPrefix = "sum_"

// Totals implements calllog.Reader.
func (s *Store) Totals(ctx context.Context, sel calllog.Selection, by []string) (table calllog.Table, err error) {
	if slices.Contains(by, calllog.EveryLabel) {
		names, err := s.LabelNames(ctx, sel)
		if err != nil {
			return table, err
		}
		by = calllog.SpellOut(by, names)
	}
	tally, err := calllog.NewTally(sel, by)
	if err != nil {
		return table, err
	}
	groups := slices.DeleteFunc(slices.Clone(tally.Fields), func(name string) bool { return name == calllog.Day || name == calllog.Hour })
	if tally.ByModel { // The few calls that have attempts come singly, to be shared out here.
		groups = union(groups, []string{"model", "served_model", "attempts"})
	}
	r := reading{
		Store: s, fields: union(summedFields, groups), pipes: statsPipes(tally.Fields, groups, sel.Latency), most: s.MostToCount,
		do: asLines(func(l line) error { return addLine(tally, l) }),
	}
	if tally.ByModel || sel.Latency { // Its groups take VictoriaLogs's memory too.
		r.most = s.MostToSift
	}
	if sel.OneIn > 1 {
		r.sample = fmt.Sprintf(" | hash(id) as lot | math lot %% %d as lot | filter lot:=0", sel.OneIn)
	}
	if table, err = tally.Run(func() error { return r.run(ctx, sel, tally.Conditions) }); err != nil {
		return table, err
	}
	folded := table.Coverage.Folded
	table.Coverage, err = s.cover(ctx, sel)
	table.Coverage.Folded = folded
	return table, err
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Scan implements calllog.Store.
func (s *Store) Scan(ctx context.Context, sel calllog.Selection, fields []string, do func(*call.Record) error) (calllog.Coverage, error) {
	conditions, err := sel.Conditions()
	if err != nil {
		return calllog.Coverage{}, err
	}
	var unreadable int64
	r := reading{Store: s, fields: fields, pipes: " | fields _time, id, " + quoted(fields), most: s.MostToSift / 4, do: func(o object) error {
		record, err := call.ParseStored(gjson.Get(string(o), "_time").Time(), o.fields)
		if err != nil {
			unreadable++
			return nil
		}
		return do(record)
	}}
	if err := r.run(ctx, sel, conditions); err != nil {
		return calllog.Coverage{}, err
	}
	return s.coverWithout(ctx, sel, unreadable)
}

// coverWithout counts as dropped some records that could not be read.
func (s *Store) coverWithout(ctx context.Context, sel calllog.Selection, unreadable int64) (calllog.Coverage, error) {
	c, err := s.cover(ctx, sel)
	c.Dropped, c.Partial = c.Dropped+unreadable, c.Partial || unreadable > 0
	return c, err
}

// LabelNames implements calllog.Store.
func (s *Store) LabelNames(ctx context.Context, sel calllog.Selection) (map[string]bool, error) {
	filters, err := filtersOf(sel)
	from, to := sel.Bounds()
	names := map[string]bool{}
	for i := 0; err == nil && i < len(filters); i++ {
		err = s.eachIn(ctx, from, to, func(from, to int64) string { return filters[i].between(from, to) + " | field_names" }, func(l line) {
			if name, ok := strings.CutPrefix(l["name"], call.LabelPrefix); ok && call.IsLabelName(name) {
				names[name] = true
			}
		})
	}
	return names, err
}

func statsPipes(by, groups []string, latency bool) (pipes string) {
	keys := []string{alwaysText}
	if slices.Contains(by, calllog.Hour) {
		keys = append(keys, "_time:1h")
	} else if slices.Contains(by, calllog.Day) {
		keys = append(keys, "_time:1d")
	}
	for _, name := range groups {
		keys = append(keys, strconv.Quote(name))
	}
	if slices.Contains(groups, "incomplete_usage") {
		pipes += " | format if " + isIncomplete + ` "true" as incomplete_usage`
	}
	if latency {
		pipes += fmt.Sprintf(` | math floor(ln(duration_ms) * %d) as bucket | format if (NOT (outcome:=completed operation:=messages duration_ms:>0)) "" as bucket`, calllog.BucketsPerE)
		keys = append(keys, "bucket")
	}
	pipes += " | stats by (" + strings.Join(keys, ", ") + ") min(_time) first"
	for _, sum := range calllog.Sums {
		pipes += ", " + cmp.Or(stats[sum.Name], "sum("+sum.Name+")") + " " + sumPrefix + sum.Name
	}
	return pipes
}

func addLine(tally *calllog.Tally, l line) error {
	row := calllog.Row{First: l.time("first")}
	for _, sum := range calllog.Sums {
		if sum.Count != nil {
			*sum.Count(&row) = l.count(sumPrefix + sum.Name)
		} else {
			*sum.Amount(&row) = l.number(sumPrefix + sum.Name)
		}
	}
	if row.Calls == 0 {
		return nil
	}
	if bucket, err := strconv.ParseInt(l["bucket"], 10, 32); err == nil {
		row.Latency.Add(int32(bucket), row.Calls)
	}
	var key strings.Builder
	for _, name := range tally.Fields {
		value := call.CleanText(l[name])
		if name == calllog.Day || name == calllog.Hour {
			value = calllog.Period(name, row.First)
		} else if field, _ := call.FieldNamed(name); value == "" && field.Kind != call.Text {
			value = field.FormatNumber(0)
		} else if value == "" {
			value = field.Default
		}
		key.WriteString(calllog.Separator + value)
	}
	if !tally.ByModel {
		tally.Add(key.String(), &row)
		return nil
	}
	return tally.AddCalls(key.String(), call.CleanText(l["model"]), call.CleanText(l["served_model"]), l["attempts"], &row)
}
