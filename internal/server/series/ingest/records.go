package ingest

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"go.opentelemetry.io/otel/attribute"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/summed"
)

// A job has a counter for each part of its series.
type job struct {
	name     string
	counters map[rollup.Part]*metrics.Counter
}

// counting is what the writer holds for a day. Starting afresh frees the room of label values and jobs that have gone.
type counting struct {
	tallies
	since   time.Time
	jobs    map[string]*job
	budget  metrics.Budget
	givenUp givenUp
	// values caps each declared label over all jobs, and ofCall has the sums of the call that is being counted.
	values map[string]func(string) string
	ofCall [len(rollup.OneLabelled)]float64
}

func newCounting(limit int) *counting {
	return &counting{
		tallies: tallies{limit: limit, jobWeights: map[string]int{}, byHash: map[uint64]*tally{}},
		since:   time.Now(), jobs: map[string]*job{}, values: map[string]func(string) string{},
		givenUp: givenUp{Since: time.Now(), ByJob: map[string][]string{}},
	}
}

// AlertOn names the declared labels that rules group or select by. They are in every series, and never given up.
func (w *Writer) AlertOn(labels []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.alerted = slices.DeleteFunc(slices.Clone(w.config.Labels), func(name string) bool { return !slices.Contains(labels, name) })
}

// Count adds a call to its job's series, at the call's own time. It waits for no disk.
func (w *Writer) Count(r *call.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.jobOf(r.Job, r.Time.UnixMilli())
	count := func(part rollup.Part, declared []string) {
		if j.counters[part] == nil {
			j.counters[part] = w.newCounter(j.name, part)
		}
		j.counters[part].Count(context.Background(), r, declared)
	}
	if slices.ContainsFunc(w.config.Labels, func(name string) bool { return r.Label(name) != "" && !slices.Contains(w.alerted, name) }) {
		count(rollup.ByJob, w.alerted)
		w.countByOneLabel(r)
		count(rollup.ByLabel, w.config.Labels)
	} else {
		count(rollup.Plain, w.alerted)
	}
}

func (w *Writer) jobOf(name string, at int64) *job {
	if j := w.day.jobs[name]; j != nil {
		return j
	}
	if len(w.day.jobs) >= limits.MaxJobs && name != catalog.Other {
		w.overflowed(catalog.Other, model.JobLabel, at)
		return w.jobOf(catalog.Other, at)
	}
	j := &job{name: strings.Clone(name), counters: map[rollup.Part]*metrics.Counter{}}
	w.day.jobs[j.name] = j
	return j
}

func (w *Writer) newCounter(job string, part rollup.Part) *metrics.Counter {
	config := metrics.CounterConfig{
		SeriesLimit: metrics.RaisedSeriesLimit,
		Open: func(m *catalog.Metric, attributes []attribute.KeyValue) metrics.Series {
			ls := labels.NewBuilder(labels.FromStrings(model.JobLabel, job))
			for _, kv := range attributes {
				ls.Set(strings.ReplaceAll(string(kv.Key), ".", "_"), kv.Value.AsString())
			}
			switch {
			case m.Kind != catalog.Histogram:
				of := summed.BySource[m.Prom()]
				series := counterSeries{&w.day.tallies, w.day.find(of, part, ls)}
				if i := slices.Index(rollup.OneLabelled[:], of); i >= 0 && part == rollup.ByJob {
					return summingSeries{series, &w.day.ofCall[i]}
				}
				return series
			case part == rollup.ByLabel:
				return (*histogramSeries)(nil) // It has no declared labels, so once is enough.
			}
			return w.day.openHistogram(m, ls)
		},
		OnOverflow: func(label string) {
			if part != rollup.ByLabel || slices.Contains(w.config.Labels, label) {
				w.overflowed(job, label, time.Now().UnixMilli())
			}
		},
	}
	if part == rollup.ByLabel {
		config.Budget, config.GivenUp = &w.day.budget, w.day.givenUp.ByJob[job]
		config.OnGiveUp = func(lost []string) { w.day.givenUp.set(job, lost) }
	}
	return metrics.NewCounter(config)
}

func (w *Writer) overflowed(job, label string, at int64) {
	ls := labels.NewBuilder(labels.FromStrings(model.JobLabel, job, catalog.Overflowed.Prom(), label))
	w.day.add(w.day.find(summed.BySource[catalog.LabelOverflow.Prom()], rollup.Plain, ls), at, 1)
}

type counterSeries struct {
	all *tallies
	*tally
}

func (s counterSeries) Measure(_ context.Context, at time.Time, value float64) {
	s.all.add(s.tally, at.UnixMilli(), value)
}

type histogramSeries struct {
	all        *tallies
	bounds     []float64
	buckets    []*tally
	sum, count *tally
}

func (ts *tallies) openHistogram(m *catalog.Metric, ls *labels.Builder) *histogramSeries {
	find := func(suffix string) *tally { return ts.find(summed.BySource[m.Prom()+suffix], rollup.Plain, ls) }
	s := &histogramSeries{all: ts, bounds: append(slices.Clip(m.Buckets), math.Inf(1)), sum: find("_sum"), count: find("_count")}
	for _, bound := range s.bounds {
		ls.Set(model.BucketLabel, strconv.FormatFloat(bound, 'f', -1, 64))
		s.buckets = append(s.buckets, find("_bucket"))
	}
	return s
}

func (s *histogramSeries) Measure(_ context.Context, at time.Time, value float64) {
	if s == nil {
		return
	}
	t := at.UnixMilli()
	s.all.add(s.sum, t, value)
	s.all.add(s.count, t, 1)
	for i, bound := range s.bounds {
		// A quantile needs the empty buckets too.
		if value <= bound {
			s.all.add(s.buckets[i], t, 1)
		} else {
			s.all.add(s.buckets[i], t, 0)
		}
	}
}
