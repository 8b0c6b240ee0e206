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
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
)

func TestEveryMetricAnswersUnderItsCataloguedName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		for _, m := range catalog.Metrics {
			md, sent := gauges("chat", m.Name, 1)
			md.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.namespace", "shop")
			sent.SetUnit(m.Unit)
			now, want := pcommon.NewTimestampFromTime(time.Now()), map[string]float64{"": 1}
			switch m.Kind {
			case catalog.Gauge:
			case catalog.Counter:
				sent.SetEmptySum().SetIsMonotonic(true)
				sent.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
				p := sent.Sum().DataPoints().AppendEmpty()
				p.SetTimestamp(now)
				p.SetIntValue(1)
			case catalog.Histogram:
				sent.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
				p := sent.Histogram().DataPoints().AppendEmpty()
				p.SetTimestamp(now)
				p.SetCount(1)
				p.SetSum(3)
				p.ExplicitBounds().Append(4)
				p.BucketCounts().Append(1, 0)
				want = map[string]float64{"_sum": 3, "_count": 1, "_bucket": 2}
			}
			f.send(md)
			wait(time.Second)
			for suffix, value := range want {
				f.want(m.Prom()+suffix+`{job="shop/chat"}`, value)
			}
		}
		f.wantNoFaults()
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
	f.wantFault(fault.Rejected, "An OTLP request was refused")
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
				f.wantFault(fault.Rejected, reason)
				wait(fault.ShownFor)
				f.wantNoFaults()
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
		f.wantNoFaults()
	})
}

func TestForeignSamplesDoNotUseUpStopscopesRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, func(l *tuning) { l.OtherSamplesPerMinute = 15 })
		equal(t, "at first", f.sendGauges("noisy", "junk", 10), 0)
		wait(time.Second)
		equal(t, "over the rate", f.sendGauges("noisy", "junk", 10), 5)
		f.wantFault(fault.Rejected, "samples a minute")
		equal(t, "Stopscope's", f.sendGauges("app", catalog.Errors.Prom(), 20), 0)
		wait(time.Minute)
		equal(t, "a minute later", f.sendGauges("noisy", "junk", 10), 0)
	})
}
