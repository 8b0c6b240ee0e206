package metrics

import (
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/catalog"
)

// overflowSeries is the overflow counter's label when a whole metric was full.
const overflowSeries = "series"

// own holds the values of a metric's labels in the catalogue's order, without
// those that the origin and the model give. An empty value is an absent label.
type own [5]string

type seriesKey struct {
	origin *Origin
	model  string
	own    own
}

// A series has its options built once, so that a measurement allocates nothing.
type series struct {
	key     seriesKey
	add     []metric.AddOption
	record  []metric.RecordOption
	observe []metric.ObserveOption
	// total is the bits of a float64, for a metric that is a tally.
	total atomic.Uint64
}

// A seriesSet is one metric's series. The OTel SDK strips every label from a
// series past its 2,000th, so they are thinned here first, least useful label first.
type seriesSet struct {
	metric     *catalog.Metric
	ownLabels  []*catalog.Label
	overflowed func(label string)

	mu    sync.RWMutex
	byKey map[seriesKey]*series
	// recent spares most lookups the lock and the hashing of six strings.
	recent [128]atomic.Pointer[series]
}

// slot is a cheap hash: the values of a label mostly differ in length or in their last byte.
func (k *seriesKey) slot() int {
	slot := k.origin.number*31 + sketch(k.model)
	for _, value := range &k.own {
		slot = slot*31 + sketch(value)
	}
	return slot
}

func sketch(s string) int {
	if s == "" {
		return 0
	}
	return len(s)*7 + int(s[len(s)-1])
}

func newSeriesSet(m *catalog.Metric, overflowed func(string)) *seriesSet {
	shared := []*catalog.Label{
		catalog.Provider, catalog.Operation, catalog.Model,
		catalog.GenAIProvider, catalog.GenAIOperation, catalog.GenAIRequestModel,
	}
	ownLabels := slices.DeleteFunc(slices.Clone(m.Labels), func(l *catalog.Label) bool { return slices.Contains(shared, l) })
	return &seriesSet{metric: m, ownLabels: ownLabels, overflowed: overflowed, byKey: map[seriesKey]*series{}}
}

func (s *seriesSet) find(origin *Origin, model modelLabel, values own) *series {
	key := seriesKey{origin, model.name, values}
	recent := &s.recent[key.slot()&(len(s.recent)-1)]
	if found := recent.Load(); found != nil && found.key == key {
		return found
	}
	if found := s.admit(key, catalog.SeriesWithAllLabels); found != nil {
		recent.Store(found)
		return found
	}
	return s.thin(key, model.unlisted)
}

// thin finds the nearest series that there is still room for.
func (s *seriesSet) thin(wanted seriesKey, unlistedModel bool) *series {
	key, origin := wanted, wanted.origin
	defer func() {
		if key != wanted {
			s.overflowed(overflowSeries)
		}
	}()

	if origin.anonymous != nil {
		key.origin = origin.anonymous
	}
	s.blank(&key, func(l *catalog.Label, _ string) bool { return l == catalog.Workspace })
	if o := s.admit(key, catalog.SeriesWithAnyModel); o != nil {
		return o
	}
	if unlistedModel {
		key.model = catalog.Other
	}
	s.blank(&key, func(l *catalog.Label, value string) bool {
		return l.Open && len(l.Values) > 0 && !slices.Contains(l.Values, value)
	})
	if o := s.admit(key, catalog.SeriesWithListedModel); o != nil {
		return o
	}
	// What is left has a fixed set of values: the outcome, the class, the cause and so on.
	key.origin, key.model = origin.bare, catalog.Other
	s.blank(&key, func(l *catalog.Label, _ string) bool { return l.Open })
	return s.admit(key, -1)
}

// essentialValues survive all thinning, because alerts select on them.
var essentialValues = []string{"", "refusal", "max_tokens", "model_context_window_exceeded"}

func (s *seriesSet) blank(key *seriesKey, drop func(l *catalog.Label, value string) bool) {
	for i, l := range s.ownLabels {
		if drop(l, key.own[i]) && !slices.Contains(essentialValues, key.own[i]) {
			key.own[i] = catalog.Other
		}
	}
}

// admit finds a series, or adds it while there are fewer than room. A negative room is no limit.
func (s *seriesSet) admit(key seriesKey, room int) *series {
	s.mu.RLock()
	o, full := s.byKey[key], room >= 0 && len(s.byKey) >= room
	s.mu.RUnlock()
	if o != nil || full {
		return o
	}
	set := metric.WithAttributeSet(s.attributes(key))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey[key] == nil {
		s.byKey[key] = &series{key: key, add: []metric.AddOption{set}, record: []metric.RecordOption{set}, observe: []metric.ObserveOption{set}}
	}
	return s.byKey[key]
}

func (s *seriesSet) attributes(key seriesKey) attribute.Set {
	attributes := key.origin.userAttributes()
	for _, l := range s.metric.Labels {
		var value string
		switch l {
		case catalog.Provider, catalog.GenAIProvider:
			value = key.origin.provider
		case catalog.Operation:
			value = key.origin.operation
		case catalog.GenAIOperation:
			value = l.Values[0]
		case catalog.Model, catalog.GenAIRequestModel:
			value = key.model
		default:
			value = key.own[slices.Index(s.ownLabels, l)]
		}
		if value != "" {
			attributes = append(attributes, attribute.String(l.Name, value))
		}
	}
	return attribute.NewSet(attributes...)
}
