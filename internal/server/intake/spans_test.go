package intake

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/source/spans"
)

func TestASpanAndTheWireCountOnce(t *testing.T) {
	// A record is its source, request id and model, and says if it failed. All are of one trace and job.
	for steps, want := range map[string]string{
		"proxy r1 a, spans r1 a":                       "proxy",
		"spans r1 a, 1s, proxy r1 a":                   "proxy",
		"spans r1 a, 1m, proxy r1 a":                   "spans",
		"proxy r0 a, spans r1 a, 20s, proxy r1 a":      "proxy proxy",
		"proxy r1 a, spans r2 a":                       "proxy spans",
		"proxy r1 a, spans - a":                        "proxy",
		"spans - a, 1s, proxy r1 a":                    "proxy",
		"spans - a, restart, 1m, proxy r1 a":           "spans",
		"spans - a, 1m, proxy r1 a, proxy r2 a":        "spans proxy",
		"proxy r1 a, spans - a, spans - a":             "proxy spans",
		"proxy r1 a, spans r1 a, spans - a":            "proxy spans",
		"spans - a failed, 1m, proxy r1 a, spans r1 a": "spans proxy",
		"proxy r1 a, spans - b":                        "proxy spans",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t, Config{})
			for i, step := range strings.Split(steps, ", ") {
				if words := strings.Fields(step); step == "restart" {
					s.restart()
				} else if len(words) == 1 {
					time.Sleep(must(time.ParseDuration(step)))
				} else {
					must(0, s.Take(t.Context(), call.Batch{Calls: []*call.Record{{
						ID: fmt.Sprint(i), Time: time.Now(), Source: words[0], RequestID: strings.Trim(words[1], "-"), Model: call.Model{Name: words[2]},
						Outcome: []string{call.Completed, call.Errored}[len(words)-3], TraceID: "trace", Caller: call.Caller{Job: "shop", Session: "chat"},
					}}}))
				}
			}
			time.Sleep(longestWait + 2*time.Second)
			var got []string
			for _, r := range s.accepted() {
				got = append(got, r.Source)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: counted %v, want %s", steps, got, want)
			}
		})
	}
}

func TestSpansAreReceivedOnceAndWithinLimits(t *testing.T) {
	const export = `{"resourceSpans":[{"scopeSpans":[{"scope":{"name":"com.anthropic.sdk.go"},"spans":[{"name":"GET /"},
		{"name":"anthropic.messages.create","traceId":"00000000000000000000000000000001","spanId":"0000000000000002"}]}]}]}`
	s := newServer(t, Config{})
	refused := 0
	for _, c := range []struct {
		body   string
		status int
	}{{export, 200}, {export, 200}, {export[:40], 400}, {strings.Repeat(" ", 9<<20), 413}} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/traces", strings.NewReader(c.body))
		r.Header.Set("Content-Type", "application/json")
		if s.SpanHandler(spans.Reader{}, func(error) { refused++ }).ServeHTTP(w, r); w.Code != c.status {
			t.Errorf("%.40q: got %d, want %d", c.body, w.Code, c.status)
		}
	}
	if s.restart(); len(s.accepted()) != 1 || refused != 2 {
		t.Errorf("%d calls were counted, and %d requests refused", len(s.accepted()), refused)
	}
}
