package metrics

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// overflowSeries is the overflow counter's label when a whole metric was full.
const overflowSeries = "series"

// labelValues holds the values of a metric's labels in the catalogue's order, without
// those that the origin and the model give. An empty value is an absent label.
type labelValues [5]string

type seriesKey struct {
	origin *origin
	model  string
	values labelValues
}

// A series has its options built once, so that a measurement allocates nothing.
type series struct {
	key     seriesKey
	add     []metric.AddOption
	record  []metric.RecordOption
	observe []metric.ObserveOption
	// total is the bits of a float64, for a metric that is accumulated here.
	total atomic.Uint64
}

// A seriesSet is one metric's series.
type seriesSet struct {
	metric    *catalog.Metric
	ownLabels []*catalog.Label
	thinner   *thinner

	mu    sync.RWMutex
	byKey map[seriesKey]*series
	// recent spares most lookups the lock and the hashing of six strings.
	recent [128]atomic.Pointer[series]
}

// slot is a cheap hash: the values of a label mostly differ in length or in their last byte.
func (k *seriesKey) slot() int {
	slot := k.origin.number*31 + sketch(k.model)
	for _, value := range &k.values {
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

func newSeriesSet(m *catalog.Metric, t *thinner) *seriesSet {
	shared := []*catalog.Label{
		catalog.Provider, catalog.Operation, catalog.Model,
		catalog.GenAIProvider, catalog.GenAIOperation, catalog.GenAIRequestModel,
	}
	ownLabels := slices.DeleteFunc(slices.Clone(m.Labels), func(l *catalog.Label) bool { return slices.Contains(shared, l) })
	return &seriesSet{metric: m, ownLabels: ownLabels, thinner: t, byKey: map[seriesKey]*series{}}
}

func (s *seriesSet) find(from *origin, model modelLabel, values labelValues) *series {
	key := seriesKey{from, model.name, values}
	recent := &s.recent[key.slot()&(len(s.recent)-1)]
	if found := recent.Load(); found != nil && found.key == key {
		return found
	}
	if found := s.admit(key, s.thinner.room(withAnyModel)); found != nil {
		recent.Store(found)
		return found
	}
	return s.thin(key, model.unlisted)
}

// thin finds the nearest series that there is room for, in a metric that junk has filled even without the user's labels.
func (s *seriesSet) thin(wanted seriesKey, unlistedModel bool) *series {
	key := wanted
	defer func() {
		if key != wanted {
			s.thinner.recorder.Overflowed(overflowSeries)
		}
	}()

	if unlistedModel {
		key.model = catalog.Other
	}
	s.blank(&key, func(l *catalog.Label, value string) bool {
		return l.Open && len(l.Values) > 0 && !slices.Contains(l.Values, value)
	})
	if o := s.admit(key, s.thinner.room(withListedModels)); o != nil {
		return o
	}
	// What is left has a fixed set of values: the outcome, the class, the cause and so on.
	key.origin, key.model = key.origin.bare, catalog.Other
	s.blank(&key, func(l *catalog.Label, _ string) bool { return l.Open })
	return s.admit(key, -1)
}

// essentialValues survive all thinning, because alerts select on them.
var essentialValues = []string{"", call.StopRefusal, call.StopMaxTokens, call.StopContextWindow}

func (s *seriesSet) blank(key *seriesKey, drop func(l *catalog.Label, value string) bool) {
	for i, l := range s.ownLabels {
		if drop(l, key.values[i]) && !slices.Contains(essentialValues, key.values[i]) {
			key.values[i] = catalog.Other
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
	added := &series{key: key, add: []metric.AddOption{set}, record: []metric.RecordOption{set}, observe: []metric.ObserveOption{set}}
	s.mu.Lock()
	o = cmp.Or(s.byKey[key], added)
	s.byKey[key] = o
	size := len(s.byKey)
	s.mu.Unlock()
	if o == added {
		s.thinner.grew(s, size)
	}
	return o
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
			value = key.values[slices.Index(s.ownLabels, l)]
		}
		if value != "" {
			attributes = append(attributes, attribute.String(l.Name, value))
		}
	}
	return attribute.NewSet(attributes...)
}

// Tokens and cost take up to ten measurements a call, which in the SDK would be half of all that
// a call costs. They are accumulated here and observed at collection, so they have no exemplars.
func (s *series) accumulate(amount float64) {
	for {
		old := s.total.Load()
		if s.total.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+amount)) {
			return
		}
	}
}

func (s *seriesSet) eachTotal(observe func(s *series, total float64)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, one := range s.byKey {
		observe(one, math.Float64frombits(one.total.Load()))
	}
}
