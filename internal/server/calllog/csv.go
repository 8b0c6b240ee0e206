package calllog

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A sheet is an answer as cells.
type sheet struct {
	header []string
	rows   iter.Seq[[]string]
}

// WriteCSV writes a header and the rows, with no total that a spreadsheet would add in again.
func (t *Table) WriteCSV(w io.Writer) error { return t.sheet().write(w, false) }

func (t *Table) sheet() sheet {
	header, columns := slices.Clone(t.By), t.columns()
	for _, c := range columns {
		header = append(header, c.name)
	}
	return sheet{header, func(yield func([]string) bool) {
		for i := range t.Rows {
			cells := slices.Clone(t.Rows[i].Values)
			for _, c := range columns {
				cells = append(cells, c.cell(&t.Rows[i]))
			}
			if !yield(cells) {
				return
			}
		}
	}}
}

func (p *Page) sheet() sheet { return sheetOf(slices.Values([]*Page{p})) }

// sheetOf has a column for each label that any of the calls has.
func sheetOf(pages iter.Seq[*Page]) sheet {
	labels := map[string]bool{}
	for r := range callsOf(pages) {
		for _, l := range r.Labels {
			labels[l.Name] = true
		}
	}
	var names []string
	for _, f := range call.Fields {
		names = append(names, f.Name)
	}
	names = SpellOut(append(names, EveryLabel), labels)
	return sheet{slices.Concat([]string{"time"}, names, []string{"attempts"}), func(yield func([]string) bool) {
		for r := range callsOf(pages) {
			cells := []string{stamp(r.Time)}
			for _, name := range names {
				cells = append(cells, r.Text(name))
			}
			if !yield(append(cells, string(r.AttemptsJSON()))) {
				return
			}
		}
	}}
}

// write makes every cell inert, since no number here is negative.
// For a spreadsheet it also says that the file is UTF-8, and keeps text from being read as a number or a date.
func (s sheet) write(w io.Writer, spreadsheet bool) error {
	if spreadsheet {
		if _, err := io.WriteString(w, "\ufeff"); err != nil {
			return err
		}
	}
	isText := make([]bool, len(s.header))
	for i, name := range s.header {
		f, known := fieldNamed(name)
		isText[i] = known && f.Kind == call.Text
	}
	out := csv.NewWriter(w)
	_ = out.Write(s.header) // Error reports it.
	for cells := range s.rows {
		for i, cell := range cells {
			if spreadsheet && isText[i] && convertible.MatchString(cell) {
				cells[i] = `="` + cell + `"`
			} else {
				cells[i] = Inert(cell)
			}
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// formulaStart finds where a spreadsheet could begin a formula: at the start of a cell, or after
// a semicolon, at which it splits cells in the countries that write decimals with a comma.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Z}"]*[-=+@＝＋－＠])`)

// Inert keeps text from being run as a formula.
func Inert(cell string) string {
	if !strings.ContainsAny(cell, "-=+@＝＋－＠") {
		return cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}

// convertible finds text that a spreadsheet would take for a number, a date or a truth value, such as 1234e56, 007 or Mar-1.
// None of it has a quote or a semicolon, so as a formula it is only that text.
var convertible = regexp.MustCompile(`(?i)^(true|false|[ $(.]*\d[-+\d e.,:/%)]*([ap]m)?|(\d+[- ]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-\d ]*)$`)

// periodName names a range in a file's name: 2026-11, 2026-11-01-to-2026-11-07 with both days in it, or two times.
func periodName(from, to time.Time) string {
	const day = 24 * time.Hour
	from, to = from.UTC(), to.UTC()
	switch {
	case !from.Truncate(day).Equal(from) || !to.Truncate(day).Equal(to):
		return from.Format("2006-01-02T1504Z") + "-to-" + to.Format("2006-01-02T1504Z")
	case from.Day() == 1 && from.AddDate(0, 1, 0).Equal(to):
		return from.Format("2006-01")
	}
	return from.Format(time.DateOnly) + "-to-" + to.Add(-day).Format(time.DateOnly)
}

// WriteSheet writes a header and rows as CSV, in which no text can run as a formula.
func WriteSheet(w io.Writer, rows [][]string) error {
	return sheet{header: rows[0], rows: slices.Values(rows[1:])}.write(w, false)
}
