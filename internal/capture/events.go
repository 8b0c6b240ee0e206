package capture

import (
	"context"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stopscope/stopscope/internal/sink/metrics"
)

func (t *Transport) emit(ctx context.Context, events []Event) {
	for _, e := range events {
		e.Time = t.config.Now()
		t.publish(ctx, e)
	}
}

func (t *Transport) publish(ctx context.Context, e Event) {
	defer survive(t.recorder)
	fields := fieldsOf(e)
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.AddEvent("claude."+e.Kind, trace.WithTimestamp(e.Time), trace.WithAttributes(fields...))
	}
	logger := t.config.Logger
	if logger == nil {
		logger = zerolog.Ctx(ctx)
	}
	logEvent(logger, e, fields)
	if t.config.OnEvent != nil {
		t.config.OnEvent(ctx, e)
	}
}

func logEvent(logger *zerolog.Logger, e Event, fields []attribute.KeyValue) {
	level, message := zerolog.WarnLevel, "a model declined"
	if e.Kind == metrics.KindSpendLimit {
		level, message = zerolog.ErrorLevel, "a spend limit is reached"
	}
	line := logger.WithLevel(level).Str("event", e.Kind)
	for _, f := range fields {
		if f.Value.Type() == attribute.INT64 {
			line.Int64(string(f.Key), f.Value.AsInt64())
		} else {
			line.Str(string(f.Key), f.Value.AsString())
		}
	}
	line.Msg(message)
}

// fieldsOf names an event's fields as the metrics name their labels.
func fieldsOf(e Event) []attribute.KeyValue {
	var fields []attribute.KeyValue
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, attribute.String(name, value))
		}
	}
	add("provider", e.Provider)
	add("operation", e.Operation)
	add("model", e.Model)
	add("workspace", e.Workspace)
	add("category", e.Category)
	add("phase", e.Phase)
	add("billed", e.Billed)
	add("result", e.Result)
	add("type", e.ErrorType)
	add("cause", e.Cause)
	add("request_id", e.RequestID)
	add("trace_id", e.TraceID)
	for name, value := range e.Labels {
		add("label."+name, value) // The prefix keeps a label named level or time apart from the logger's own.
	}
	if e.Kind == metrics.KindSpendLimit {
		return append(fields, attribute.Int("status", e.Status))
	}
	return append(fields, attribute.Int("fallback_iteration", e.FallbackIteration))
}
