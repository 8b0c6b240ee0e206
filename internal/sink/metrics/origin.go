package metrics

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stopscope/stopscope/internal/catalog"
)

// A UserLabel is one of the labels that the user declared, with a call's value for it.
type UserLabel struct{ Name, Value string }

// An Origin is the labels that are known when a call starts. Equal origins are one pointer.
type Origin struct {
	number              int
	provider, operation string
	user                []UserLabel
	// anonymous is the same origin with each user label set to other. It is nil if there are none to drop.
	anonymous *Origin
	// bare is the origin with no user labels, which holds the count of calls in flight.
	bare     *Origin
	inFlight atomic.Int64
}

type originKey struct{ provider, operation, user string }

type origins struct {
	mu    sync.RWMutex
	byKey map[originKey]*Origin
	// userValues is by label name.
	userValues map[string]openLabel
}

// OriginOf bounds and interns a call's labels. It keeps no reference to user.
func (r *Recorder) OriginOf(provider, operation string, user []UserLabel) *Origin {
	provider = r.bound(r.provider, provider)
	if len(user) == 0 {
		return r.intern(provider, operation, nil, true)
	}
	var room [catalog.MaxUserLabels]UserLabel
	bounded := room[:0]
	for _, l := range user {
		bounded = append(bounded, UserLabel{l.Name, r.bound(r.userLabel(l.Name), l.Value)})
	}
	if o := r.intern(provider, operation, bounded, false); o != nil {
		return o
	}
	r.overflowed(overflowSeries)
	return r.intern(provider, operation, anonymous(bounded), true)
}

func anonymous(user []UserLabel) []UserLabel {
	others := make([]UserLabel, len(user))
	for i, l := range user {
		others[i] = UserLabel{l.Name, catalog.Other}
	}
	return others
}

func (r *Recorder) userLabel(name string) openLabel {
	r.origins.mu.RLock()
	l, ok := r.origins.userValues[name]
	r.origins.mu.RUnlock()
	if ok {
		return l
	}
	r.origins.mu.Lock()
	defer r.origins.mu.Unlock()
	if l, ok = r.origins.userValues[name]; !ok {
		l = newOpenLabel(&catalog.Label{Name: name}, catalog.MaxUserValues)
		r.origins.userValues[name] = l
	}
	return l
}

// intern returns nil for a new origin when there are too many, unless it is essential.
func (r *Recorder) intern(provider, operation string, user []UserLabel, essential bool) *Origin {
	var joined strings.Builder
	if len(user) > 0 {
		joined.Grow(len(user) * catalog.MaxValueLength)
	}
	for _, l := range user {
		for _, part := range [...]string{l.Name, "=", l.Value, "\n"} {
			joined.WriteString(part)
		}
	}
	key := originKey{provider, operation, joined.String()}
	r.origins.mu.RLock()
	o, full := r.origins.byKey[key], len(r.origins.byKey) >= catalog.SeriesWithAllLabels
	r.origins.mu.RUnlock()
	if o != nil || full && !essential {
		return o
	}

	o = &Origin{provider: provider, operation: operation, user: slices.Clone(user)}
	o.bare = o
	if len(user) > 0 {
		o.bare = r.intern(provider, operation, nil, true)
		if others := anonymous(user); !slices.Equal(others, user) {
			o.anonymous = r.intern(provider, operation, others, true)
		}
	}
	r.origins.mu.Lock()
	defer r.origins.mu.Unlock()
	if first := r.origins.byKey[key]; first != nil {
		return first
	}
	o.number = len(r.origins.byKey)
	r.origins.byKey[key] = o
	return o
}

// Begin counts a call as in flight until End.
func (o *Origin) Begin() { o.bare.inFlight.Add(1) }

// End undoes Begin.
func (o *Origin) End() { o.bare.inFlight.Add(-1) }

func (o *Origin) userAttributes() []attribute.KeyValue {
	var attributes []attribute.KeyValue
	for _, l := range o.user {
		if l.Value != "" {
			attributes = append(attributes, attribute.String(l.Name, l.Value))
		}
	}
	return attributes
}
