package calllog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// NoteAbsentLabels tells of each label that a table was grouped or filtered by and that no call of the range has.
// Any name is a valid label, so a misspelt one would otherwise pass for an answer.
func (l *Log) NoteAbsentLabels(ctx context.Context, s Selection, t *Table) error {
	var doubtful []string
	for i, name := range t.By {
		if !slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Values[i] != "" }) {
			doubtful = append(doubtful, name)
		}
	}
	if len(t.Rows) == 0 {
		doubtful = slices.Sorted(maps.Keys(s.Filters))
	}
	if doubtful = slices.DeleteFunc(doubtful, func(name string) bool { return !strings.HasPrefix(name, call.LabelPrefix) }); len(doubtful) == 0 {
		return nil
	}
	names, err := l.labelNames(ctx, Selection{From: s.From, To: s.To})
	if err != nil {
		return err
	}
	known := SpellOut([]string{EveryLabel}, names)
	for _, name := range doubtful {
		if names[strings.TrimPrefix(name, call.LabelPrefix)] {
			continue
		}
		note := fmt.Sprintf("No call of this range has %s.", name)
		if len(known) > 0 {
			note += fmt.Sprintf(" The nearest is %s.", slices.MinFunc(known, func(a, b string) int { return editDistance(a, name) - editDistance(b, name) }))
		}
		t.Notes = append(t.Notes, note)
	}
	return nil
}

// editDistance is Levenshtein's, over bytes: label names are ASCII.
func editDistance(a, b string) int {
	above, row := make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range above {
		above[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(row[j]+1, above[j+1]+1, above[j]+int(oneIf(a[i] != b[j])))
		}
		above, row = row, above
	}
	return above[len(b)]
}
