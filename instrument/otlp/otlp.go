// Package otlp exports Stopscope's metrics by OTLP, over HTTP or gRPC, as the
// standard OTEL_* environment variables direct. Export is off until
// OTEL_EXPORTER_OTLP_ENDPOINT or OTEL_EXPORTER_OTLP_METRICS_ENDPOINT is set.
//
// It differs from a plain SDK set-up in what alerts need. It exports every 10
// seconds unless OTEL_METRIC_EXPORT_INTERVAL says otherwise, and it sends a 0
// just before the first point of each of Stopscope's series, so that the first
// refusal or spend-limit error shows as an increase.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// Setup installs a global MeterProvider that exports by OTLP. The service has
// the program's name unless OTEL_SERVICE_NAME is set, and a random instance id.
// If export is off, Setup leaves the global provider alone. It fails only on a
// bad variable, never because the receiver cannot be reached. With
// OTEL_LOGS_EXPORTER=otlp it also sends a record of each call: see [SetupRecords],
// whose error it reports to [otel.Handle].
//
// Call shutdown before the program exits, or what happened since the last
// export is lost. It flushes even if its context is already done, and gives up
// after 5 seconds. It is never nil, so a program may log the error and go on.
func Setup(ctx context.Context) (shutdown func(context.Context) error, err error) {
	res, err := otlp.Resource(ctx, filepath.Base(os.Args[0]))
	if err != nil {
		return nothing, err
	}
	// The variables for logs may be meant for the program's own, so they do not fail it.
	stopRecords, err := SetupRecords(ctx, res)
	if err != nil {
		otel.Handle(fmt.Errorf("stopscope: call records are not sent: %w", err))
	}
	reader, err := otlp.Reader(ctx)
	if reader == nil {
		return stopRecords, err
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithResource(res), sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(metrics.RaisedSeriesLimit))
	metrics.Of(provider, metrics.Config{SeriesLimit: metrics.RaisedSeriesLimit})
	otel.SetMeterProvider(provider)
	return func(ctx context.Context) error {
		// Side by side, a dead receiver delays the exit once.
		stopped := make(chan error, 1)
		go func() { stopped <- stopRecords(ctx) }()
		return errors.Join(provider.Shutdown(ctx), <-stopped)
	}, nil
}

// NewReader returns the reader that [Setup] uses, for an application that builds
// its own MeterProvider. That provider's resource must have a service.instance.id
// that no other process shares.
//
// If export is off the reader is nil, which [sdkmetric.WithReader] ignores.
func NewReader(ctx context.Context) (sdkmetric.Reader, error) {
	return otlp.Reader(ctx)
}
