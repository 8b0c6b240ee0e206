package explain

import (
	"context"
	"slices"
	"sort"
	"strconv"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A brief is a call without its attempts.
type brief struct {
	call.Record
	Refused bool
	CostUSD float64
}

// A memory is a log of calls in order of time. It knows the grand total, and the table with a row for each call.
type memory struct {
	calllog.Reader
	calls   []*brief
	dropped int64
}

func getter(field string) func(*brief) string {
	switch field {
	case "refused":
		return func(c *brief) string { return strconv.FormatBool(c.Refused) }
	case "truncated":
		return func(c *brief) string { return strconv.FormatBool(c.Truncated()) }
	case "retry":
		return func(c *brief) string { return strconv.FormatBool(c.Retry) }
	}
	for _, f := range call.TextFields {
		if f.Name == field {
			return func(c *brief) string { return *f.Of(&c.Record) }
		}
	}
	return func(c *brief) string { return c.Label(field[len(call.LabelPrefix):]) }
}

func (m *memory) Totals(_ context.Context, s calllog.Selection, by []string) (calllog.Table, error) {
	table := calllog.Table{Coverage: calllog.Coverage{From: s.From, To: s.To, Dropped: m.dropped}}
	if len(by) > 0 {
		table.By = append(slices.Clone(by[:len(by)-1]), "label.feature", "label.plan", "label.team")
		table.Rows = make([]calllog.Row, 0, len(m.calls)/8)
	}
	var values []func(*brief) string
	for _, field := range table.By {
		values = append(values, getter(field))
	}
	var tests []func(*brief) bool
	for field, wanted := range s.Filters {
		value := getter(field)
		tests = append(tests, func(c *brief) bool { return slices.Contains(wanted, value(c)) })
	}
	first := sort.Search(len(m.calls), func(i int) bool { return !m.calls[i].Time.Before(s.From) })
	for i := first; i < len(m.calls) && m.calls[i].Time.Before(s.To); i += max(1, s.OneIn) {
		c := m.calls[i]
		if slices.ContainsFunc(tests, func(passes func(*brief) bool) bool { return !passes(c) }) {
			continue
		}
		if len(by) > 0 || len(table.Rows) == 0 {
			row := calllog.Row{First: c.Time, Values: make([]string, len(values))}
			for i, value := range values {
				row.Values[i] = value(c)
			}
			table.Rows = append(table.Rows, row)
		}
		row := &table.Rows[len(table.Rows)-1]
		if c.addTo(row); s.Latency && c.Outcome == call.Completed {
			row.Latency.Observe(float64(c.Duration.Milliseconds()))
		}
	}
	return table, nil
}

func (c *brief) addTo(row *calllog.Row) {
	count := func(n *int64, counts bool) {
		if counts {
			*n++
		}
	}
	count(&row.Completed, c.Outcome == call.Completed)
	count(&row.Errors, c.Outcome == call.Errored)
	count(&row.Refusals, c.Refused)
	count(&row.Truncated, c.Truncated())
	row.Calls, row.CostUSD = row.Calls+1, row.CostUSD+c.CostUSD
}
