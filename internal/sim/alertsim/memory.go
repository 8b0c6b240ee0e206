package alertsim

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
)

// staleMarker ends a series at once, where silence would let it last five minutes.
var staleMarker = math.Float64frombits(value.StaleNaN)

// memory holds samples in plain slices. It takes each series' samples for hours
// at a time, which the TSDB's head would refuse as too old.
type memory struct {
	storage.LabelQuerier // The engine does not ask for label names or values.
	byName               map[string]map[string]*series
}

type series struct {
	labels labels.Labels
	points []promql.FPoint
}

func newMemory() *memory { return &memory{byName: map[string]map[string]*series{}} }

func (m *memory) series(ls labels.Labels) *series {
	name, key := ls.Get(model.MetricNameLabel), ls.String()
	if m.byName[name] == nil {
		m.byName[name] = map[string]*series{}
	}
	if m.byName[name][key] == nil {
		m.byName[name][key] = &series{labels: ls}
	}
	return m.byName[name][key]
}

func (s *series) add(t int64, v float64) { s.points = append(s.points, promql.FPoint{T: t, F: v}) }

// from is the index of the first point at or after t.
func (s *series) from(t int64) int {
	return sort.Search(len(s.points), func(i int) bool { return s.points[i].T >= t })
}

// end adds a stale marker, unless the series has ended already.
func (s *series) end(t int64) {
	if n := len(s.points); n > 0 && !value.IsStaleNaN(s.points[n-1].F) {
		s.add(t, staleMarker)
	}
}

// show writes a series that is 1 or absent.
func (s *series) show(t int64, present bool) {
	if present {
		s.add(t, 1)
	} else {
		s.end(t)
	}
}

func (m *memory) forget(before int64) {
	for _, family := range m.byName {
		for _, s := range family {
			s.points = s.points[s.from(before):]
		}
	}
}

func (m *memory) Querier(_, _ int64) (storage.Querier, error) { return m, nil }

func (m *memory) Close() error { return nil }

// Select needs the metric's name, as every rule gives it.
func (m *memory) Select(_ context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	name := matchers[slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel })]
	family, found := m.byName[name.Value], &seriesSet{}
	for _, key := range slices.Sorted(maps.Keys(family)) {
		s := family[key]
		from, to := s.from(hints.Start), s.from(hints.End+1)
		if from < to && !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches(s.labels.Get(m.Name)) }) {
			found.rest = append(found.rest, promql.NewStorageSeries(promql.Series{Metric: s.labels, Floats: s.points[from:to]}))
		}
	}
	return found
}

type seriesSet struct {
	current storage.Series
	rest    []storage.Series
}

func (s *seriesSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = s.rest[0], s.rest[1:]
	return true
}

func (s *seriesSet) At() storage.Series              { return s.current }
func (*seriesSet) Err() error                        { return nil }
func (*seriesSet) Warnings() annotations.Annotations { return nil }
