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

func (c *Counter) originOf(record *call.Record, declared []string) *origin {
	givenUp := c.givenUp()
	var room [catalog.MaxUserLabels]call.Label
	user := room[:0]
	for _, name := range declared {
		if value := record.Label(name); value != "" {
			user = append(user, call.Label{Name: name, Value: c.boundUnless(givenUp, c.userLabel(name), value)})
		}
	}
	return c.intern(c.bound(c.provider, record.Provider), record.Operation, user)
}

func (c *Counter) userLabel(name string) openLabel {
	c.origins.mu.RLock()
	l, ok := c.origins.userLabels[name]
	c.origins.mu.RUnlock()
	if ok {
		return l
	}
	c.origins.mu.Lock()
	defer c.origins.mu.Unlock()
	if l, ok = c.origins.userLabels[name]; !ok {
		l = newOpenLabel(&catalog.Label{Name: name}, catalog.MaxUserValues)
		c.origins.userLabels[name] = l
	}
	return l
}

// intern keeps no reference to user.
func (c *Counter) intern(provider, operation string, user []call.Label) *origin {
	key := append(append(append(make([]byte, 0, 256), provider...), '\n'), operation...)
	for _, l := range user {
		key = append(append(append(append(key, '\n'), l.Name...), '='), l.Value...)
	}
	c.origins.mu.RLock()
	o := c.origins.byKey[string(key)]
	c.origins.mu.RUnlock()
	if o != nil {
		return o
	}

	o = &origin{provider: provider, operation: operation, user: slices.Clone(user)}
	if o.bare = o; len(user) > 0 {
		o.bare = c.intern(provider, operation, nil)
	}
	c.origins.mu.Lock()
	defer c.origins.mu.Unlock()
	if first := c.origins.byKey[string(key)]; first != nil {
		return first
	}
	o.number = len(c.origins.byKey)
	c.origins.byKey[string(key)] = o
	return o
}

func (o *origin) userAttributes() []attribute.KeyValue {
	var attributes []attribute.KeyValue
	for _, l := range o.user {
		attributes = append(attributes, attribute.String(l.Name, l.Value))
	}
	return attributes
}
