package metrics

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// A Series takes the measurements of one metric with one set of label values.
type Series interface {
	// Measure adds to a counter, or puts one observation in a histogram, for a call that ended at the given time.
	Measure(ctx context.Context, at time.Time, value float64)
}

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

type keyedSeries struct {
	key seriesKey
	Series
	// next has the same hash.
	next *keyedSeries
}

// A seriesSet is one metric's series.
type seriesSet struct {
	metric    *catalog.Metric
	ownLabels []*catalog.Label
	counter   *Counter

	mu sync.RWMutex
	// byHash takes half the memory of a map by key, which would hold each key twice.
	byHash map[uint64]*keyedSeries
	// recent spares most lookups the lock and the hashing of six strings.
	recent [128]atomic.Pointer[keyedSeries]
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

func newSeriesSet(m *catalog.Metric, c *Counter) *seriesSet {
	shared := []*catalog.Label{
		catalog.Provider, catalog.Operation, catalog.Model,
		catalog.GenAIProvider, catalog.GenAIOperation, catalog.GenAIRequestModel,
	}
	ownLabels := slices.DeleteFunc(slices.Clone(m.Labels), func(l *catalog.Label) bool { return slices.Contains(shared, l) })
	return &seriesSet{metric: m, ownLabels: ownLabels, counter: c, byHash: map[uint64]*keyedSeries{}}
}

func (s *seriesSet) find(from *origin, model modelLabel, values labelValues) Series {
	key := seriesKey{from, model.name, values}
	recent := &s.recent[key.slot()&(len(s.recent)-1)]
	if found := recent.Load(); found != nil && found.key == key {
		return found.Series
	}
	if found := s.admit(key, s.counter.room); found != nil {
		recent.Store(found)
		return found.Series
	}
	s.counter.Overflowed(overflowSeries)
	return s.admit(s.essential(key, model), -1).Series
}

// essentialValues are kept in a full metric, because alerts select on them.
var essentialValues = []string{"", call.StopRefusal, call.StopMaxTokens, call.StopContextWindow}

// essential keeps only the labels with a fixed set of values: the outcome, the class, the cause, a listed model and so on.
func (s *seriesSet) essential(key seriesKey, model modelLabel) seriesKey {
	if key.origin = key.origin.bare; model.unlisted {
		key.model = catalog.Other
	}
	for i, l := range s.ownLabels {
		if l.Open && !slices.Contains(essentialValues, key.values[i]) {
			key.values[i] = catalog.Other
		}
	}
	return key
}

var hashSeed = maphash.MakeSeed()

func (s *seriesSet) lookUp(hash uint64, key seriesKey) *keyedSeries {
	found := s.byHash[hash]
	for found != nil && found.key != key {
		found = found.next
	}
	return found
}

// admit finds a series, or adds it while there are fewer than room. A negative room is no limit.
func (s *seriesSet) admit(key seriesKey, room int) *keyedSeries {
	hash := maphash.Comparable(hashSeed, key)
	s.mu.RLock()
	found, full := s.lookUp(hash, key), room >= 0 && len(s.byHash) >= room
	s.mu.RUnlock()
	if found != nil || full {
		return found
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found = s.lookUp(hash, key); found == nil {
		found = &keyedSeries{key, s.counter.config.Open(s.metric, s.attributes(key)), s.byHash[hash]}
		s.byHash[hash] = found
		if s.metric == catalog.Requests {
			s.counter.config.Budget.admit(s.counter, key.origin.user, key.model)
		}
	}
	return found
}

func (s *seriesSet) attributes(key seriesKey) []attribute.KeyValue {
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
	return attributes
}
