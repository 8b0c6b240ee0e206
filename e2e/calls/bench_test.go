//go:build e2e

package calls

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
)

// BenchmarkVictoriaLogs asks about five hours of 100,000 calls each, before and after a few are sent again.
func BenchmarkVictoriaLogs(b *testing.B) {
	_, base := rig.StartVictoriaLogs(b)
	store, fleet, now := open(b, base), logtest.NewFleet(1), time.Now()
	var last call.Batch
	visibly(b, base, func(call.Batch) {
		for from := now.Add(-5 * time.Hour); from.Before(now); from = from.Add(6 * time.Minute) {
			last.Calls = fleet.Calls(10_000, from, from.Add(6*time.Minute))
			rig.Check(b, store.Write(b.Context(), last))
		}
	})(call.Batch{Calls: make([]*call.Record, 500_000)})
	log, mux := calllog.New(calllog.Config{Store: store}), http.NewServeMux()
	defer log.Close()
	calllog.Mount(mux, log)
	mux.Handle("/api/v1/calls/explain", explain.Handler(log))

	for _, state := range []string{"no copies", "copies"} {
		for name, path := range map[string]string{
			"request id": "?request_id=" + last.Calls[0].RequestID, "list": "", "by team": "/totals?by=label.team", "explain": "/explain?of=refusals&from=now-1h&to=now",
		} {
			b.Run(state+"/"+name, func(b *testing.B) {
				for b.Loop() {
					w := httptest.NewRecorder()
					if mux.ServeHTTP(w, httptest.NewRequest("GET", "/api/v1/calls"+path, nil)); w.Code != http.StatusOK {
						b.Fatal(w.Body)
					}
				}
				b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
			})
		}
		visibly(b, base, func(batch call.Batch) { rig.Check(b, store.Write(b.Context(), batch)) })(call.Batch{Calls: last.Calls[:500]})
	}
}
