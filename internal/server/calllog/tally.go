package calllog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// MaxRows bounds the memory of one answer. Further combinations are folded into a row of [Other].
const MaxRows = 100_000

// maxLabelColumns is far more than a fleet has names for, and bounds a sender that makes one up for each call.
const maxLabelColumns = 200

// RowOf is the totals of one call.
func RowOf(r *call.Record) Row {
	return Row{
		Calls: 1, Completed: oneIf(r.Outcome == call.Completed), Errors: oneIf(r.Outcome == call.Errored),
		Refusals: oneIf(r.Declines() > 0), Truncated: oneIf(r.Truncated()), Usage: r.Usage(), First: r.Time,
	}
}

func oneIf(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// Add adds another row's totals.
func (r *Row) Add(more *Row) {
	if r.Calls == 0 || more.First.Before(r.First) {
		r.First = more.First
	}
	r.Calls += more.Calls
	r.Completed += more.Completed
	r.Errors += more.Errors
	r.Refusals += more.Refusals
	r.Truncated += more.Truncated
	r.Tokens.Add(more.Tokens)
	r.CostUSD += more.CostUSD
	r.RefusedCostUSD += more.RefusedCostUSD
	r.UnpricedTokens += more.UnpricedTokens
}

// Period is the value of [Day] or [Hour] at a time.
func Period(field string, at time.Time) string {
	if field == Day {
		return at.UTC().Format(time.DateOnly)
	}
	return at.UTC().Truncate(time.Hour).Format(time.RFC3339)
}

// SpellOut replaces [EveryLabel] with the labels of these names that by does not have already.
func SpellOut(by []string, labels map[string]bool) []string {
	i := slices.Index(by, EveryLabel)
	if i < 0 {
		return by
	}
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if field := call.LabelPrefix + name; !slices.Contains(by, field) && len(fields) < maxLabelColumns {
			fields = append(fields, field)
		}
	}
	return slices.Concat(by[:i], fields, by[i+1:])
}

// Total adds up the rows.
func (t *Table) Total() (total Row) {
	for i := range t.Rows {
		total.Add(&t.Rows[i])
	}
	return total
}

// addOther adds a row for the calls that have none of their own, unless there are none.
func (t *Table) addOther(rest Row) {
	if rest.Calls == 0 {
		return
	}
	t.Coverage.Folded = true
	rest.Values = slices.Repeat([]string{Other}, len(t.By))
	if i := slices.IndexFunc(t.Rows, func(r Row) bool { return slices.Equal(r.Values, rest.Values) }); i >= 0 {
		t.Rows[i].Add(&rest)
		return
	}
	t.Rows = append(t.Rows, rest)
}

// Arrange puts the rows in order of time, if they have one, and then the dearest first.
// If limit is above 0, the cheapest rows past it become one of [Other].
func (t *Table) Arrange(limit int) {
	slices.SortFunc(t.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(b.Calls, a.Calls), slices.Compare(a.Values, b.Values))
	})
	var rest Table
	if limit > 0 && len(t.Rows) > limit {
		t.Rows, rest.Rows = t.Rows[:limit], t.Rows[limit:]
	}
	for _, period := range []string{Hour, Day} {
		if i := slices.Index(t.By, period); i >= 0 {
			slices.SortStableFunc(t.Rows, func(a, b Row) int { return strings.Compare(a.Values[i], b.Values[i]) })
		}
	}
	t.addOther(rest.Total())
}

// Separator goes before each value in a key of [Groups]. It is a control character, which no value holds.
const Separator = "\x1f"

// Groups adds up the rows that have the same values.
type Groups struct {
	index map[string]*Row
	rest  Row
}

// Add adds a row to those with its key.
func (g *Groups) Add(key string, more *Row) {
	row := g.index[key]
	switch {
	case row != nil:
	case len(g.index) == MaxRows:
		row = &g.rest
	default:
		if row = new(Row); g.index == nil {
			g.index = map[string]*Row{}
		}
		g.index[key] = row
	}
	row.Add(more)
}

// Fill gives a table its rows.
func (g *Groups) Fill(t *Table) {
	t.Rows = make([]Row, 0, len(g.index))
	for key, row := range g.index {
		row.Values = strings.Split(key, Separator)[1:]
		for i, name := range t.By {
			if name == Day || name == Hour {
				row.Values[i] = Period(name, row.First)
			}
		}
		t.Rows = append(t.Rows, *row)
	}
	t.addOther(g.rest)
}
