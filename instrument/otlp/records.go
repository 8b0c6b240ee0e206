package otlp

import (
	"context"
	"fmt"
	"os"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// SetupRecords is the part of [Setup] that sends a record of each call as an OTLP log, for an application
// that builds its own providers. It applies to every Transport in the process, and does nothing unless
// OTEL_LOGS_EXPORTER is otlp and an endpoint is set. It leaves the global LoggerProvider alone.
//
// A record's job and version are the service.name and service.version of res, or of the default resource
// if res is nil. Give it the MeterProvider's resource, by which an exporter knows not to count the calls twice.
// STOPSCOPE_CALLS_USER=hash or omit keeps the user's id from leaving the process.
//
// Its shutdown is like that of [Setup].
func SetupRecords(ctx context.Context, res *resource.Resource) (shutdown func(context.Context) error, err error) {
	if res == nil {
		res = resource.Default()
	}
	user := call.UserPolicy{Mode: os.Getenv("STOPSCOPE_CALLS_USER"), Secret: os.Getenv("STOPSCOPE_CALLS_USER_SECRET")}
	if err := user.Check(); err != nil {
		return nothing, fmt.Errorf("STOPSCOPE_CALLS_USER: %w", err)
	}
	records, err := otlp.NewRecords(ctx, otlp.RecordsConfig{Resource: res, User: user, OnDrop: countDropped})
	if records == nil {
		return nothing, err
	}
	unset := call.SetProcessSink(records)
	return func(ctx context.Context) error {
		unset()
		return records.Shutdown(ctx)
	}, nil
}

func nothing(context.Context) error { return nil }

func countDropped(calls int64) {
	m := catalog.DroppedRecords
	counter, err := otel.Meter(catalog.Scope).Int64Counter(m.Name, metric.WithDescription(m.Help), metric.WithUnit(m.Unit))
	if err == nil {
		counter.Add(context.Background(), calls, metric.WithAttributes(attribute.String(catalog.RecordSink.Name, "otlp")))
	}
}
