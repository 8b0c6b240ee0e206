package metrics

import (
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// An origin is the labels that all of a call's counters share, but for the model. Equal origins are one pointer.
type origin struct {
	number              int
	provider, operation string
	user                []call.Label
	// bare is the origin with no user labels, which holds the count of calls in flight.
	bare     *origin
	inFlight atomic.Int64
}

type origins struct {
	mu    sync.RWMutex
	byKey map[string]*origin
	// userLabels is by name.
	userLabels map[string]openLabel
}

// InFlight implements call.Monitor.
func (r *Recorder) InFlight(provider, operation string) *atomic.Int64 {
	return &r.intern(r.bound(r.provider, provider), operation, nil).inFlight
}

// Busy reports whether any call is in flight.
func (r *Recorder) Busy() bool {
	r.origins.mu.RLock()
	defer r.origins.mu.RUnlock()
	for _, o := range r.origins.byKey {
		if o.inFlight.Load() > 0 {
			return true
		}
	}
	return false
}

func (r *Recorder) originOf(record *call.Record, declared, givenUp []string) *origin {
	var room [catalog.MaxUserLabels]call.Label
	user := room[:0]
	for _, name := range declared {
		if value := record.Label(name); value != "" {
			user = append(user, call.Label{Name: name, Value: r.boundUnless(givenUp, r.userLabel(name), value)})
		}
	}
	return r.intern(r.bound(r.provider, record.Provider), record.Operation, user)
}

func (r *Recorder) userLabel(name string) openLabel {
	r.origins.mu.RLock()
	l, ok := r.origins.userLabels[name]
	r.origins.mu.RUnlock()
	if ok {
		return l
	}
	r.origins.mu.Lock()
	defer r.origins.mu.Unlock()
	if l, ok = r.origins.userLabels[name]; !ok {
		l = newOpenLabel(&catalog.Label{Name: name}, catalog.MaxUserValues)
		r.origins.userLabels[name] = l
	}
	return l
}

// intern keeps no reference to user.
func (r *Recorder) intern(provider, operation string, user []call.Label) *origin {
	key := append(append(append(make([]byte, 0, 256), provider...), '\n'), operation...)
	for _, l := range user {
		key = append(append(append(append(key, '\n'), l.Name...), '='), l.Value...)
	}
	r.origins.mu.RLock()
	o := r.origins.byKey[string(key)]
	r.origins.mu.RUnlock()
	if o != nil {
		return o
	}

	o = &origin{provider: provider, operation: operation, user: slices.Clone(user)}
	if o.bare = o; len(user) > 0 {
		o.bare = r.intern(provider, operation, nil)
	}
	r.origins.mu.Lock()
	defer r.origins.mu.Unlock()
	if first := r.origins.byKey[string(key)]; first != nil {
		return first
	}
	o.number = len(r.origins.byKey)
	r.origins.byKey[string(key)] = o
	r.thinner.combinations.Add(1)
	return o
}

func (o *origin) userAttributes() []attribute.KeyValue {
	var attributes []attribute.KeyValue
	for _, l := range o.user {
		attributes = append(attributes, attribute.String(l.Name, l.Value))
	}
	return attributes
}
