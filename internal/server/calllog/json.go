package calllog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A column is one of a row's figures, as JSON and CSV write it.
type column struct {
	name string
	kind call.Kind
	cell func(*Row) string
}

func (t *Table) columns() (columns []column) {
	for _, sum := range Sums {
		columns = append(columns, column{sum.Name, call.Decimal, sum.format})
		if sum.Name == "unpriced_tokens" { // A reader of the CSV may count on the place of these.
			columns = append(columns, column{"first", call.Text, func(r *Row) string { return stamp(r.First) }})
		}
	}
	for i := 0; t.Latency && i < len(percentiles); i++ {
		columns = append(columns, column{percentiles[i].name, call.Decimal, func(r *Row) string {
			if len(r.Latency) == 0 {
				return ""
			}
			return strconv.FormatFloat(float64(r.Latency.Quantile(percentiles[i].quantile))/float64(time.Millisecond), 'f', 1, 64)
		}})
	}
	return columns
}

// format leaves out the digits that adding in binary has made up.
func (s Sum) format(r *Row) string {
	if s.Count != nil {
		return strconv.FormatInt(*s.Count(r), 10)
	}
	return strconv.FormatFloat(math.Round(s.Of(r)*1e10)/1e10, 'f', -1, 64)
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

func (r *Row) json(by []string, columns []column) []byte {
	b := []byte("{")
	for i, name := range by {
		b = call.AppendMember(b, name, r.Values[i], call.Text)
	}
	for _, c := range columns {
		cell := c.cell(r)
		if cell == "" && c.kind != call.Text {
			cell = "null"
		}
		b = call.AppendMember(b, c.name, cell, c.kind)
	}
	if r.Other {
		b = call.AppendMember(b, Other, "true", call.Boolean)
	}
	return append(b, '}')
}

// WriteJSON writes the API's answer.
func (t *Table) WriteJSON(w io.Writer) error {
	total, columns := t.Total(), t.columns()
	notes, _ := json.Marshal(append([]string{}, t.Notes...)) // Never null.
	return writeJSON(w, "rows", slices.Values(t.Rows), func(r Row) []byte { return r.json(t.By, columns) }, func() string {
		return fmt.Sprintf(`"total":%s,"groups":%d,"notes":%s`, total.json(nil, columns), t.Groups, notes)
	}, &t.Coverage)
}

// WriteJSON writes the API's answer.
func (p *Page) WriteJSON(w io.Writer) error {
	return writeCalls(w, slices.Values([]*Page{p}), &p.Next, &p.Coverage)
}

// writeCalls reads next and coverage after the last page.
func writeCalls(w io.Writer, pages iter.Seq[*Page], next *string, coverage *Coverage) error {
	return writeJSON(w, "calls", callsOf(pages), (*call.Record).JSON, func() string { return `"next":"` + *next + `"` }, coverage)
}

// writeJSON streams the list, whose text is larger than the answer itself.
func writeJSON[Item any](w io.Writer, name string, items iter.Seq[Item], encode func(Item) []byte, members func() string, coverage *Coverage) error {
	out, comma := bufio.NewWriter(w), ""
	_, _ = fmt.Fprintf(out, `{"%s":[`, name) // Each later write reports an error too.
	for item := range items {
		if _, err := fmt.Fprintf(out, "%s%s", comma, encode(item)); err != nil {
			return err
		}
		comma = ","
	}
	covered, err := json.Marshal(coverage)
	_, _ = fmt.Fprintf(out, `],%s,"coverage":%s}`+"\n", members(), covered)
	return errors.Join(err, out.Flush())
}
