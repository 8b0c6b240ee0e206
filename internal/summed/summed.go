// Package summed names the series that dashboards read: Stopscope's metrics with the instances summed away.
//
// A counter becomes its increases. Each sample is the number of events since the sample before, so
// sum_over_time counts any range exactly, and counts nothing from before the history began.
// The embedded store writes these series from the calls' records. In Prometheus, rules record them.
package summed

import (
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	// Clock has a sample for each minute that was summed, whose value is its own Unix time.
	Clock = "stopscope:history:time"
	// RuleGroup holds the rules that record the series. The embedded store has no need of it.
	RuleGroup = "stopscope-sums"
)

// An Operation says how the instances of a job become one series.
type Operation string

// The operations. All but the first are for gauges, and are PromQL's aggregations of that name.
const (
	Increase Operation = "increase"
	Sum      Operation = "sum"
	Min      Operation = "min"
	Max      Operation = "max"
)

// A Series is the summed form of one metric.
type Series struct {
	Metric *catalog.Metric
	// Source is the name that processes send, and Name the one that dashboards read.
	Source, Name string
	Operation    Operation
}

// KeepsZeros says whether an increase of 0 is written too. A quantile needs the empty buckets.
func (s Series) KeepsZeros() bool { return s.Metric.Kind == catalog.Histogram }

func newSeries(m *catalog.Metric, suffix string, op Operation) Series {
	name := "stopscope:" + strings.TrimSuffix(m.Prom(), "_total") + suffix + ":" + string(op)
	return Series{Metric: m, Source: m.Prom() + suffix, Name: name, Operation: op}
}

// All lists the summed series that dashboards and alerts read.
var All = func() (all []Series) {
	add := func(m *catalog.Metric, suffix string, op Operation) { all = append(all, newSeries(m, suffix, op)) }
	for _, m := range catalog.Metrics {
		if m.Kind == catalog.Counter {
			add(m, "", Increase)
		}
	}
	add(catalog.Duration, "_bucket", Increase)
	add(catalog.TimeToFirstChunk, "_bucket", Increase)
	add(catalog.ActiveRequests, "", Sum)
	add(catalog.RateLimitRemaining, "", Min)
	add(catalog.RateLimit, "", Max)
	for _, m := range []*catalog.Metric{catalog.BudgetLimit, catalog.BudgetSpent, catalog.BudgetForecast, catalog.BudgetRunsOut, catalog.BudgetPartial} {
		add(m, "", Max)
	}
	return all
}()

// Stored is what the embedded store keeps: [All], and the rest of the histograms for users' own queries.
var Stored = func() []Series {
	stored := slices.Clone(All)
	for _, m := range catalog.Metrics {
		for _, suffix := range []string{"_bucket", "_sum", "_count"} {
			if s := newSeries(m, suffix, Increase); m.Kind == catalog.Histogram && !slices.Contains(All, s) {
				stored = append(stored, s)
			}
		}
	}
	return stored
}()

// Indexes of [Stored].
var (
	BySource = index(func(s Series) string { return s.Source })
	ByName   = index(func(s Series) string { return s.Name })
)

func index(key func(Series) string) map[string]Series {
	all := map[string]Series{}
	for _, s := range Stored {
		all[key(s)] = s
	}
	return all
}

// Of finds a metric's summed form.
func Of(m *catalog.Metric) (Series, bool) {
	for _, s := range All {
		if s.Metric == m {
			return s, true
		}
	}
	return Series{}, false
}

// Combine merges two instances' values.
func (op Operation) Combine(a, b float64) float64 {
	switch op {
	case Min:
		return min(a, b)
	case Max:
		return max(a, b)
	default:
		return a + b
	}
}

// IsDeclared says whether a label on the series is one of the user's.
func (s Series) IsDeclared(label string) bool {
	return label != "__name__" && label != "job" && label != "le" && s.Metric.Label(label) == nil
}
