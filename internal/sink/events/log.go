package events

import (
	"context"
	"log/slog"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/attribute"
)

var messages = map[string]string{KindRefusal: "a model declined", KindSpendLimit: "a spend limit is reached"}

func slogEvent(ctx context.Context, logger *slog.Logger, e Event, fields []attribute.KeyValue) {
	level, attributes := slog.LevelWarn, []slog.Attr{slog.String("event", e.Kind)}
	if e.Kind == KindSpendLimit {
		level = slog.LevelError
	}
	for _, f := range fields {
		attributes = append(attributes, slog.Any(string(f.Key), f.Value.AsInterface()))
	}
	logger.LogAttrs(ctx, level, messages[e.Kind], attributes...)
}

func logEvent(logger *zerolog.Logger, e Event, fields []attribute.KeyValue) {
	level := zerolog.WarnLevel
	if e.Kind == KindSpendLimit {
		level = zerolog.ErrorLevel
	}
	line := logger.WithLevel(level).Str("event", e.Kind)
	for _, f := range fields {
		if f.Value.Type() == attribute.INT64 {
			line.Int64(string(f.Key), f.Value.AsInt64())
		} else {
			line.Str(string(f.Key), f.Value.AsString())
		}
	}
	line.Msg(messages[e.Kind])
}

// fieldsOf names an event's fields as the metrics name their labels.
func fieldsOf(job string, e Event) []attribute.KeyValue {
	var fields []attribute.KeyValue
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, attribute.String(name, value))
		}
	}
	add("job", job)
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
	if e.Kind == KindSpendLimit {
		return append(fields, attribute.Int("status", e.Status))
	}
	return append(fields, attribute.Int("fallback_iteration", e.FallbackIteration))
}
