package findings

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/words"
)

// Handler serves GET /api/v1/findings.
func Handler(log calllog.Reader, prices func() *pricing.Table) http.Handler {
	find := func(r *http.Request) (*Report, error) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return nil, calllog.BadRequest(err.Error())
		}
		now := time.Now()
		selection, err := calllog.ParseSelection(query, now)
		if err != nil {
			return nil, err
		}
		return Find(r.Context(), log, selection, prices(), now)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		report, err := find(r)
		if err != nil {
			calllog.WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		_ = report.WriteJSON(w) // It fails only when the reader has left.
	})
}

// WriteJSON writes the API's answer.
func (r *Report) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(r) }

// WriteCSV writes the findings alone.
func (r *Report) WriteCSV(w io.Writer) error {
	number := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	rows := [][]string{{"job", "kind", "calls", "share", "usd", "version", "since", "summary", "fix", "filters"}}
	for _, f := range r.Findings {
		rows = append(rows, []string{
			f.Job, f.Kind, number(float64(f.Calls)), number(f.Share), number(f.USD), f.Version, f.Since.Format(time.RFC3339),
			f.Summary, f.Fix, url.Values(f.Filters).Encode(),
		})
	}
	return calllog.WriteSheet(w, rows)
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) // Flush reports any error.
	write := func(format string, args ...any) { _, _ = english.Fprintf(out, format, args...) }
	from, to := r.From.Format(time.RFC3339), r.To.Add(time.Second-1).Format(time.RFC3339)
	write("From %s to %s the calls cost %s.\n\n", from, to, words.Dollars(r.CostUSD))
	if len(r.Findings) == 0 {
		write("Nothing to fix was found.\n\n")
	}
	for i, f := range r.Findings {
		write("%d. %s\n   %s\n   %s\n   exporter calls --from=%s --to=%s %s\n\n", i+1, f.Title, f.Summary, f.Fix, from, to, arguments(f.Filters))
	}
	if len(r.FollowUps) > 0 {
		write("STOP REASON\tCALLS\tCONTINUED\tREPEATED\tOTHER MODEL\tNOTHING\n")
	}
	for _, f := range r.FollowUps {
		write("%s\t%d\t%d\t%d\t%d\t%d\n", f.StopReason, f.Calls, f.Continued, f.Repeated, f.OtherModel, f.Nothing)
	}
	if r.Unlinked > 0 {
		write("\n%d answers came with no request to read, such as those of telemetry and batches. What followed them is not known.\n", r.Unlinked)
	}
	return out.Flush()
}

// arguments writes filters so that a shell takes them as they are.
func arguments(filters map[string][]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(filters)) {
		for _, value := range filters[name] {
			word := name + "=" + value
			if url.QueryEscape(name+value) != name+value || strings.Contains(value, "~") {
				word = fmt.Sprintf("'%s'", strings.ReplaceAll(word, "'", `'\''`))
			}
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}
