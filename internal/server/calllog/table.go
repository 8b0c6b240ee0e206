package calllog

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// maxLabelColumns is far more than a fleet has names for, and bounds a sender that makes one up for each call.
const maxLabelColumns = 200

// A Table has a row for each combination of values.
type Table struct {
	// By names the rows' values. It is what was asked for, with [EveryLabel] spelt out.
	By       []string
	Rows     []Row
	Coverage Coverage
	// Order and Latency are those of the selection.
	Order   Order
	Latency bool
	// Groups is how many rows there were before [Table.Arrange] applied a limit.
	Groups int
	// Notes are sentences that help to read the answer.
	Notes []string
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

// Arrange sorts the rows by the table's order. If limit is above 0, the rows past it become one of [Other], which is last.
// With no order given, the most expensive are kept, and then put in order of time if they have one.
func (t *Table) Arrange(limit int) {
	compare := t.Order.comparison(t.By)
	slices.SortFunc(t.Rows, func(a, b Row) int { return compare(&a, &b) })
	own := len(t.Rows)
	if own > 0 && t.Rows[own-1].Other {
		own--
	}
	if t.Groups = own; limit > 0 {
		own = min(own, limit)
	}
	rest := Table{Rows: t.Rows[own:]}
	t.Rows = t.Rows[:own]
	for _, period := range []string{Hour, Day} {
		if i := slices.Index(t.By, period); i >= 0 && t.Order.By == "" {
			slices.SortStableFunc(t.Rows, func(a, b Row) int { return strings.Compare(a.Values[i], b.Values[i]) })
		}
	}
	t.addOther(rest.Total())
}

// Widen makes room for the rows to have so many values each, by folding the last of them if need be.
func (t *Table) Widen(values int) {
	if most := maxTableBytes / (valueBytes * max(values, 1)); len(t.Rows) > most {
		t.Arrange(most)
	}
}

// addOther adds a row for the calls that have none of their own, unless there are none.
func (t *Table) addOther(rest Row) {
	if rest.First.IsZero() {
		return
	}
	t.Coverage.Folded = true
	rest.Values, rest.Other = slices.Repeat([]string{Other}, len(t.By)), true
	if i := slices.IndexFunc(t.Rows, func(r Row) bool { return slices.Equal(r.Values, rest.Values) }); i >= 0 {
		rest.Add(&t.Rows[i])
		t.Rows = slices.Delete(t.Rows, i, i+1)
	}
	t.Rows = append(t.Rows, rest)
}
