package ingest

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

// oneExport is how far apart, in milliseconds, the points of one export may be.
const oneExport = 2000

var errNotACount = errors.New("a value is negative or not finite")

// A kind says what is done with the series of one name.
type kind struct {
	metric *catalog.Metric
	// summed has no name if dashboards do not read the series.
	summed summed.Series
	// neverPooled is set on the few series that alerts need of each process.
	neverPooled bool
}

func (k kind) isCounter() bool { return k.metric.Kind != catalog.Gauge }

// catalogued holds the series names of Stopscope's metrics.
var catalogued = func() map[string]kind {
	kinds := map[string]kind{}
	for _, m := range catalog.Metrics {
		suffixes := []string{""}
		if m.Kind == catalog.Histogram {
			suffixes = []string{"_bucket", "_sum", "_count"}
		}
		for _, suffix := range suffixes {
			k := kind{metric: m, neverPooled: m == catalog.BuildInfo || m == catalog.ActiveRequests || m == catalog.ExportFailures}
			if s, ok := summed.Of(m); ok && s.Source == m.Prom()+suffix {
				k.summed = s
			}
			kinds[m.Prom()+suffix] = k
		}
	}
	return kinds
}()

var isCatalogued = labels.MustNewMatcher(labels.MatchRegexp, model.MetricNameLabel, strings.Join(slices.Sorted(maps.Keys(catalogued)), "|"))

// count stores a sample of one of Stopscope's metrics, and what it adds to its job's series.
func (a *appender) count(k kind, id processID, s sample) error {
	if value.IsStaleNaN(s.v) {
		return nil
	}
	if !(s.v >= 0) || math.IsInf(s.v, 0) {
		return errNotACount
	}
	p, err := a.process(k, id, s)
	if err != nil {
		return err
	}
	if a.from == fromSender && !p.job.rate.take(a.now, a.writer.catalogued.SamplesPerMinute) && k.metric != catalog.Errors {
		return errSampleRate
	}
	hash := s.labels.Hash()
	r, known := p.readings[hash]
	restarted := s.start > r.t && s.start < s.t
	switch {
	case known && s.t == r.t && s.v == r.v:
		return nil // It was sent again.
	case known && s.t <= r.t, known && k.isCounter() && s.v < r.v && s.start > 0 && s.start <= r.t:
		// A counter cannot fall without starting anew, so this came by a second route or from a second process.
		return storage.ErrOutOfOrderSample
	case !r.admitted:
		if !known && a.from == fromSender && !a.writer.catalogued.hasRoom(k.metric, p.job.weight, a.writer.fleet.weight) {
			return errSeriesLimit
		}
		a.admit(k, p, s.labels, &r)
		p.readings[hash] = r
	}
	if r.pool == nil {
		if err := a.put(s.labels, s.t, s.v); err != nil {
			return err
		}
	}

	if p.metAt == 0 && s.v > 0 {
		p.metAt = s.t
	}
	increase := s.v - r.v
	switch {
	case !known && p.joinedLate && s.t <= p.metAt+oneExport:
		increase = 0
	case restarted || increase < 0:
		increase = s.v
	}
	r.t, r.v = s.t, s.v
	p.readings[hash] = r
	return a.share(k, p, r, increase)
}

// process finds the sender of a sample.
func (a *appender) process(k kind, id processID, s sample) (*process, error) {
	if last := len(a.touched) - 1; last >= 0 && a.touched[last].id == id {
		return a.touched[last], nil
	}
	f, quota := a.writer.fleet, a.writer.catalogued
	p := f.processes[id]
	if p == nil {
		var ofJob float64
		if j := f.jobs[id.job]; j != nil {
			ofJob = j.weight
		}
		if a.from == fromSender && !quota.hasRoom(k.metric, ofJob, f.weight) {
			return nil, errSeriesLimit
		}
		known, err := a.recall(id, s)
		if err != nil {
			return nil, err
		}
		p = f.meet(id, s, known, a.from == fromSender, quota)
	}
	p.heardAt, a.touched = a.now, append(a.touched, p)
	return p, nil
}

// admit charges a process for a series, and ties it to those of its job.
func (a *appender) admit(k kind, p *process, ls labels.Labels, r *reading) {
	f, weight := a.writer.fleet, 0.0
	if a.from == fromSender {
		weight = weightOf(ls)
	}
	if k.summed.Name != "" {
		sum := labels.NewBuilder(ls).Set(model.MetricNameLabel, k.summed.Name).Del(model.InstanceLabel).Labels()
		r.sum = f.join(p, sum, weight*float64(1+len(rollup.Tiers)))
	}
	if p.pooled && !k.neverPooled {
		r.pool, weight = f.join(p, labels.NewBuilder(ls).Set(model.InstanceLabel, f.pool).Labels(), weight), readingWeight
	}
	r.admitted = true
	p.weight += weight
	f.charge(p.job, weight)
}

// share passes a reading on to the series of its job.
func (a *appender) share(k kind, p *process, r reading, increase float64) error {
	f := a.writer.fleet
	// A clock that is ahead must not drag the other instances' samples with it.
	t := max(min(r.t, a.now.UnixMilli()), f.sealed+1)
	var clockErr, poolErr, sumErr error
	if t-f.clock >= time.Minute.Milliseconds() {
		f.clock, clockErr = t, a.put(labels.FromStrings(model.MetricNameLabel, summed.Clock), t, float64(t)/1000)
	}
	switch {
	case r.pool == nil:
	case k.isCounter():
		poolErr = r.pool.addToTotal(a, t, increase)
	default:
		poolErr = r.pool.put(a, t, r.v)
	}
	switch {
	case r.sum == nil:
	case k.isCounter():
		sumErr = r.sum.addIncrease(a, t, increase, k.summed.KeepsZeros())
	default:
		sumErr = r.sum.combine(a, k.summed.Operation, p, t, r.v)
	}
	if errors.Is(clockErr, storage.ErrOutOfOrderSample) {
		clockErr = nil
	}
	return errors.Join(clockErr, poolErr, sumErr)
}
