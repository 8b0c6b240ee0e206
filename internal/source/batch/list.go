package batch

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/call"
)

// listKinds says which items each kind of list takes.
var listKinds = map[string]func(*call.Record) bool{
	"refused":   func(r *call.Record) bool { return r.StopReason == call.StopRefusal },
	"truncated": (*call.Record).Truncated,
	"failed":    func(r *call.Record) bool { return r.Outcome != call.Completed },
}

// A List gathers the custom_ids of the items of some kinds: refused, truncated or failed.
type List struct {
	Kinds []string
	ids   []string
}

func (l *List) add(customID string, r *call.Record) {
	if slices.ContainsFunc(l.Kinds, func(kind string) bool { return listKinds[kind](r) }) {
		l.ids = append(l.ids, customID)
	}
}

// WriteLines prints one id a line.
func (l *List) WriteLines(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, id := range l.ids {
		_, _ = out.WriteString(apiclient.Printable(id) + "\n") // Flush returns the error.
	}
	return out.Flush()
}

// WriteJSON prints the ids as an array.
func (l *List) WriteJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(append([]string{}, l.ids...))
}
