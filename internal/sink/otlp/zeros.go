package otlp

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	zeroLead = time.Second
	// resolution is that of Prometheus's clock. A series cannot have two values in one tick.
	resolution = time.Millisecond
)

// WithZeros makes the first event of a series visible to rate and increase. It
// puts a point of 0 up to a second before the first point of each cumulative
// counter and histogram series, in the same export. Only metrics of the meter
// [catalog.Scope] are touched: other counters may not have started at 0.
//
// If that export fails it may still have arrived, and a zero with a later time
// would then read as a counter reset. So the zero is repeated with its first
// time, in an export of its own, where a receiver that finds it too old or out
// of order cannot reject anything else with it.
//
// It remembers each series, as the SDK does, so the SDK's limit on series bounds its memory.
func WithZeros(next sdkmetric.Exporter) sdkmetric.Exporter {
	return &zeroExporter{Exporter: next, known: map[seriesKey]struct{}{}, unconfirmed: map[seriesKey]time.Time{}}
}

type seriesKey struct {
	metric          string
	resource, attrs attribute.Distinct
}

type zeroExporter struct {
	sdkmetric.Exporter

	mu    sync.Mutex
	known map[seriesKey]struct{}
	// unconfirmed holds the time of each zero that is not known to have arrived.
	unconfirmed map[seriesKey]time.Time
	// newest is the time of the latest point that was offered to the receiver.
	newest time.Time
}

func (e *zeroExporter) Export(ctx context.Context, rm *metricdata.ResourceMetrics) error {
	e.mu.Lock()
	defer e.mu.Unlock()

	p := pass{zeroExporter: e, resource: rm.Resource.Equivalent(), previous: e.newest}
	current, repeats := p.split(rm)
	// A flush may follow at once, and its zeros need a millisecond between this export and its own.
	defer func() { time.Sleep(min(resolution, time.Until(e.newest.Add(resolution)))) }()

	repeated := len(repeats.ScopeMetrics) == 0 || e.Exporter.Export(ctx, repeats) == nil
	if err := e.Exporter.Export(ctx, current); err != nil {
		return err
	}
	if !repeated {
		// The receiver either came back between the two exports or will never take these zeros.
		_ = e.Exporter.Export(ctx, repeats)
	}
	for _, key := range p.zeroed {
		delete(e.unconfirmed, key)
	}
	return nil
}

// pass is the state of one export.
type pass struct {
	*zeroExporter
	resource attribute.Distinct
	previous time.Time
	zeroed   []seriesKey
}

// split returns rm with zeros for its new series, and the zeros to be repeated.
// It leaves rm as it is, since the SDK reuses it.
func (p *pass) split(rm *metricdata.ResourceMetrics) (current, repeats *metricdata.ResourceMetrics) {
	current = &metricdata.ResourceMetrics{Resource: rm.Resource, ScopeMetrics: slices.Clone(rm.ScopeMetrics)}
	repeats = &metricdata.ResourceMetrics{Resource: rm.Resource}
	for i, scope := range rm.ScopeMetrics {
		if scope.Scope.Name != catalog.Scope {
			continue
		}
		metrics := slices.Clone(scope.Metrics)
		var again []metricdata.Metrics
		for j, m := range scope.Metrics {
			if metrics[j].Data, m.Data = p.splitMetric(m); m.Data != nil {
				again = append(again, m)
			}
		}
		current.ScopeMetrics[i].Metrics = metrics
		if len(again) > 0 {
			repeats.ScopeMetrics = append(repeats.ScopeMetrics, metricdata.ScopeMetrics{Scope: scope.Scope, Metrics: again})
		}
	}
	return current, repeats
}

func (p *pass) splitMetric(m metricdata.Metrics) (current, repeats metricdata.Aggregation) {
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		return splitPoints(p, m, sumShape(data))
	case metricdata.Sum[float64]:
		return splitPoints(p, m, sumShape(data))
	case metricdata.Histogram[int64]:
		return splitPoints(p, m, histogramShape(data))
	case metricdata.Histogram[float64]:
		return splitPoints(p, m, histogramShape(data))
	case metricdata.ExponentialHistogram[int64]:
		return splitPoints(p, m, exponentialShape(data))
	case metricdata.ExponentialHistogram[float64]:
		return splitPoints(p, m, exponentialShape(data))
	}
	return m.Data, nil
}

func splitPoints[P any](p *pass, m metricdata.Metrics, s shape[P]) (current, repeats metricdata.Aggregation) {
	if !s.cumulative {
		return m.Data, nil
	}
	var fresh, again []P
	for _, point := range s.points {
		attrs, at := s.identify(point)
		if at.After(p.newest) {
			p.newest = at
		}
		key := seriesKey{m.Name, p.resource, attrs.Equivalent()}
		if _, ok := p.known[key]; !ok {
			p.known[key] = struct{}{}
			p.unconfirmed[key] = p.zeroTime(at)
			fresh = append(fresh, s.zero(point, p.unconfirmed[key]))
		} else if first, ok := p.unconfirmed[key]; ok {
			again = append(again, s.zero(point, first))
		} else {
			continue
		}
		p.zeroed = append(p.zeroed, key)
	}
	current = m.Data
	if len(fresh) > 0 {
		current = s.with(append(fresh, s.points...))
	}
	if len(again) > 0 {
		repeats = s.with(again)
	}
	return current, repeats
}

// zeroTime does not reach back past the previous export. Prometheus writes a
// target_info sample at an export's earliest time, and without an out-of-order
// window it rejects the whole export if that sample is not the newest.
func (p *pass) zeroTime(first time.Time) time.Time {
	at := first.Add(-zeroLead)
	if p.previous.After(at) {
		return earlier(p.previous, first.Add(-resolution))
	}
	return at
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
