package metrics

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/catalog"
)

// instruments are OpenTelemetry's for the metrics that count calls.
type instruments struct {
	openers map[*catalog.Metric]func(metric.MeasurementOption) Series
	// Tokens and cost take up to ten measurements a call, which in the SDK would be half of all that
	// a call costs. They are accumulated here and observed at collection, so they have no exemplars.
	tokens metric.Int64ObservableCounter
	cost   metric.Float64ObservableCounter

	mu                      sync.Mutex
	tokenTotals, costTotals []*total
}

func newInstruments(b *builder, meter metric.Meter) *instruments {
	in := &instruments{
		openers: map[*catalog.Metric]func(metric.MeasurementOption) Series{},
		tokens:  build(b, catalog.Tokens, meter.Int64ObservableCounter), cost: build(b, catalog.Cost, meter.Float64ObservableCounter),
	}
	for _, m := range catalog.Metrics {
		switch {
		case !m.CountsCalls():
		case m == catalog.Tokens:
			in.openers[m] = in.accumulating(&in.tokenTotals)
		case m == catalog.Cost:
			in.openers[m] = in.accumulating(&in.costTotals)
		case m.Kind == catalog.Histogram && m.Unit == "s":
			in.openers[m] = measuring(build(b, m, meter.Float64Histogram), metric.Float64Histogram.Record)
		case m.Kind == catalog.Histogram:
			in.openers[m] = measuring(build(b, m, meter.Int64Histogram), metric.Int64Histogram.Record)
		case m.Unit == catalog.Cost.Unit, m.Unit == "s":
			in.openers[m] = measuring(build(b, m, meter.Float64Counter), metric.Float64Counter.Add)
		default:
			in.openers[m] = measuring(build(b, m, meter.Int64Counter), metric.Int64Counter.Add)
		}
	}
	return in
}

func (in *instruments) open(m *catalog.Metric, attributes []attribute.KeyValue) Series {
	return in.openers[m](metric.WithAttributeSet(attribute.NewSet(attributes...)))
}

type seriesFunc func(context.Context, float64)

func (f seriesFunc) Measure(ctx context.Context, _ time.Time, value float64) { f(ctx, value) }

// measuring builds a series' options once, so that a measurement allocates nothing.
func measuring[I, Option any, N int64 | float64](instrument I, measure func(I, context.Context, N, ...Option)) func(metric.MeasurementOption) Series {
	return func(labels metric.MeasurementOption) Series {
		options := []Option{labels.(Option)}
		return seriesFunc(func(ctx context.Context, value float64) { measure(instrument, ctx, N(value), options...) })
	}
}

type total struct {
	labels []metric.ObserveOption
	// bits are those of a float64.
	bits atomic.Uint64
}

func (t *total) Measure(_ context.Context, _ time.Time, amount float64) {
	for {
		old := t.bits.Load()
		if t.bits.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+amount)) {
			return
		}
	}
}

func (in *instruments) accumulating(totals *[]*total) func(metric.MeasurementOption) Series {
	return func(labels metric.MeasurementOption) Series {
		t := &total{labels: []metric.ObserveOption{labels}}
		in.mu.Lock()
		defer in.mu.Unlock()
		*totals = append(*totals, t)
		return t
	}
}

func (in *instruments) observe(o metric.Observer) {
	in.mu.Lock()
	tokens, cost := in.tokenTotals, in.costTotals
	in.mu.Unlock()
	for _, t := range tokens {
		o.ObserveInt64(in.tokens, int64(math.Float64frombits(t.bits.Load())), t.labels...)
	}
	for _, t := range cost {
		o.ObserveFloat64(in.cost, math.Float64frombits(t.bits.Load()), t.labels...)
	}
}

// A builder gathers the errors of creating instruments.
type builder struct {
	err     error
	missing bool
}

// build calls one of a Meter's constructors with what the catalogue says.
func build[I, Option any](b *builder, m *catalog.Metric, create func(string, ...Option) (I, error)) I {
	// Each constructor has an option type of its own, which these options all satisfy.
	options := []Option{metric.WithDescription(m.Help).(Option), metric.WithUnit(m.Unit).(Option)}
	if m.Kind == catalog.Histogram {
		options = append(options, metric.WithExplicitBucketBoundaries(m.Buckets...).(Option))
	}
	made, err := create(m.Name, options...)
	b.err, b.missing = errors.Join(b.err, err), b.missing || any(made) == nil
	return made
}
