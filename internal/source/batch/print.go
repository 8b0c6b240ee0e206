package batch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/words"
)

// WriteJSON prints the report for programs.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteTable prints the report for people.
func (r *Report) WriteTable(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s refused (%s), %s errored\n", words.Counted(int(r.Items), "result"),
		humanize.Comma(r.Refused), percent(r.Refused, r.Items), humanize.Comma(r.Results["errored"]))
	for _, t := range []table{
		r.shares("RESULT", r.Results), r.shares("ERROR CLASS", r.ErrorClasses), r.shares("ERROR TYPE", r.Errors),
		r.shares("STOP REASON", r.StopReasons), r.refusalTable(), r.modelTable(),
	} {
		t.write(&out)
	}
	refusedCost := 0.0
	for _, category := range r.Refusals.ranked() {
		refusedCost += r.RefusedTokens[category].CostUSD
	}
	fmt.Fprintf(&out, "\nEstimated cost: %s, of which refusals %s (batch prices as of %s)\n", words.Dollars(r.CostUSD), words.Dollars(refusedCost), apiclient.Printable(r.PricesAsOf))
	if r.UnpricedTokens > 0 {
		fmt.Fprintf(&out, "That leaves out %s with no price; --prices adds one.\n", words.Counted(int(r.UnpricedTokens), "token"))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// ranked returns the names, the most frequent first.
func (c Counts) ranked() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b)) })
}

func (r *Report) shares(title string, counts Counts) table {
	t := table{{title, "COUNT", "SHARE"}}
	for _, name := range counts.ranked() {
		t = append(t, []string{apiclient.Printable(name), humanize.Comma(counts[name]), percent(counts[name], r.Items)})
	}
	return t
}

func (r *Report) refusalTable() table {
	t := r.shares("REFUSAL CATEGORY", r.Refusals)
	t[0] = append(t[0], "BILLED TOKENS", "FREE TOKENS", "UNKNOWN", "COST")
	for i, category := range r.Refusals.ranked() {
		used := r.RefusedTokens[category]
		t[i+1] = append(t[i+1], humanize.Comma(used.Billed), humanize.Comma(used.Free), humanize.Comma(used.Unknown), words.Dollars(used.CostUSD))
	}
	return t
}

func (r *Report) modelTable() table {
	t := table{{"MODEL", "INPUT", "OUTPUT", "CACHE READ", "WRITE 5M", "WRITE 1H", "COST"}}
	for _, name := range slices.Sorted(maps.Keys(r.Models)) {
		used, row := r.Models[name], []string{apiclient.Printable(name)}
		for _, tokenType := range catalog.TokenType.Values[:len(used.Tokens)] {
			row = append(row, humanize.Comma(used.Tokens[tokenType]))
		}
		cost := words.Dollars(used.CostUSD)
		if used.UnpricedTokens > 0 && used.CostUSD == 0 {
			cost = "no price"
		}
		t = append(t, append(row, cost))
	}
	return t
}

// percent never rounds a few to none, or most to all.
func percent(part, whole int64) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	switch {
	case 0 < share && share < 0.1:
		return "<0.1%"
	case 99.9 < share && share < 100:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", share)
	}
}

// A table is a header and its rows: a name on the left, then figures aligned right.
type table [][]string

// nameWidth lines the tables up with each other.
const nameWidth = 22

func (t table) write(out *strings.Builder) {
	if len(t) == 1 {
		return
	}
	widths := make([]int, len(t[0]))
	widths[0], widths[1], widths[2] = nameWidth, len("100,000"), len("100.0%")
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range t {
		fmt.Fprintf(out, "\n%-*s", widths[0], row[0])
		for i, cell := range row[1:] {
			fmt.Fprintf(out, "  %*s", widths[i+1], cell)
		}
	}
	out.WriteString("\n")
}
