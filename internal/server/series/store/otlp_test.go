package store

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

func TestEveryMetricIsStoredUnderItsCataloguedName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		exporter, err := f.Exporter(t.Context())
		check(t, err)
		provider := sdkmetric.NewMeterProvider(
			sdkmetric.WithReader(sdkmetric.NewPeriodicReader(otlp.WithZeros(exporter))),
			sdkmetric.WithResource(resource.NewSchemaless(attribute.String("service.namespace", "shop"),
				attribute.String("service.name", "chat"), attribute.String("service.instance.id", "a"), attribute.String("host.name", "h"))))
		meter := provider.Meter(catalog.Scope)
		const stored = `{a_b="c", instance="a", job="shop/chat"}`
		want := map[string]float64{`target_info{host_name="h", instance="a", job="shop/chat"}`: 1}
		for _, m := range catalog.Metrics {
			unit, attrs := metric.WithUnit(m.Unit), metric.WithAttributes(attribute.String("a.b", "c"))
			switch m.Kind {
			case catalog.Counter:
				counter, _ := meter.Float64Counter(m.Name, unit)
				counter.Add(t.Context(), 3, attrs)
				want[m.Prom()+stored] = 3
			case catalog.Gauge:
				gauge, _ := meter.Float64Gauge(m.Name, unit)
				gauge.Record(t.Context(), 3, attrs)
				want[m.Prom()+stored] = 3
			case catalog.Histogram:
				histogram, _ := meter.Float64Histogram(m.Name, unit, metric.WithExplicitBucketBoundaries(4))
				histogram.Record(t.Context(), 3, attrs)
				want[m.Prom()+"_sum"+stored], want[m.Prom()+"_count"+stored] = 3, 1
				for _, le := range []string{"4", "+Inf"} {
					want[fmt.Sprintf(`%s_bucket%s, le=%q}`, m.Prom(), strings.TrimSuffix(stored, "}"), le)] = 1
				}
			}
		}
		check(t, provider.Shutdown(t.Context()))
		equal(t, "series", f.query(`{instance!=""}`), want)
		f.want("idelta(claude_errors_total[1m])", 3)
		f.wantNoTrouble()
	})
}

func zipped(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	check(t, err)
	check(t, w.Close())
	return out.Bytes()
}

func TestOTLPEncodings(t *testing.T) {
	f := start(t, Config{})
	for i, c := range []struct{ mediaType, coding string }{
		{protobufType, ""}, {protobufType, "gzip"}, {jsonType, "identity"}, {jsonType + "; charset=utf-8", "GZIP"},
	} {
		md, _ := gauges(fmt.Sprint("job", i), "m", 2)
		req := pmetricotlp.NewExportRequestFromMetrics(md)
		marshal := req.MarshalJSON
		if c.mediaType == protobufType {
			marshal = req.MarshalProto
		}
		body, err := marshal()
		check(t, err)
		if strings.EqualFold(c.coding, "gzip") {
			body = zipped(t, body)
		}
		w := f.postOTLP(c.mediaType, c.coding, body)
		if w.Code != http.StatusOK || !strings.HasPrefix(c.mediaType, w.Header().Get("Content-Type")) {
			t.Errorf("%v: %d %v %q", c, w.Code, w.Header(), w.Body)
		}
		f.want(fmt.Sprintf(`count_over_time(m{job="job%d"}[1h] offset -1m)`, i), 2)
	}
}

func TestBadOTLPIsRefused(t *testing.T) {
	field := func(number protowire.Number, inner []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), inner)
	}
	var value []byte
	for range limits.MaxOTLPDepth {
		value = field(5, field(1, value)) // An array that holds a value.
	}
	f := start(t, Config{})
	for _, c := range []struct {
		name, mediaType, coding string
		body                    []byte
		code                    int
	}{
		{"a form, as another site could post", "text/plain", "", []byte("{}"), 415},
		{"not protobuf", protobufType, "", []byte("hello"), 400},
		{"not JSON", jsonType, "", []byte(`{"resourceMetrics":[`), 400},
		{"the wrong JSON", jsonType, "", []byte(`{"resourceMetrics":"x"}`), 400},
		{"not gzip", protobufType, "gzip", []byte("hello"), 400},
		{"an unknown coding", protobufType, "br", nil, 400},
		{"too long", protobufType, "", make([]byte, limits.MaxOTLPBytes+1), 413},
		{"too long once unzipped", protobufType, "gzip", zipped(t, make([]byte, limits.MaxOTLPBytes+1)), 413},
		{"too many messages", protobufType, "", bytes.Repeat(field(1, nil), limits.MaxOTLPMessages), 413},
		{"too many JSON values", jsonType, "", []byte(`{"resourceMetrics":[` + strings.Repeat("{},", limits.MaxOTLPMessages) + "{}]}"), 413},
		{"too deep", protobufType, "", field(1, field(1, field(1, field(2, value)))), 413},
		{"JSON too deep", jsonType, "", []byte(strings.Repeat(`{"a":`, 20_000) + "1" + strings.Repeat("}", 20_000)), 400},
	} {
		if w := f.postOTLP(c.mediaType, c.coding, c.body); w.Code != c.code || w.Body.Len() == 0 {
			t.Errorf("%s: %d %q, want %d and a reason", c.name, w.Code, w.Body, c.code)
		}
	}
	f.wantTrouble(fault.Rejected, "An OTLP request was refused")
	equal(t, "rejected afterwards", f.sendGauges("app", "m", 1), 0)
}

func TestABadSampleDoesNotTakeTheOthersWithIt(t *testing.T) {
	stamp := func(offset time.Duration) func(pmetric.Metric) {
		return func(m pmetric.Metric) {
			m.Gauge().DataPoints().At(0).SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(offset)))
		}
	}
	for reason, spoil := range map[string]func(pmetric.Metric){
		"ahead":        stamp(limits.MaxAhead + time.Second),
		"behind":       stamp(-20 * 365 * 24 * time.Hour),
		"back in time": stamp(-time.Minute),
		"labels": func(m pmetric.Metric) {
			m.Gauge().DataPoints().At(0).Attributes().PutStr("long", strings.Repeat("x", limits.MaxLabelBytes))
		},
		"delta": func(m pmetric.Metric) {
			m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
			m.Sum().DataPoints().AppendEmpty()
		},
		"exponential":   func(m pmetric.Metric) { m.SetEmptyExponentialHistogram().DataPoints().AppendEmpty() },
		"normalization": func(m pmetric.Metric) { m.SetName("...") },
	} {
		t.Run(reason, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, Config{})
				f.sendGauges("app", "bad", 1)
				wait(time.Second)
				md, m := gauges("app", "bad", 1)
				md.ResourceMetrics().At(0).Resource().Attributes().PutStr("host.name", "h")
				good := md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().AppendEmpty()
				m.CopyTo(good)
				good.SetName("good")
				spoil(m)
				if got := f.send(md); got.RejectedDataPoints() != 1 || !strings.Contains(got.ErrorMessage(), reason) {
					t.Errorf("%d rejected: %s", got.RejectedDataPoints(), got.ErrorMessage())
				}
				f.want("good", 1)
				f.want("count_over_time(bad[1h])", 1)
				f.wantTrouble(fault.Rejected, reason)
				wait(fault.ShownFor)
				f.wantNoTrouble()
			})
		})
	}
}

func TestARepeatedRequestIsNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		md, m := gauges("app", "m", 1)
		zero := m.Gauge().DataPoints().At(0)
		zero.CopyTo(m.Gauge().DataPoints().AppendEmpty())
		zero.SetIntValue(0)
		zero.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Second)))
		f.send(md)
		equal(t, "rejected", f.send(md).RejectedDataPoints(), 0)
		f.want("count_over_time(m[1m])", 2)
		f.wantNoTrouble()
	})
}

func TestForeignSamplesDoNotUseUpStopscopesRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, func(l *tuning) { l.foreign.SamplesPerMinute = 15 })
		equal(t, "at first", f.sendGauges("noisy", "junk", 10), 0)
		wait(time.Second)
		equal(t, "over the rate", f.sendGauges("noisy", "junk", 10), 5)
		f.wantTrouble(fault.Rejected, "samples a minute")
		equal(t, "Stopscope's", f.sendGauges("app", catalog.Errors.Prom(), 20), 0)
		wait(time.Minute)
		equal(t, "a minute later", f.sendGauges("noisy", "junk", 10), 0)
	})
}

func TestBackfillOfOneJobAfterAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Backfill: 2 * time.Hour})
		f.set("own", 1)
		for _, job := range []string{"a", "b"} {
			now := time.Now()
			for minutes := 120; minutes > 0; minutes-- {
				check(t, f.export(job, "m", now.Add(-time.Duration(minutes)*time.Minute), 1))
			}
			wait(2 * history.CompactEvery)
		}
		f.restart()
		f.want("count_over_time(m[3h])", 240)
		if err := f.export("c", "m", time.Now().Add(-4*time.Hour), 1); err == nil {
			t.Error("a sample from before the backfill was taken")
		}
	})
}
