// Package metrics turns records into measurements, for OpenTelemetry and for the server's series alike. It alone caps values.
package metrics

import (
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	// DefaultSeriesLimit is the OTel SDK's limit for one metric.
	DefaultSeriesLimit = 2000
	// RaisedSeriesLimit is the limit where Stopscope sets it.
	RaisedSeriesLimit = 20_000
	// fullAt is the share of that limit past which a new series keeps only what alerts need.
	// At the limit itself the SDK strips every label, which would hide a spend limit.
	fullAt = 0.8
)

// CounterConfig says where a [Counter]'s measurements go.
type CounterConfig struct {
	// Open is called once for each series.
	Open func(*catalog.Metric, []attribute.KeyValue) Series
	// OnOverflow is told the label of each value that became "other".
	OnOverflow func(label string)
	// SeriesLimit is for one metric.
	SeriesLimit int
	Budget      *Budget
	// GivenUp names the declared labels that are lost from the start. OnGiveUp, which may be nil, is told all that are lost, when one more is.
	GivenUp  []string
	OnGiveUp func(lost []string)
}

// A Counter counts one job's records, and holds the label values that they have taken.
type Counter struct {
	config CounterConfig
	room   int
	sets   map[*catalog.Metric]*seriesSet

	provider, workspace, errorType, status, stopReason, category, tool openLabel
	families, modelIDs                                                 *valueSet

	origins origins
	// lost names the declared labels that the budget has given up.
	lost atomic.Pointer[[]string]
}

// NewCounter returns a counter that has no series yet.
func NewCounter(config CounterConfig) *Counter {
	c := &Counter{
		config: config, room: int(fullAt * float64(config.SeriesLimit)), sets: map[*catalog.Metric]*seriesSet{},
		provider:   newOpenLabel(catalog.Provider, catalog.MaxAPIValues),
		workspace:  newOpenLabel(catalog.Workspace, catalog.MaxWorkspaces),
		errorType:  newOpenLabel(catalog.ErrorType, catalog.MaxAPIValues),
		status:     newOpenLabel(catalog.Status, catalog.MaxAPIValues),
		stopReason: newOpenLabel(catalog.StopReason, catalog.MaxAPIValues),
		category:   newOpenLabel(catalog.Category, catalog.MaxAPIValues),
		tool:       newOpenLabel(catalog.Tool, catalog.MaxAPIValues),
		families:   newValueSet(),
		modelIDs:   newValueSet(),
		origins:    origins{byKey: map[string]*origin{}, userLabels: map[string]openLabel{}},
	}
	c.lost.Store(&config.GivenUp)
	for _, m := range catalog.Metrics {
		if m.CountsCalls() {
			c.sets[m] = newSeriesSet(m, c)
		}
	}
	return c
}

// Overflowed counts a value that was recorded as other.
func (c *Counter) Overflowed(label string) { c.config.OnOverflow(label) }

func (c *Counter) givenUp() []string { return *c.lost.Load() }
