package instrument_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// BenchmarkRecords is the small call of BenchmarkOverhead, with each record sent by OTLP. The queue is emptied
// after each turn, so none is dropped, and all that is done off the caller's goroutine is reported apart.
func BenchmarkRecords(b *testing.B) {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer receiver.Close()
	b.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	b.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", receiver.URL)
	records := must(otlp.NewRecords(b.Context(), otlp.RecordsConfig{Resource: must(otlp.Resource(b.Context(), "bench"))}))
	defer func() { must(0, records.Shutdown(b.Context())) }()
	defer call.SetProcessSink(records)()

	p := &player{workload: workloads()[0], ctx: b.Context()}
	transports := contenders()(p)
	const callsPerTurn = 400
	var spent [3]time.Duration
	var sending time.Duration
	for b.Loop() {
		for i, through := range transports {
			start := time.Now()
			for range callsPerTurn {
				p.call(through)
			}
			spent[i] += time.Since(start)
		}
		start := time.Now()
		must(0, records.Flush(b.Context()))
		sending += time.Since(start)
	}
	perCall := func(d time.Duration) float64 { return d.Seconds() * 1e6 / float64(b.N*callsPerTurn) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perCall(spent[2]-spent[0]), "we-add-µs")
	b.ReportMetric(float64(spent[2]-spent[0])/float64(spent[1]-spent[0]), "x-otelhttp")
	b.ReportMetric(perCall(sending), "sending-µs")
}
