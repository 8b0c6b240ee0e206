package metrics

import (
	"time"

	"go.opentelemetry.io/otel/trace"
)

// The kinds of event.
const (
	KindRefusal    = "refusal"
	KindSpendLimit = "spend_limit"
)

// An Event is one decline or spend-limit error. instrument.Event documents the fields.
type Event struct {
	Time      time.Time
	Kind      string
	Provider  string
	Operation string
	Model     string
	Workspace string
	Labels    map[string]string
	RequestID string
	TraceID   string

	Category          string
	Phase             string
	Billed            string
	FallbackIteration int
	Result            string

	ErrorType string
	Cause     string
	Status    int
}

// maxRequestID is well above the length of any platform's ids.
const maxRequestID = 128

// event leaves Time to the caller, who has the clock.
func (c *recording) event(kind string, model modelLabel) Event {
	e := Event{
		Kind: kind, Provider: c.Origin.provider, Operation: c.Origin.operation, Model: model.name, Workspace: c.workspace,
		RequestID: c.Head.RequestID[:min(len(c.Head.RequestID), maxRequestID)],
	}
	if span := trace.SpanContextFromContext(c.ctx); span.HasTraceID() {
		e.TraceID = span.TraceID().String()
	}
	for _, l := range c.Origin.user {
		if l.Value == "" {
			continue
		}
		if e.Labels == nil {
			e.Labels = map[string]string{}
		}
		e.Labels[l.Name] = l.Value
	}
	return e
}
