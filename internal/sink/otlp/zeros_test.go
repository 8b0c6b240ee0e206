package otlp

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/metric/metricdata/metricdatatest"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/catalog"
)

const cumulative = metricdata.CumulativeTemporality

func at(ms int64) time.Time { return time.UnixMilli(ms) }

func series(name string) attribute.Set { return attribute.NewSet(attribute.String("s", name)) }

func collection(scope string, data metricdata.Aggregation) *metricdata.ResourceMetrics {
	return &metricdata.ResourceMetrics{ScopeMetrics: []metricdata.ScopeMetrics{{
		Scope:   instrumentation.Scope{Name: scope},
		Metrics: []metricdata.Metrics{{Name: "m", Data: data}},
	}}}
}

// counters is a collection in which each named series stands at 1.
func counters(ms int64, names ...string) *metricdata.ResourceMetrics {
	sum := metricdata.Sum[int64]{Temporality: cumulative, IsMonotonic: true}
	for _, name := range names {
		sum.DataPoints = append(sum.DataPoints, metricdata.DataPoint[int64]{Attributes: series(name), Time: at(ms), Value: 1})
	}
	return collection(catalog.Scope, sum)
}

// recorder keeps the first metric of each export, and fails the exports that it is told to.
type recorder struct {
	sdkmetric.Exporter
	fail map[int]bool
	got  []metricdata.Aggregation
}

func (r *recorder) Export(_ context.Context, rm *metricdata.ResourceMetrics) error {
	r.got = append(r.got, rm.ScopeMetrics[0].Metrics[0].Data)
	if r.fail[len(r.got)] {
		return errors.New("down")
	}
	return nil
}

func (r *recorder) transcript() (lines []string) {
	for _, data := range r.got {
		var points []string
		for _, p := range data.(metricdata.Sum[int64]).DataPoints {
			name, _ := p.Attributes.Value("s")
			points = append(points, fmt.Sprintf("%s=%d@%d", name.AsString(), p.Value, p.Time.UnixMilli()))
		}
		lines = append(lines, fmt.Sprint(points))
	}
	return lines
}

func TestZerosAcrossExports(t *testing.T) {
	otherProcess := counters(20_000, "a")
	otherProcess.Resource = resource.NewSchemaless(attribute.String("service.name", "other"))
	type exports = []*metricdata.ResourceMetrics
	tests := map[string]struct {
		in   exports
		fail map[int]bool
		want []string
	}{
		"once per series": {
			in:   exports{counters(10_000, "a"), counters(20_000, "a", "b"), counters(30_000, "a", "b")},
			want: []string{"[a=0@9000 a=1@10000]", "[b=0@19000 a=1@20000 b=1@20000]", "[a=1@30000 b=1@30000]"},
		},
		"not again for a series that was missing from an export": {
			in:   exports{counters(10_000, "a"), counters(20_000), counters(30_000, "a")},
			want: []string{"[a=0@9000 a=1@10000]", "[]", "[a=1@30000]"},
		},
		"per resource": {
			in:   exports{counters(10_000, "a"), otherProcess},
			want: []string{"[a=0@9000 a=1@10000]", "[a=0@19000 a=1@20000]"},
		},
		"never before the previous export": {
			in:   exports{counters(10_000, "a"), counters(10_200, "b")},
			want: []string{"[a=0@9000 a=1@10000]", "[b=0@10000 b=1@10200]"},
		},
		"never in the millisecond of the first point": {
			in:   exports{counters(10_000, "a"), counters(10_000, "b")},
			want: []string{"[a=0@9000 a=1@10000]", "[b=0@9999 b=1@10000]"},
		},
		"repeated with their first time through an outage": {
			in:   exports{counters(10_000, "a"), counters(20_000, "a", "b"), counters(30_000, "a", "b"), counters(40_000, "a", "b")},
			fail: map[int]bool{1: true, 2: true, 3: true},
			want: []string{
				"[a=0@9000 a=1@10000]",
				"[a=0@9000]", "[b=0@19000 a=1@20000 b=1@20000]",
				"[a=0@9000 b=0@19000]", "[a=1@30000 b=1@30000]",
				"[a=1@40000 b=1@40000]",
			},
		},
		"given up when the receiver takes all but them": {
			in:   exports{counters(10_000, "a"), counters(20_000, "a"), counters(30_000, "a")},
			fail: map[int]bool{1: true, 2: true, 4: true},
			want: []string{"[a=0@9000 a=1@10000]", "[a=0@9000]", "[a=1@20000]", "[a=0@9000]", "[a=1@30000]"},
		},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			r := &recorder{fail: tc.fail}
			exporter := WithZeros(r)
			for i, rm := range tc.in {
				if err := exporter.Export(t.Context(), rm); i == 0 && (err != nil) != tc.fail[1] {
					t.Errorf("first export: %v", err)
				} else if i == len(tc.in)-1 && err != nil {
					t.Errorf("last export: %v", err)
				}
			}
			if diff := cmp.Diff(tc.want, r.transcript()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestZeroOfEachAggregation(t *testing.T) {
	start, zero, now := at(9_500), at(9_000), at(10_000)
	exemplars := []metricdata.Exemplar[float64]{{Value: 2, Time: start, TraceID: []byte{1}}}
	type (
		numbers      = []metricdata.DataPoint[float64]
		buckets      = []metricdata.HistogramDataPoint[float64]
		exponentials = []metricdata.ExponentialHistogramDataPoint[float64]
	)
	number := numbers{{Attributes: series("a"), StartTime: start, Time: now, Value: 2, Exemplars: exemplars}}
	bucket := buckets{{
		Attributes: series("a"), StartTime: start, Time: now, Count: 1, Sum: 2, Max: metricdata.NewExtrema(2.0),
		Bounds: []float64{1}, BucketCounts: []uint64{0, 1}, Exemplars: exemplars,
	}}
	exponential := exponentials{{
		Attributes: series("a"), StartTime: start, Time: now, Count: 1, Sum: 2, Scale: 3,
		PositiveBucket: metricdata.ExponentialBucket{Counts: []uint64{1}}, Exemplars: exemplars,
	}}
	counter := metricdata.Sum[float64]{Temporality: cumulative, IsMonotonic: true, DataPoints: number}

	tests := map[string]struct {
		scope    string
		in, want metricdata.Aggregation // a nil want means unchanged
	}{
		"counter": {catalog.Scope, counter, metricdata.Sum[float64]{Temporality: cumulative, IsMonotonic: true,
			DataPoints: numbers{{Attributes: series("a"), StartTime: zero, Time: zero}, number[0]}}},
		"histogram": {catalog.Scope, metricdata.Histogram[float64]{Temporality: cumulative, DataPoints: bucket},
			metricdata.Histogram[float64]{Temporality: cumulative, DataPoints: buckets{
				{Attributes: series("a"), StartTime: zero, Time: zero, Bounds: []float64{1}, BucketCounts: []uint64{0, 0}}, bucket[0]}}},
		"exponential histogram": {catalog.Scope, metricdata.ExponentialHistogram[float64]{Temporality: cumulative, DataPoints: exponential},
			metricdata.ExponentialHistogram[float64]{Temporality: cumulative, DataPoints: exponentials{
				{Attributes: series("a"), StartTime: zero, Time: zero, Scale: 3}, exponential[0]}}},
		"the application's counter": {"app", counter, nil},
		"gauge":                     {catalog.Scope, metricdata.Gauge[float64]{DataPoints: number}, nil},
		"up-down counter":           {catalog.Scope, metricdata.Sum[float64]{Temporality: cumulative, DataPoints: number}, nil},
		"delta counter": {catalog.Scope,
			metricdata.Sum[float64]{Temporality: metricdata.DeltaTemporality, IsMonotonic: true, DataPoints: number}, nil},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			r, rm := &recorder{}, collection(tc.scope, tc.in)
			if err := WithZeros(r).Export(t.Context(), rm); err != nil {
				t.Fatal(err)
			}
			if tc.want == nil {
				tc.want = tc.in
			}
			metricdatatest.AssertAggregationsEqual(t, tc.want, r.got[0])
			metricdatatest.AssertAggregationsEqual(t, tc.in, rm.ScopeMetrics[0].Metrics[0].Data)
		})
	}
}
