package bill

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/words"
)

// WriteJSON writes all of it.
func (r *Reconciliation) WriteJSON(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(r)
}

// WriteCSV writes a header and the rows, with no total that a spreadsheet would add in again.
func (r *Reconciliation) WriteCSV(w io.Writer) error {
	out, header := csv.NewWriter(w), []string{"day", "workspace", "model"}
	for _, name := range dollarColumns {
		header = append(header, name+"_usd")
	}
	_ = out.Write(append(header, "unseen_tokens")) // Error reports it.
	for _, row := range r.Rows {
		cells := []string{row.Day, calllog.Inert(row.Workspace), calllog.Inert(row.Model)}
		for _, usd := range row.dollars() {
			cells = append(cells, strconv.FormatFloat(*usd, 'f', -1, 64))
		}
		_ = out.Write(append(cells, strconv.FormatInt(row.UnseenTokens, 10)))
	}
	out.Flush()
	return out.Error()
}

// WriteText writes the rows, their total and the notes for a terminal.
func (r *Reconciliation) WriteText(w io.Writer) error {
	table := [][]string{append([]string{"day (UTC)", "workspace", "model"}, dollarColumns...)}
	add := func(split Split, cells ...string) {
		for _, usd := range split.dollars() {
			cells = append(cells, words.Dollars(*usd))
		}
		table = append(table, cells)
	}
	for _, row := range r.Rows {
		add(row.Split, row.Day, cmp.Or(row.Workspace, "default"), row.Model)
	}
	add(r.Split, "total", " ", " ")
	if err := calllog.WriteColumns(w, table, 3, len(table[0])); err != nil {
		return err
	}
	const legend = "Billed is the sum of the log's estimate, traffic that it never saw, the difference in price, and other charges. Each figure is rounded to the cent by itself."
	text := "\n"
	for _, note := range slices.Concat([]string{legend}, r.Notes) {
		text += apiclient.Printable(note) + "\n"
	}
	_, err := fmt.Fprint(w, text)
	return err
}
