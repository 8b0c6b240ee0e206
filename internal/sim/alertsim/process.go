package alertsim

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/catalog"
)

const job = "app"

// A shape is a series apart from its process: a metric, and labels as names and values.
// Shapes are compared by address, which keeps counting a call cheap.
type shape struct {
	metric *catalog.Metric
	labels []string
}

// onCalls is a shape of one of the counters of live calls.
func onCalls(m *catalog.Metric, pairs ...string) *shape {
	return &shape{m, append([]string{"provider", "anthropic", "operation", "messages", "model", "claude-fable-5-2"}, pairs...)}
}

var (
	buildInfo      = &shape{catalog.BuildInfo, nil}
	activeRequests = &shape{catalog.ActiveRequests, []string{"provider", "anthropic", "operation", "messages"}}
	rateLimit      = &shape{catalog.RateLimit, []string{"model", "claude-fable-5-2", "workspace", "w", "resource", "requests"}}
	rateLimitLeft  = &shape{catalog.RateLimitRemaining, rateLimit.labels}
	labelOverflow  = &shape{catalog.LabelOverflow, []string{"label", "team"}}
)

// A process is one instance of the job. A pushing one sends a zero before each
// new counter, and comes back from a restart under a new name. A scraped one
// sends no zeros, keeps its name, and gets stale markers when a scrape fails.
type process struct {
	memory   *memory
	scraped  bool
	restarts int
	values   map[*shape]float64
	stored   map[*shape]*series
	// ending holds the attempts in flight, by the tick in which they end.
	ending   map[int][]attempt
	inFlight int
}

func newProcess(m *memory, scraped bool) *process {
	p := &process{memory: m, scraped: scraped}
	p.start()
	return p
}

func (p *process) start() {
	p.restarts++
	p.values, p.stored = map[*shape]float64{buildInfo: 1}, map[*shape]*series{}
	p.ending, p.inFlight = map[int][]attempt{}, 0
}

// restart cancels the calls in flight. A pushing process reports that as it exits.
func (p *process) restart(at time.Duration) {
	if p.scraped {
		p.miss(at)
	} else {
		if p.inFlight > 0 {
			p.count(canceled, float64(p.inFlight))
		}
		p.inFlight = 0
		p.export(at)
	}
	p.start()
}

func (p *process) count(f *fate, n float64) {
	for _, s := range f.counts {
		p.values[s] += n
	}
}

func (p *process) export(at time.Duration) {
	p.values[activeRequests] = float64(p.inFlight)
	t := millis(at)
	for s, v := range p.values {
		if p.stored[s] == nil {
			instance := "10.0.0.7:4381"
			if !p.scraped {
				instance = fmt.Sprint("process-", p.restarts)
			}
			p.stored[s] = p.memory.series(labels.FromStrings(
				append([]string{model.MetricNameLabel, s.metric.Prom(), "job", job, "instance", instance}, s.labels...)...))
			if !p.scraped && s.metric.Kind == catalog.Counter {
				p.stored[s].add(t-1000, 0)
			}
		}
		p.stored[s].add(t, v)
	}
}

// miss is an export or a scrape that did not arrive.
func (p *process) miss(at time.Duration) {
	if p.scraped {
		for _, s := range p.stored {
			s.end(millis(at))
		}
	}
}
