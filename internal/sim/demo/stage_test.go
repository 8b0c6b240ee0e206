package demo

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/rs/zerolog"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/alerting"
	"github.com/stopscope/stopscope/internal/server/intake/link"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

// A stage is the demo on the embedded store, with the default rules.
type stage struct {
	testing.TB
	*Demo
	api http.Handler
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newStage(tb testing.TB, cfg Config) stage {
	rules, err := alerts.Rules(alerts.DefaultConfig())
	check(tb, err)
	db, err := store.Open(store.Config{Path: tb.TempDir(), Labels: Labels, Logger: zerolog.Nop()})
	check(tb, err)
	tb.Cleanup(func() {
		if faults := db.Faults(); len(faults) > 0 {
			tb.Errorf("the store has faults: %q", faults)
		}
		check(tb, db.Close())
	})
	alerter, err := alerting.Start(alerting.Config{Rules: rules, DB: db})
	check(tb, err)
	tb.Cleanup(func() { check(tb, alerter.Close()) })
	api := http.NewServeMux()
	api.Handle("/", db.Handler())
	alerter.Register(api)
	also := cfg.Sink
	linker := link.New(link.Config{Next: func(r *call.Record) {
		if db.Count(r); also != nil {
			also.Record(tb.Context(), r)
		}
	}})
	tb.Cleanup(func() { check(tb, linker.Close()) })
	cfg.Sink = call.SinkFunc(func(_ context.Context, r *call.Record) { linker.Add(r.Clone()) })
	cfg.Exporters = func(ctx context.Context) ([]sdkmetric.Exporter, error) {
		exporter, err := db.Exporter(ctx)
		return []sdkmetric.Exporter{exporter}, err
	}
	return stage{tb, New(cfg), api}
}

// play writes the history and runs the demo until the test ends.
func play(tb testing.TB, d *Demo, history time.Duration) {
	check(tb, d.backfill(tb.Context(), history))
	ended := make(chan error)
	go func() { ended <- d.Run(tb.Context()) }()
	tb.Cleanup(func() { check(tb, <-ended) })
}

func get[T any](s stage, path string, params url.Values) T {
	s.Helper()
	w := httptest.NewRecorder()
	s.api.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/v1/"+path+"?"+params.Encode(), nil))
	if w.Code != http.StatusOK {
		s.Fatalf("%s %v: %s", path, params, w.Body)
	}
	var answer struct{ Data T }
	check(s, json.Unmarshal(w.Body.Bytes(), &answer))
	return answer.Data
}

// values returns every value of a query: now if span is 0, else at each minute of the span up to now.
func (s stage) values(expr string, span time.Duration) (values []float64) {
	s.Helper()
	type result struct {
		Result []struct{ Values [][2]json.Number }
	}
	now := time.Now()
	params := url.Values{"query": {expr}, "start": {now.Add(-span).Format(time.RFC3339)}, "end": {now.Format(time.RFC3339)}, "step": {"60"}}
	for _, series := range get[result](s, "query_range", params).Result {
		for _, sample := range series.Values {
			value, err := strconv.ParseFloat(sample[1].String(), 64)
			check(s, err)
			values = append(values, value)
		}
	}
	return values
}

type alert struct{ Alertname, Job, Layer string }

// firing leaves out the watchdog, which always fires.
func (s stage) firing() (firing []alert) {
	s.Helper()
	type list struct {
		Alerts []struct {
			Labels alert
			State  string
		}
	}
	for _, a := range get[list](s, "alerts", nil).Alerts {
		if a.State == "firing" && a.Labels.Alertname != "StopscopeWatchdog" {
			firing = append(firing, a.Labels)
		}
	}
	return firing
}
