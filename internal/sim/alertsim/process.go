package alertsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/catalog"
)

const job = "app"

// A shape is a series apart from its process: a metric, and labels as names and values.
type shape struct {
	metric *catalog.Metric
	labels []string
	// index is its place in shapes, which keeps counting a call cheap.
	index int
}

var shapes []*shape

func newShape(m *catalog.Metric, pairs ...string) *shape {
	i := slices.IndexFunc(shapes, func(s *shape) bool { return s.metric == m && slices.Equal(s.labels, pairs) })
	if i < 0 {
		i, shapes = len(shapes), append(shapes, &shape{m, pairs, len(shapes)})
	}
	return shapes[i]
}

func (s *shape) named(name string, more ...string) labels.Labels {
	return labels.FromStrings(slices.Concat([]string{model.MetricNameLabel, name, "job", job}, more, s.labels)...)
}

const mainModel, otherModel = "claude-fable-5-2", "claude-haiku-4-5"

// onCalls is a shape of one of the counters of live calls.
func onCalls(m *catalog.Metric, pairs ...string) *shape { return onModel(mainModel, m, pairs...) }

func onModel(name string, m *catalog.Metric, pairs ...string) *shape {
	return newShape(m, append([]string{"provider", "anthropic", "operation", "messages", "model", name}, pairs...)...)
}

var (
	buildInfo      = newShape(catalog.BuildInfo)
	activeRequests = newShape(catalog.ActiveRequests, "provider", "anthropic", "operation", "messages")
	rateLimit      = newShape(catalog.RateLimit, "model", mainModel, "workspace", "w", "resource", "requests")
	rateLimitLeft  = newShape(catalog.RateLimitRemaining, rateLimit.labels...)
)

// A process is one instance of the job. A pushing one sends a zero before each
// new counter, and comes back from a restart under a new name. A scraped one
// sends no zeros, keeps its name, and gets stale markers when a scrape fails.
type process struct {
	memory   *memory
	sums     *sums
	scraped  bool
	restarts int
	// These are by the index of a shape. sent holds the values of the last export.
	values, sent []float64
	stored       []*series
	// ending holds the attempts in flight, by the tick in which they end.
	ending   map[int][]attempt
	inFlight int
}

func newProcess(m *memory, s *sums, scraped bool) *process {
	p := &process{memory: m, sums: s, scraped: scraped}
	p.start()
	return p
}

func (p *process) start() {
	p.restarts++
	p.values, p.sent, p.stored = make([]float64, len(shapes)), make([]float64, len(shapes)), make([]*series, len(shapes))
	p.values[buildInfo.index] = 1
	p.ending, p.inFlight = map[int][]attempt{}, 0
}

// restart cancels the calls in flight, none of which has had a byte. A pushing process reports that as it exits.
func (p *process) restart(at time.Duration) {
	if p.scraped {
		p.miss(at)
	} else {
		p.count(givenUp, float64(p.inFlight))
		p.inFlight = 0
		p.export(at)
	}
	p.start()
}

func (p *process) count(f *fate, n float64) {
	for _, s := range f.counts {
		p.values[s.index] += n
	}
}

func (p *process) export(at time.Duration) {
	p.values[activeRequests.index] = float64(p.inFlight)
	for i, v := range p.values {
		s := shapes[i]
		switch {
		case s.metric.Kind == catalog.Gauge:
			p.sums.add(s, v)
		case v > p.sent[i]:
			p.sums.add(s, v-p.sent[i])
		}
		if s == buildInfo || p.sums.keepsRaw && (v > 0 || s.metric.Kind == catalog.Gauge) {
			p.store(s, millis(at), v)
		}
	}
	copy(p.sent, p.values)
}

func (p *process) store(s *shape, t int64, v float64) {
	if p.stored[s.index] == nil {
		instance := "10.0.0.7:4381"
		if !p.scraped {
			instance = fmt.Sprint(catalog.RandomInstance, p.restarts)
		}
		p.stored[s.index] = p.memory.series(s.named(s.metric.Prom(), "instance", instance))
		if !p.scraped && s.metric.Kind == catalog.Counter {
			p.stored[s.index].add(t-1000, 0)
		}
	}
	p.stored[s.index].add(t, v)
}

// miss is an export or a scrape that did not arrive.
func (p *process) miss(at time.Duration) {
	for _, s := range p.stored {
		if p.scraped && s != nil {
			s.end(millis(at))
		}
	}
}
