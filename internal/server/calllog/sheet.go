package calllog

import "io"

// WriteSheet writes a header and rows as CSV, in which no text can run as a formula.
func WriteSheet(w io.Writer, rows [][]string) error {
	return sheet{header: rows[0], rows: len(rows) - 1, row: func(i int) []string { return rows[i+1] }}.write(w, false)
}
