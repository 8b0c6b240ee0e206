package web

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// An Event is one decline or spend-limit error.
type Event struct {
	Time time.Time `json:"time"`
	// Kind is "refusal" or "spend_limit".
	Kind      string `json:"kind"`
	Provider  string `json:"provider,omitempty"`
	Operation string `json:"operation,omitempty"`
	Model     string `json:"model,omitempty"`
	Workspace string `json:"workspace,omitempty"`

	// Set on refusals.
	Category string `json:"category,omitempty"`
	Phase    string `json:"phase,omitempty"`
	Billed   string `json:"billed,omitempty"`
	Result   string `json:"result,omitempty"`

	// Set on spend limits.
	Cause  string `json:"cause,omitempty"`
	Status int    `json:"status,omitempty"`

	RequestID string            `json:"requestId,omitempty"`
	TraceID   string            `json:"traceId,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// eventsKept is the size of each ring.
const eventsKept = 100

// An EventLog keeps the latest events in memory. Spend limits, live refusals
// and batch refusals have a ring each, so a flood of one kind leaves the others.
type EventLog struct {
	mu                   sync.Mutex
	spend, live, batched ring
}

type ring struct {
	events [eventsKept]Event
	added  int
}

// NewEventLog returns an empty log.
func NewEventLog() *EventLog { return &EventLog{} }

// Add records an event. It is safe for concurrent use, and never waits for a reader's I/O.
func (l *EventLog) Add(e Event) {
	e.Labels = maps.Clone(e.Labels)
	r := &l.live
	switch {
	case e.Kind == "spend_limit":
		r = &l.spend
	case e.Operation == "batch_item":
		r = &l.batched
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	r.events[r.added%eventsKept] = e
	r.added++
}

// latest returns the events, newest first.
func (l *EventLog) latest() []Event {
	events := make([]Event, 0, 3*eventsKept)
	l.mu.Lock()
	for _, r := range []*ring{&l.spend, &l.live, &l.batched} {
		events = append(events, r.events[:min(r.added, eventsKept)]...)
	}
	l.mu.Unlock()
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return events
}
