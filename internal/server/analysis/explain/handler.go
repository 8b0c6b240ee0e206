package explain

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// Handler serves GET /api/v1/calls/explain.
func Handler(log calllog.Reader) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q, err := parseQuestion(r.URL.RawQuery, time.Now())
		var answer *Answer
		if err == nil && q.From.IsZero() {
			answer, err = explainRecent(r.Context(), log, q)
		} else if err == nil {
			answer, err = Explain(r.Context(), log, q)
		}
		if err != nil {
			calllog.WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(answer) // It fails only when the reader has left.
	})
}

func parseQuestion(rawQuery string, now time.Time) (q Question, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return q, calllog.BadRequest(err.Error())
	}
	q.Of = Measure(query.Get("of"))
	if _, known := measures[q.Of]; !known {
		return q, calllog.BadRequest(fmt.Sprintf("of is %.80q: want refusals, errors, truncation, cost, latency or matching", q.Of))
	}
	if query.Has("narrow") {
		if q.Narrow, err = strconv.ParseBool(query.Get("narrow")); err != nil {
			return q, calllog.BadRequest("narrow must be true or false")
		}
	}
	if q.Selection, err = calllog.ParseSelection(query, now, "of", "narrow"); err != nil {
		return q, err
	}
	// Time that has yet to pass would thin out the spend.
	if q.To.IsZero() || q.To.After(now) && q.From.Before(now) {
		q.To = now
	}
	if q.To.Sub(q.From) < time.Millisecond {
		return q, calllog.BadRequest("from must be before to")
	}
	return q, nil
}
