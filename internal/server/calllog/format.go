package calllog

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// sumColumns names what [Row.sums] returns.
var sumColumns = slices.Concat([]string{"calls", "completed", "errors", "refusals", "truncated"},
	call.TokenFields[:], []string{"cost_usd", "refused_cost_usd", "unpriced_tokens"})

func (r *Row) sums() (cells []string) {
	for _, n := range append([]int64{r.Calls, r.Completed, r.Errors, r.Refusals, r.Truncated}, r.Tokens[:]...) {
		cells = append(cells, strconv.FormatInt(n, 10))
	}
	return append(cells, dollars(r.CostUSD), dollars(r.RefusedCostUSD), strconv.FormatInt(r.UnpricedTokens, 10))
}

// dollars leaves out the digits that adding in binary has made up.
func dollars(usd float64) string { return strconv.FormatFloat(math.Round(usd*1e10)/1e10, 'f', -1, 64) }

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func (r *Row) json(by []string) []byte {
	b := []byte("{")
	for i, name := range by {
		b = call.AppendMember(b, name, r.Values[i], call.Text)
	}
	for i, sum := range r.sums() {
		b = call.AppendMember(b, sumColumns[i], sum, call.Decimal)
	}
	return append(call.AppendMember(b, "first", stamp(r.First), call.Text), '}')
}

// WriteJSON writes the API's answer.
func (t *Table) WriteJSON(w io.Writer) error {
	total := t.Total()
	return writeJSON(w, "rows", len(t.Rows), func(i int) []byte { return t.Rows[i].json(t.By) }, `"total":`+string(total.json(nil)), t.Coverage)
}

// WriteJSON writes the API's answer.
func (p *Page) WriteJSON(w io.Writer) error {
	return writeJSON(w, "calls", len(p.Calls), func(i int) []byte { return p.Calls[i].JSON() }, `"next":"`+p.Next+`"`, p.Coverage)
}

// writeJSON streams the list, whose text is larger than the answer itself.
func writeJSON(w io.Writer, name string, items int, item func(int) []byte, member string, coverage Coverage) error {
	out := bufio.NewWriter(w) // Flush reports any error.
	_, _ = fmt.Fprintf(out, `{"%s":[`, name)
	for i := range items {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(item(i))
	}
	covered, err := json.Marshal(coverage)
	_, _ = fmt.Fprintf(out, `],%s,"coverage":%s}`+"\n", member, covered)
	return errors.Join(err, out.Flush())
}

// WriteCSV writes a header and the rows, with no total that a spreadsheet would add in again.
func (t *Table) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write(slices.Concat(t.By, sumColumns, []string{"first"}))
	for i := range t.Rows {
		row := &t.Rows[i]
		_ = out.Write(inert(slices.Concat(row.Values, row.sums(), []string{stamp(row.First)})))
	}
	out.Flush()
	return out.Error()
}

// WriteCSV writes a header and the calls, with a column for each label that any of them has.
func (p *Page) WriteCSV(w io.Writer) error {
	labels := map[string]bool{}
	for i := range p.Calls {
		for _, l := range p.Calls[i].Labels {
			labels[l.Name] = true
		}
	}
	var names []string
	for _, f := range call.Fields {
		names = append(names, f.Name)
	}
	names = SpellOut(append(names, EveryLabel), labels)
	out := csv.NewWriter(w)
	_ = out.Write(slices.Concat([]string{"time"}, names, []string{"attempts"}))
	for i := range p.Calls {
		r := &p.Calls[i]
		cells := []string{stamp(r.Time)}
		for _, name := range names {
			cells = append(cells, r.Text(name))
		}
		_ = out.Write(inert(append(cells, string(r.AttemptsJSON()))))
	}
	out.Flush()
	return out.Error()
}

// formulaStart finds where a spreadsheet could begin a formula: at the start of a cell, or after
// a semicolon, at which it splits cells in the countries that write decimals with a comma.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Z}"]*[-=+@＝＋－＠])`)

// inert keeps text from being run as a formula. No number here is negative.
func inert(cells []string) []string {
	for i, cell := range cells {
		if strings.ContainsAny(cell, "-=+@＝＋－＠") {
			cells[i] = formulaStart.ReplaceAllString(cell, "$1'$2")
		}
	}
	return cells
}
