package calllog

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/stopscope/stopscope/internal/call"
)

// WriteText writes the calls for a terminal.
func (p *Page) WriteText(w io.Writer) error {
	if len(p.Calls) == 0 {
		_, err := fmt.Fprintln(w, "No calls.")
		return err
	}
	rows := [][]string{{"time (UTC)", "job", "user", "model", "result", "refusals", "tokens in", "out", "cost", "took", "request_id"}}
	for i := range p.Calls {
		r := &p.Calls[i]
		usage := r.Usage()
		rows = append(rows, []string{
			r.Time.UTC().Format(time.DateTime), r.Job, r.User, r.Model.Name, cmp.Or(r.Error.Type, r.Error.Class, r.StopReason, r.Outcome),
			fmt.Sprint(r.Refusals()), humanize.Comma(usage.Tokens.Prompt()), humanize.Comma(usage.Tokens[call.Output]),
			money(4).format(usage.CostUSD, usage.UnpricedTokens), r.Duration.Round(time.Millisecond).String(), cmp.Or(r.RequestID, r.CustomID),
		})
	}
	return WriteColumns(w, rows, 5, 10)
}

// WriteText writes the rows and their total for a terminal.
func (t *Table) WriteText(w io.Writer) error {
	if len(t.Rows) == 0 {
		_, err := fmt.Fprintln(w, "No calls.")
		return err
	}
	total, names := t.Total(), []string{}
	for _, name := range t.By {
		if name == Day {
			name += " (UTC)"
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		names = []string{" "}
	}
	m := money(2)
	if total.CostUSD < 10 {
		m = 4
	}
	columns := t.textColumns(&total, m)
	cells := func(values []string, r *Row) []string {
		values = slices.Clone(values)
		for _, c := range columns {
			values = append(values, c.cell(r))
		}
		return values
	}
	rows := [][]string{slices.Clone(names)}
	for _, c := range columns {
		rows[0] = append(rows[0], c.name)
	}
	for i := 0; i < len(t.Rows) && len(t.By) > 0; i++ {
		rows = append(rows, cells(t.Rows[i].Values, &t.Rows[i]))
	}
	rows = append(rows, cells(append([]string{"total"}, slices.Repeat([]string{" "}, len(names)-1)...), &total))
	if err := WriteColumns(w, rows, len(names), len(rows[0])); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n", strings.Join(t.footnotes(&total, m), "\n"))
	return err
}

func apiCost(r *Row) float64          { return max(0, r.CostUSD-r.SubscriptionCostUSD) }
func subscriptionCost(r *Row) float64 { return r.SubscriptionCostUSD }
func wasted(r *Row) float64           { return r.WastedUSD }

// textColumns leaves out the rarer columns where they would be all zeros.
func (t *Table) textColumns(total *Row, m money) (columns []column) {
	add := func(name string, shown bool, cell func(*Row) string) {
		if shown {
			columns = append(columns, column{name: name, cell: cell})
		}
	}
	count := func(name string, shown bool, of func(*Row) int64) {
		add(name, shown, func(r *Row) string { return humanize.Comma(of(r)) })
	}
	count("calls", true, func(r *Row) int64 { return r.Calls })
	count("errors", true, func(r *Row) int64 { return r.Errors })
	count("refused calls", true, func(r *Row) int64 { return r.Refusals })
	count("refusals", total.ModelRefusals != total.Refusals, func(r *Row) int64 { return r.ModelRefusals })
	count("truncated", true, func(r *Row) int64 { return r.Truncated })
	count("incomplete", total.Incomplete > 0, func(r *Row) int64 { return r.Incomplete })
	for _, p := range percentiles {
		add(strings.TrimSuffix(p.name, "_ms"), t.Latency, func(r *Row) string {
			if len(r.Latency) == 0 {
				return ""
			}
			return r.Latency.Quantile(p.quantile).Round(time.Millisecond).String()
		})
	}
	count("tokens in", true, func(r *Row) int64 { return r.Tokens.Prompt() })
	count("out", true, func(r *Row) int64 { return r.Tokens[call.Output] })
	add("wasted", total.WastedUSD > 0, func(r *Row) string { return m.format(wasted(r), 0) })
	add("subscription", total.SubscriptionCostUSD > 0, func(r *Row) string { return m.format(subscriptionCost(r), 0) })
	add("cost", true, func(r *Row) string { return m.format(apiCost(r), r.UnpricedTokens) })
	return columns
}

func (t *Table) footnotes(total *Row, m money) []string {
	notes := []string{fmt.Sprintf("From %s to %s UTC. Costs are estimates from the price table.", t.Coverage.From.Format(time.DateTime), t.Coverage.To.Format(time.DateTime))}
	if total.UnpricedTokens > 0 {
		notes = append(notes, "They leave out "+humanize.Comma(total.UnpricedTokens)+" tokens that have no price, in the rows marked + or unpriced.")
	}
	if total.Incomplete > 0 {
		notes = append(notes, "The usage of "+english.Plural(int(total.Incomplete), "call", "")+" is incomplete, as when a stream is cancelled, so the real cost may be higher.")
	}
	if total.SubscriptionCostUSD > 0 {
		notes = append(notes, "Calls that a subscription paid for are at API prices under subscription, and not under cost.")
	}
	if slices.ContainsFunc([]func(*Row) float64{apiCost, subscriptionCost, wasted}, func(of func(*Row) float64) bool {
		var shown int64
		for i := range t.Rows {
			shown += m.units(of(&t.Rows[i]))
		}
		return shown != m.units(of(total))
	}) {
		notes = append(notes, "Each row is rounded, so the rows do not add up to exactly the total.")
	}
	return notes
}

// money is how many decimals dollars are shown with.
type money int

func (m money) units(usd float64) int64 { return int64(math.Round(usd * math.Pow10(int(m)))) }

// format never gives a bare zero for what was not free.
func (m money) format(usd float64, unpricedTokens int64) string {
	units, dollar := m.units(usd), m.units(1)
	text := fmt.Sprintf("$%s.%0*d", humanize.Comma(units/dollar), int(m), units%dollar)
	switch {
	case unpricedTokens > 0 && units == 0:
		return "unpriced"
	case unpricedTokens > 0:
		return text + "+"
	case units == 0 && usd > 1e-10:
		return "<" + text[:len(text)-1] + "1"
	}
	return text
}

// WriteColumns writes a table for a terminal. It aligns the columns from firstNumber up to endNumbers on the right.
func WriteColumns(w io.Writer, rows [][]string, firstNumber, endNumbers int) error {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := firstNumber; i < endNumbers; i++ {
			widths[i] = max(widths[i], len(row[i]))
		}
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = fmt.Sprintf("%*s", widths[i], strings.Map(printable, cmp.Or(cell, "-")))
		}
		_, _ = fmt.Fprintln(out, strings.Join(row, "\t")) // Flush reports it.
	}
	return out.Flush()
}

// printable keeps a value from turning the line's direction round.
func printable(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return unicode.ReplacementChar
}
