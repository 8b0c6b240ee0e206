// Package metrictest lets tests read what was recorded, in Prometheus's notation.
package metrictest

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sink/metrics"
)

// Meters is a MeterProvider that can be read back.
type Meters struct {
	*sdkmetric.MeterProvider
	reader *sdkmetric.ManualReader
	t      testing.TB
	// last is the latest expectation, which must still hold when the test ends.
	last struct {
		lines, exact []string
		at           time.Time
	}
}

// New returns an empty provider.
func New(t testing.TB, options ...sdkmetric.Option) *Meters {
	reader := sdkmetric.NewManualReader()
	m := &Meters{MeterProvider: sdkmetric.NewMeterProvider(append(options, sdkmetric.WithReader(reader))...), reader: reader, t: t}
	t.Cleanup(m.checkAgain)
	return m
}

// Monitor is a capture.Config's Monitor that counts every job here, with the given labels declared.
func (m *Meters) Monitor(labels ...string) func(job string) call.Monitor {
	monitor := metrics.Of(m, metrics.Config{}).Declaring(labels)
	return func(string) call.Monitor { return monitor }
}

// A Series is one value. A histogram gives a _count and a _sum.
type Series struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// Collect returns the SDK's own view.
func (m *Meters) Collect() []metricdata.Metrics {
	var collected metricdata.ResourceMetrics
	if err := m.reader.Collect(context.Background(), &collected); err != nil {
		m.t.Fatal(err)
	}
	var all []metricdata.Metrics
	for _, scope := range collected.ScopeMetrics {
		all = append(all, scope.Metrics...)
	}
	return all
}

// All returns every series.
func (m *Meters) All() []Series {
	var all []Series
	for _, metric := range m.Collect() {
		at := slices.IndexFunc(catalog.Metrics, func(c *catalog.Metric) bool { return c.Name == metric.Name })
		if at < 0 {
			m.t.Fatalf("%s is not in the catalogue", metric.Name)
		}
		name := catalog.Metrics[at].Prom()
		switch data := metric.Data.(type) {
		case metricdata.Sum[int64]:
			all = appendPoints(all, name, data.DataPoints)
		case metricdata.Sum[float64]:
			all = appendPoints(all, name, data.DataPoints)
		case metricdata.Gauge[int64]:
			all = appendPoints(all, name, data.DataPoints)
		case metricdata.Histogram[int64]:
			all = appendHistograms(all, name, data.DataPoints)
		case metricdata.Histogram[float64]:
			all = appendHistograms(all, name, data.DataPoints)
		}
	}
	return all
}

func appendPoints[N int64 | float64](all []Series, name string, points []metricdata.DataPoint[N]) []Series {
	for _, p := range points {
		all = append(all, Series{name, labelsOf(p.Attributes), float64(p.Value)})
	}
	return all
}

func appendHistograms[N int64 | float64](all []Series, name string, points []metricdata.HistogramDataPoint[N]) []Series {
	for _, p := range points {
		labels := labelsOf(p.Attributes)
		all = append(all, Series{name + "_count", labels, float64(p.Count)}, Series{name + "_sum", labels, float64(p.Sum)})
	}
	return all
}

func labelsOf(set attribute.Set) map[string]string {
	labels := map[string]string{}
	for _, kv := range set.ToSlice() {
		labels[strings.ReplaceAll(string(kv.Key), ".", "_")] = kv.Value.AsString()
	}
	return labels
}

var matcher = regexp.MustCompile(`(\w+)="([^"]*)"`)

func matching(selector string) func(Series) bool {
	name, matchers, _ := strings.Cut(selector, "{")
	wanted := matcher.FindAllStringSubmatch(matchers, -1)
	return func(s Series) bool {
		return s.Name == name && !slices.ContainsFunc(wanted, func(m []string) bool { return s.Labels[m[1]] != m[2] })
	}
}

// Select returns the series that match name{label="value"}. An empty value means an absent label.
func (m *Meters) Select(selector string) []Series {
	m.t.Helper()
	all, matches := m.All(), matching(selector)
	m.checkNames(selector, all)
	return slices.DeleteFunc(all, func(s Series) bool { return !matches(s) })
}

// Want waits until each line, `selector value`, holds for the sum of its series.
// The last lines wanted must still hold a moment later, when the test ends.
func (m *Meters) Want(lines ...string) {
	m.t.Helper()
	m.await(lines, nil)
}

// WantOnly also wants no other series of the counters that the lines name, or of the six main ones.
func (m *Meters) WantOnly(lines ...string) {
	m.t.Helper()
	var exact []string
	for _, c := range []*catalog.Metric{catalog.Requests, catalog.Errors, catalog.StopReasons, catalog.Refusals, catalog.Fallbacks, catalog.Tokens} {
		exact = append(exact, c.Prom())
	}
	for _, line := range lines {
		exact = append(exact, line[:strings.IndexAny(line, "{ ")])
	}
	m.await(lines, exact)
}

// await allows for what is recorded on another goroutine, such as a cancellation.
func (m *Meters) await(lines, exact []string) {
	m.t.Helper()
	problems := m.compare(lines, exact)
	for deadline := time.Now().Add(10 * time.Second); len(problems) > 0 && time.Now().Before(deadline); problems = m.compare(lines, exact) {
		time.Sleep(2 * time.Millisecond)
	}
	all := m.All()
	for _, line := range lines {
		m.checkNames(line[:strings.LastIndexByte(line, ' ')], all)
	}
	if len(problems) > 0 {
		m.t.Fatal("\n" + strings.Join(problems, "\n"))
	}
	m.last.lines, m.last.exact, m.last.at = lines, exact, time.Now()
}

// settle is how long a count must hold. The goroutine that could count a call again is running by then.
const settle = 50 * time.Millisecond

// checkAgain waits at the end of the test, where the many providers of one test share the wait.
func (m *Meters) checkAgain() {
	if m.last.lines == nil || m.t.Failed() {
		return
	}
	time.Sleep(time.Until(m.last.at.Add(settle)))
	if problems := m.compare(m.last.lines, m.last.exact); len(problems) > 0 {
		m.t.Error("counted after the test's last Want:\n" + strings.Join(problems, "\n"))
	}
}

// checkNames refuses a selector that could match nothing whatever was recorded, and so would hold at 0.
func (m *Meters) checkNames(selector string, all []Series) {
	m.t.Helper()
	name, matchers, _ := strings.Cut(selector, "{")
	at := slices.IndexFunc(catalog.Metrics, func(c *catalog.Metric) bool {
		if c.Kind == catalog.Histogram {
			return name == c.Prom()+"_sum" || name == c.Prom()+"_count"
		}
		return name == c.Prom()
	})
	if at < 0 {
		m.t.Fatalf("%s: there is no such metric", selector)
		return
	}
	for _, match := range matcher.FindAllStringSubmatch(matchers, -1) {
		switch label, value := catalog.Metrics[at].Label(match[1]), match[2]; {
		case value == "":
		case label == nil && !slices.ContainsFunc(all, func(s Series) bool { return s.Labels[match[1]] != "" }):
			m.t.Fatalf("%s: there is no label %s", selector, match[1])
		case label != nil && !label.Open && !slices.Contains(label.Values, value):
			m.t.Fatalf("%s: %s is never %q", selector, match[1], value)
		}
	}
}

func (m *Meters) compare(lines, exact []string) (problems []string) {
	all := m.All()
	claimed := make([]bool, len(all))
	for _, line := range lines {
		space := strings.LastIndexByte(line, ' ')
		want, err := strconv.ParseFloat(line[space+1:], 64)
		if err != nil {
			m.t.Fatal(err)
		}
		got, matches := 0.0, matching(line[:space])
		for i, s := range all {
			if matches(s) {
				got, claimed[i] = got+s.Value, true
			}
		}
		if math.Abs(got-want) > 1e-9*max(1, want) {
			problems = append(problems, fmt.Sprintf("want %s, got %g", line, got))
		}
	}
	for i, s := range all {
		if !claimed[i] && slices.Contains(exact, s.Name) {
			problems = append(problems, fmt.Sprintf("unexpected %v", s))
		}
	}
	return problems
}
