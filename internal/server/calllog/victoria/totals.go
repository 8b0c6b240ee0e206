package victoria

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

var usageFields = append(call.TokenFields[:], "cost_usd", "refused_cost_usd", "unpriced_tokens")

// Totals implements calllog.Reader.
func (s *Store) Totals(ctx context.Context, sel calllog.Selection, by []string) (table calllog.Table, err error) {
	filters, err := filtersOf(sel)
	if err != nil {
		return table, err
	}
	from, to := sel.Bounds()
	if slices.Contains(by, calllog.EveryLabel) {
		names, err := s.LabelNames(ctx, sel)
		if err != nil {
			return table, err
		}
		by = calllog.SpellOut(by, names)
	}
	t := tally{Store: s, by: by}
	if sel.OneIn > 1 {
		t.sample = fmt.Sprintf(" | hash(id) as lot | math lot %% %d as lot | filter lot:=0", sel.OneIn)
	}
	for _, t.filter = range filters {
		if err := t.addRange(ctx, from, to); err != nil {
			return table, err
		}
	}
	coverage, err := s.cover(ctx, sel)
	table = calllog.Table{By: by, Coverage: coverage}
	t.groups.Fill(&table)
	return table, err
}

// LabelNames implements calllog.Store.
func (s *Store) LabelNames(ctx context.Context, sel calllog.Selection) (map[string]bool, error) {
	filters, err := filtersOf(sel)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, f := range filters {
		err := s.each(ctx, f.between(sel.Bounds())+" | field_names", func(l line) {
			if name, ok := strings.CutPrefix(l["name"], call.LabelPrefix); ok && call.IsLabelName(name) {
				names[name] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

type tally struct {
	*Store
	filter filter
	sample string
	by     []string
	groups calllog.Groups
}

// A survey says how much of VictoriaLogs's memory it will take to leave out a range's copies.
type survey struct {
	records, distinct, first, last int64
	reread                         rereading
	// small is set if that fits in one query.
	small bool
}

func (t *tally) survey(ctx context.Context, from, to int64) (s survey, err error) {
	var items, reread int64
	pipe := fmt.Sprintf(" | stats count() records, count() if (%s) items, count_uniq_hash(id) limit %d ids, min(_time) first, max(_time) last", isItem, t.MostToCount)
	err = t.each(ctx, t.filter.between(from, to)+t.sample+pipe, func(l line) {
		s.records, items, s.distinct = l.count("records"), l.count("items"), l.count("ids")
		s.first, s.last = l.time("first").UnixNano(), l.time("last").UnixNano()
	})
	indivisible := s.first >= s.last
	if err == nil && items > 0 && (items <= t.MostToSift || indivisible) {
		s.reread, reread, err = t.findRereading(ctx, t.filter, t.sample, s.first, s.last+1)
	}
	copies := max(s.records-s.distinct, reread)
	s.small = indivisible || items <= t.MostToSift && (copies == 0 || s.records <= t.MostToSift && copies <= t.MostToSift/10)
	return s, err
}

// addRange adds up the records that have no copies, and then the first of each that has.
func (t *tally) addRange(ctx context.Context, from, to int64) error {
	selected := t.filter.between(from, to)
	s, err := t.survey(ctx, from, to)
	switch {
	case err != nil || s.records == 0:
		return err
	case !s.small:
		middle := s.first + (s.last-s.first)/2 + 1
		if err := t.addRange(ctx, from, middle); err != nil {
			return err
		}
		return t.addRange(ctx, middle, to)
	case s.distinct == s.records && s.reread == "":
		return t.each(ctx, selected+t.sample+t.stats(), t.addLine)
	}
	copied := s.reread.orItsItems(fmt.Sprintf(" id:in(%s%s | stats by (id, %s) count() n | filter n:>1 | fields id)", selected, t.sample, alwaysText))
	kept := slices.Concat([]string{"_time", "id", "outcome", "refused", "truncated"}, usageFields, t.by)
	if err := t.each(ctx, selected+" NOT"+copied+t.sample+t.stats(), t.addLine); err != nil {
		return err
	}
	return t.each(ctx, selected+copied+t.sample+" | fields "+quoted(kept)+s.reread.firstOnly()+" | first 1 by (_time) partition by (id)"+t.stats(), t.addLine)
}

func (t *tally) stats() string {
	groups := []string{alwaysText}
	if slices.Contains(t.by, calllog.Hour) {
		groups = append(groups, "_time:1h")
	} else if slices.Contains(t.by, calllog.Day) {
		groups = append(groups, "_time:1d")
	}
	for _, name := range t.by {
		if name != calllog.Day && name != calllog.Hour {
			groups = append(groups, strconv.Quote(name))
		}
	}
	pipe := fmt.Sprintf(` | stats by (%s) min(_time) first, count() calls, count() if (outcome:=%q) completed, count() if (outcome:=%q) errors,`+
		` count() if (refused:="true") refusals, count() if (truncated:="true") cut_off`, strings.Join(groups, ", "), call.Completed, call.Errored)
	for _, name := range usageFields {
		pipe += fmt.Sprintf(", sum(%[1]s) %[1]s", name)
	}
	return pipe
}

func (t *tally) addLine(l line) {
	row := calllog.Row{
		Calls: l.count("calls"), Completed: l.count("completed"), Errors: l.count("errors"), Refusals: l.count("refusals"), Truncated: l.count("cut_off"),
		Usage: call.Usage{CostUSD: l.number("cost_usd"), RefusedCostUSD: l.number("refused_cost_usd"), UnpricedTokens: l.count("unpriced_tokens")},
		First: l.time("first"),
	}
	for i, name := range call.TokenFields {
		row.Tokens[i] = l.count(name)
	}
	var key strings.Builder
	for _, name := range t.by {
		value := call.CleanText(l[name])
		if name == calllog.Day || name == calllog.Hour {
			value = calllog.Period(name, row.First)
		} else if value == "" {
			if field, _ := call.FieldNamed(name); field.Kind != call.Text {
				value = field.FormatNumber(0)
			} else {
				value = field.Default
			}
		}
		key.WriteString(calllog.Separator + value)
	}
	if row.Calls > 0 {
		t.groups.Add(key.String(), &row)
	}
}
