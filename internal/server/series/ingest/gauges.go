package ingest

import (
	"errors"
	"maps"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

// Spans of time, in milliseconds.
const (
	// A gauge is written once in this long, and also when it changes unless it is only sampled.
	gaugeInterval = 60_000
	// A process's gauge counts for this long.
	gaugeLife = 150_000
)

// A gauge is one series of a job, combined from those of its processes.
type gauge struct {
	labels labels.Labels
	// written is the time of its last sample.
	written    int64
	byInstance map[string]point
}

// combineGauge follows each change, so that a budget's figures are all of one moment.
// The rate limits change with every call, so they are only sampled.
func (a *appender) combineGauge(of summed.Series, s sample) error {
	ls := labels.NewBuilder(s.labels).Set(model.MetricNameLabel, of.Name).Del(model.InstanceLabel).Labels()
	g := a.writer.gauges[ls.Hash()]
	if g == nil {
		if a.from == fromSender && len(a.writer.gauges) >= a.writer.config.Limits.Series/4 {
			return errSeriesLimit
		}
		g = &gauge{labels: ls, byInstance: map[string]point{}}
		a.writer.gauges[ls.Hash()] = g
	}
	// A clock that is ahead must not drag the other instances' samples with it.
	instance, t, v := s.labels.Get(model.InstanceLabel), min(s.t, a.now.UnixMilli()), s.v
	before, had := g.byInstance[instance]
	g.byInstance[instance] = point{t, v}
	sampled := of.Metric == catalog.RateLimit || of.Metric == catalog.RateLimitRemaining
	if t-g.written < gaugeInterval && (sampled || had && before.v == v) {
		return nil
	}
	for other, p := range g.byInstance {
		if t-p.t > gaugeLife {
			delete(g.byInstance, other)
		} else if other != instance {
			v = of.Operation.Combine(v, p.v)
		}
	}
	g.written = max(t, g.written+1) // The processes' exports do not arrive in order.
	if err := a.put(g.labels, g.written, v); !isOutOfOrder(err) {
		return err
	}
	return nil
}

// tick writes the series that says which minutes the history covers.
func (a *appender) tick(t int64) error {
	if t = min(t, a.now.UnixMilli()); (t-a.writer.clock)/gaugeInterval == 0 {
		return nil
	}
	a.writer.clock = t
	_, err := a.AppenderV2.Append(0, labels.FromStrings(model.MetricNameLabel, summed.Clock), 0, t, float64(t)/1000, nil, nil, storage.AOptions{})
	if errors.Is(err, storage.ErrTooOldSample) || isOutOfOrder(err) {
		return nil
	}
	return err
}

func (w *Writer) forgetGauges(now int64) {
	maps.DeleteFunc(w.gauges, func(_ uint64, g *gauge) bool { return now-g.written > 2*gaugeLife })
}
