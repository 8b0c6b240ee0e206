package calllog

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/stopscope/stopscope/internal/call"
)

// WriteText writes the calls for a terminal.
func (p *Page) WriteText(w io.Writer) error {
	if len(p.Calls) == 0 {
		_, err := fmt.Fprintln(w, "No calls.")
		return err
	}
	rows := [][]string{{"time (UTC)", "job", "user", "model", "result", "declines", "tokens in", "out", "cost", "took", "request_id"}}
	for i := range p.Calls {
		r := &p.Calls[i]
		usage := r.Usage()
		rows = append(rows, []string{
			r.Time.UTC().Format(time.DateTime), r.Job, r.User, r.Model.Name, cmp.Or(r.Error.Type, r.Error.Class, r.StopReason, r.Outcome),
			fmt.Sprint(r.Declines()), humanize.Comma(usage.Tokens.Prompt()), humanize.Comma(usage.Tokens[call.Output]),
			fmt.Sprintf("$%.4f", usage.CostUSD), r.Duration.Round(time.Millisecond).String(), cmp.Or(r.RequestID, r.CustomID),
		})
	}
	return writeColumns(w, rows, 5, 10)
}

// WriteText writes the rows and their total for a terminal.
func (t *Table) WriteText(w io.Writer) error {
	if len(t.Rows) == 0 {
		_, err := fmt.Fprintln(w, "No calls.")
		return err
	}
	total, names := t.Total(), t.By
	if len(names) == 0 {
		names = []string{" "}
	}
	money := "#,###.##"
	if total.CostUSD < 10 {
		money = "#,###.####"
	}
	cells := func(values []string, r *Row) []string {
		values = slices.Clone(values)
		for _, n := range []int64{r.Calls, r.Errors, r.Refusals, r.Truncated, r.Tokens.Prompt(), r.Tokens[call.Output]} {
			values = append(values, humanize.Comma(n))
		}
		return append(values, "$"+humanize.FormatFloat(money, r.CostUSD))
	}
	rows := [][]string{slices.Concat(names, []string{"calls", "errors", "refusals", "truncated", "tokens in", "out", "cost"})}
	for i := 0; i < len(t.Rows) && len(t.By) > 0; i++ {
		rows = append(rows, cells(t.Rows[i].Values, &t.Rows[i]))
	}
	rows = append(rows, cells(append([]string{"total"}, slices.Repeat([]string{" "}, len(names)-1)...), &total))
	if err := writeColumns(w, rows, len(names), len(rows[0])); err != nil {
		return err
	}
	note := fmt.Sprintf("From %s to %s UTC. Costs are estimates from the price table", t.Coverage.From.Format(time.DateTime), t.Coverage.To.Format(time.DateTime))
	if total.UnpricedTokens > 0 {
		note += ", and leave out " + humanize.Comma(total.UnpricedTokens) + " tokens that have no price"
	}
	_, err := fmt.Fprintf(w, "\n%s.\n", note)
	return err
}

// writeColumns aligns the columns from firstNumber up to endNumbers on the right.
func writeColumns(w io.Writer, rows [][]string, firstNumber, endNumbers int) error {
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
