// Package events is the sink that reports each refusal and each spend-limit error
// at once: in the log, on the caller's span and to a handler.
package events

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// The kinds of event.
const (
	KindRefusal    = "refusal"
	KindSpendLimit = "spend_limit"
)

// An Event is one model's refusal, or one spend-limit error. Its fields have the
// values of the metrics' labels, with no cap on their number. More fields may be added.
type Event struct {
	Time time.Time
	// Kind is "refusal" or "spend_limit".
	Kind      string
	Provider  string
	Operation string
	// Model is the family of the model that refused, or that was asked for.
	Model     string
	Workspace string
	// Labels holds the labels that are declared for the metrics and have a value.
	Labels map[string]string
	// RequestID is what the provider's support asks for.
	RequestID string
	TraceID   string

	// Category and the four fields after it describe a refusal.
	Category string
	// Phase is "before_output" or "mid_output".
	Phase string
	// Billed is "true", "false" or "unknown".
	Billed string
	// FallbackIteration is how many models refused before this one.
	FallbackIteration int
	// Result is "handed_over", "fallback_unavailable" or "returned".
	Result string

	// ErrorType, Cause and Status describe a spend limit.
	ErrorType string
	// Cause says which limit it is, such as "workspace_limit" or "credit_balance".
	Cause string
	// Status is the HTTP status.
	Status int
}

// A Sink finds the events in records. Every field may be left out.
type Sink struct {
	// Without a Logger or a Slog, events go to the zerolog logger in the call's context.
	Logger  *zerolog.Logger
	Slog    *slog.Logger
	Handler func(context.Context, Event)
	// Labels names the labels that events carry.
	Labels []string
}

// Record implements call.Sink.
func (s *Sink) Record(ctx context.Context, r *call.Record) {
	if r.Error.Class == call.SpendLimit {
		e := s.event(r, KindSpendLimit, r.Model)
		e.ErrorType, e.Cause, e.Status = r.Error.Type, r.Error.Cause, r.Error.Status
		s.publish(ctx, r.Job, e)
	}
	for i := range r.Attempts {
		if a := &r.Attempts[i]; a.Refused() {
			e := s.event(r, KindRefusal, a.Model)
			e.Category, e.Billed = a.Category, a.Billed
			e.Phase, e.FallbackIteration, e.Result = a.Refusal.Phase, a.Refusal.Iteration, a.Refusal.Result
			s.publish(ctx, r.Job, e)
		}
	}
}

func (s *Sink) event(r *call.Record, kind string, model call.Model) Event {
	e := Event{
		Time: r.Time, Kind: kind, Provider: r.Provider, Operation: r.Operation, Model: cmp.Or(model.Name, catalog.Unknown),
		Workspace: r.Workspace, RequestID: r.RequestID, TraceID: r.TraceID,
	}
	for _, name := range s.Labels {
		if value := r.Label(name); value != "" {
			if e.Labels == nil {
				e.Labels = map[string]string{}
			}
			e.Labels[name] = value
		}
	}
	return e
}

func (s *Sink) publish(ctx context.Context, job string, e Event) {
	fields := fieldsOf(job, e)
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.AddEvent("claude."+e.Kind, trace.WithTimestamp(e.Time), trace.WithAttributes(fields...))
	}
	if s.Slog != nil {
		slogEvent(ctx, s.Slog, e, fields)
	}
	if s.Logger != nil || s.Slog == nil {
		logEvent(cmp.Or(s.Logger, zerolog.Ctx(ctx)), e, fields)
	}
	if s.Handler != nil {
		s.Handler(ctx, e)
	}
}
