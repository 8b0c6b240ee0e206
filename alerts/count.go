package alerts

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

// A measure gives its expression for a window, such as "5m", and records that on first use.
// A template writes it as <name:5m>.
type measure func(window string) string

// measures names those of one template.
type measures map[string]measure

func (m measures) fill(template string, t terms) string {
	return expand(template, func(name string) string {
		if of, window, found := strings.Cut(name, ":"); found {
			return m[of](window)
		}
		return t[name]
	})
}

// recording records a measure as stopscope:NAME5m, say. A window of an hour or more goes to the slow group.
func (b *builder) recording(name string, of measure) measure {
	return func(window string) string {
		group := b.fast
		if length, _ := model.ParseDuration(window); length >= model.Duration(time.Hour) {
			group = b.slow
		}
		return b.record(group, name+window, of(window))
	}
}

// events adds up increases. It has no series where nothing happened, and its window may end in an offset.
func (b *builder) events(by labelSet, m *catalog.Metric, matchers ...string) measure {
	return func(window string) string {
		length, offset, _ := strings.Cut(window, " ")
		return b.sumApart(by, fmt.Sprintf("sum_over_time(%s)", strings.TrimSpace(b.summed(m, matchers...)+"["+length+"] "+offset)))
	}
}

// count records events, and leaves out the subjects that had none.
func (b *builder) count(name string, events measure) measure {
	return b.recording(name+":count", func(window string) string { return events(window) + " > 0" })
}

// counters says which counter has the calls that a field of the record selects, and under which label.
var counters = map[string]struct {
	metric *catalog.Metric
	label  *catalog.Label
}{
	"operation":   {nil, catalog.Operation},
	"outcome":     {catalog.Requests, catalog.Outcome},
	"error_class": {catalog.Errors, catalog.Class},
	"cause":       {catalog.Errors, catalog.Cause},
	"stop_reason": {catalog.StopReasons, catalog.StopReason},
	"resumable":   {catalog.StopReasons, catalog.Resumable},
	"anomaly":     {catalog.Anomalies, catalog.AnomalyKind},
	"mistake":     {catalog.Mistakes, catalog.Mistake},
	"stalled":     {catalog.Stalls, nil},
	"refused":     {catalog.Refusals, nil},
}

// counterOf turns an alert's filters on the call log into a counter and its matchers.
func counterOf(calls alertdef.Calls) (m *catalog.Metric, matchers []string) {
	add := func(filters alertdef.Filters, one, many string) {
		for _, field := range slices.Sorted(maps.Keys(filters)) {
			c, values := counters[field], filters[field]
			if c.metric != nil {
				m = c.metric
			}
			switch {
			case c.label == nil:
			case len(values) == 1:
				matchers = append(matchers, c.label.Prom()+one+strconv.Quote(values[0]))
			default:
				matchers = append(matchers, c.label.Prom()+many+strconv.Quote(oneOf(values)))
			}
		}
	}
	add(calls.Only, "=", "=~")
	add(calls.Except, "!=", "!~")
	if m == catalog.Refusals {
		// A call counts once, however many models refused it, and a client's retry does not count again.
		matchers = append(matchers, is(catalog.FallbackIteration, "0"))
	}
	return m, matchers
}

// eventsOf gives the number of calls that an alert is about.
func (b *builder) eventsOf(a *alertdef.Alert) measure {
	m, matchers := counterOf(a.Calls)
	events := b.events(b.by(a), m, matchers...)
	if a.Calls.Less == nil {
		return events
	}
	rescues := b.events(b.by(a), catalog.Fallbacks, live, is(catalog.FallbackResult, "rescued"))
	return func(window string) string {
		return fmt.Sprintf("(\n  %[1]s\n    - %[2]s\n  or %[1]s\n)", events(window), rescues(window))
	}
}

func (b *builder) by(a *alertdef.Alert) labelSet { return b.perGroup.with(a.By...) }

var live = is(catalog.Operation, "messages")

// outcomes adds up some of the live requests. They are read once for each window, which is most of what the rules cost.
func (b *builder) outcomes(by labelSet, matchers ...string) measure {
	all := b.count("outcomes", b.events(b.perModel().with(catalog.Workspace.Prom(), catalog.Outcome.Prom()), catalog.Requests, live))
	return func(window string) string {
		all(window)
		return by.sum(b.recorded("outcomes:count"+window, matchers...))
	}
}

// traffic counts live requests for each job and, beside that, for each of its workspaces.
// An error may come without the workspace header, and is then held against the whole job.
func (b *builder) traffic(name string, matchers ...string) measure {
	perJob, perWorkspace := b.outcomes(b.perGroup, matchers...), b.outcomes(b.perGroup.with(catalog.Workspace.Prom()), matchers...)
	// The job's row replaces that of the calls with no workspace.
	return b.recording(name+":count", func(window string) string { return anyOf(perJob(window), perWorkspace(window)) })
}

func (b *builder) requests() measure { return b.traffic("requests") }

func (b *builder) completed() measure {
	return b.traffic("completed", is(catalog.Outcome, "completed"))
}

func (b *builder) inFlight() string {
	return b.record(b.fast, "in_flight:count", b.perGauge.sum(gauge(b.summed(catalog.ActiveRequests, live))))
}

const exposedTemplate = `
# Errors come back sooner than answers, so when calls pile up or hang, those in flight count too.
<requests> + on (<job>) group_left () (<inFlight> > sum by (<job>) (<ofJob>))
or <requests>`

// exposed counts the requests that could have failed.
func (b *builder) exposed() measure {
	return b.recording("exposed:count", func(window string) string {
		return terms{
			"requests": b.requests()(window), "inFlight": b.inFlight(), "job": b.perGauge.String(),
			"ofJob": b.recorded("requests:count"+window, is(catalog.Workspace, "")),
		}.fill(exposedTemplate)
	})
}
