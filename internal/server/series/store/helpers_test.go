package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

// Most tests run on synctest's clock, which starts in the year 2000, so that the default intervals take no time.

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	// defaultInterval is the time between a process's exports.
	defaultInterval = 10 * time.Second
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A fixture is a store, and the faults that it has counted.
type fixture struct {
	*Store
	t       testing.TB
	cfg     Config
	tuning  tuning
	handler http.Handler
	counted sync.Map
}

func start(t testing.TB, cfg Config, adjust ...func(*tuning)) *fixture {
	t.Helper()
	f := &fixture{t: t, cfg: cfg, tuning: defaultTuning()}
	if cfg.Path == "" {
		f.cfg.Path = t.TempDir()
	}
	f.cfg.OnFailure = func(reason string) { f.counted.Store(reason, true) }
	for _, change := range adjust {
		change(&f.tuning)
	}
	f.open()
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func (f *fixture) open() {
	f.t.Helper()
	s, err := open(f.cfg, f.tuning)
	check(f.t, err)
	f.Store, f.handler = s, s.Handler()
	_ = s.db.Use(f.t.Context(), func(*history.Handle) error { return nil }) // It waits for the history to load.
}

func (f *fixture) restart() {
	f.t.Helper()
	check(f.t, f.Close())
	f.open()
}

func (f *fixture) serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, r)
	return w
}

// ask posts pairs of a name and a value to an endpoint of the query API.
func (f *fixture) ask(endpoint string, pairs ...string) *httptest.ResponseRecorder {
	form := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		form.Add(pair[0], pair[1])
	}
	r := httptest.NewRequest(http.MethodPost, "/api/v1/"+endpoint, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return f.serve(r)
}

// query returns each series' value under its labels.
func (f *fixture) query(text string) map[string]float64 {
	f.t.Helper()
	w := f.ask("query", "query", text)
	if w.Code != http.StatusOK {
		f.t.Fatalf("%s: %d %s", text, w.Code, w.Body)
	}
	var answer struct{ Data struct{ Result model.Vector } }
	check(f.t, json.Unmarshal(w.Body.Bytes(), &answer))
	values := map[string]float64{}
	for _, sample := range answer.Data.Result {
		values[sample.Metric.String()] = float64(sample.Value)
	}
	return values
}

// want checks the sum of a query's results, which is 0 if it has none.
func (f *fixture) want(text string, sum float64) {
	f.t.Helper()
	equal(f.t, text, f.query("sum(" + text + ")")["{}"], sum)
}

func (f *fixture) wantFault(reason fault.Kind, words string) {
	f.t.Helper()
	if got := strings.Join(f.Faults(), "\n"); !strings.Contains(got, words) {
		f.t.Errorf("the faults are %q, want %q in it", got, words)
	}
	if _, ok := f.counted.Load(string(reason)); !ok {
		f.t.Errorf("no failure was counted as %s", reason)
	}
}

func (f *fixture) wantNoFaults() {
	f.t.Helper()
	equal(f.t, "faults", f.Faults(), nil)
}

// export writes one sample of a gauge as the process itself does.
func (f *fixture) export(job, name string, at time.Time, value float64) error {
	exporter, err := f.Exporter(f.t.Context())
	check(f.t, err)
	return exporter.Export(f.t.Context(), &metricdata.ResourceMetrics{
		Resource: resource.NewSchemaless(attribute.String("service.name", job)),
		ScopeMetrics: []metricdata.ScopeMetrics{{Metrics: []metricdata.Metrics{{
			Name: name, Data: metricdata.Gauge[float64]{DataPoints: []metricdata.DataPoint[float64]{{Time: at, Value: value}}},
		}}}},
	})
}

func (f *fixture) set(name string, value float64) {
	f.t.Helper()
	check(f.t, f.export("stopscope", name, time.Now(), value))
}

// gauges returns n series of one metric, each at 1, and the metric for a test to alter.
func gauges(job, name string, n int) (pmetric.Metrics, pmetric.Metric) {
	md := pmetric.NewMetrics()
	rm := md.ResourceMetrics().AppendEmpty()
	rm.Resource().Attributes().PutStr("service.name", job)
	m := rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	m.SetName(name)
	points := m.SetEmptyGauge().DataPoints()
	for i := range n {
		p := points.AppendEmpty()
		p.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		p.SetIntValue(1)
		p.Attributes().PutStr("id", fmt.Sprint(i))
	}
	return md, m
}

func (f *fixture) postOTLP(mediaType, coding string, body []byte) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "/v1/metrics", bytes.NewReader(body))
	r.Header.Set("Content-Type", mediaType)
	r.Header.Set("Content-Encoding", coding)
	return f.serve(r)
}

// send posts md as another process does, and returns what the store says it left out.
func (f *fixture) send(md pmetric.Metrics) pmetricotlp.ExportPartialSuccess {
	f.t.Helper()
	body, err := pmetricotlp.NewExportRequestFromMetrics(md).MarshalProto()
	check(f.t, err)
	w := f.postOTLP(protobufType, "", body)
	if w.Code != http.StatusOK {
		f.t.Fatalf("OTLP: %d %q", w.Code, w.Body)
	}
	resp := pmetricotlp.NewExportResponse()
	check(f.t, resp.UnmarshalProto(w.Body.Bytes()))
	return resp.PartialSuccess()
}

func (f *fixture) sendGauges(job, name string, n int) (rejected int64) {
	f.t.Helper()
	md, _ := gauges(job, name, n)
	return f.send(md).RejectedDataPoints()
}
