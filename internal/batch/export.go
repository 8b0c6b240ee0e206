package batch

import (
	"context"
	"fmt"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

const (
	jobName       = "stopscope"
	exportTimeout = 10 * time.Second
)

// An Export gathers the metrics that the transport would record for the same results.
// It sends them once, at the end: a run that fails sends nothing, so the next one counts nothing twice.
type Export struct {
	exporter sdkmetric.Exporter
	reader   *sdkmetric.ManualReader
	call.Sink
}

// NewExport follows the standard OTEL_* variables, and fails if they name no receiver.
func NewExport(ctx context.Context) (*Export, error) {
	resource, err := otlp.Resource(ctx, jobName)
	if err != nil {
		return nil, err
	}
	exporter, err := otlp.Exporter(ctx)
	if err != nil {
		return nil, err
	}
	reader := sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(exporter.Temporality))
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithResource(resource), sdkmetric.WithReader(reader))
	return &Export{exporter: otlp.WithZeros(exporter), reader: reader, Sink: metrics.New(provider, metrics.Config{}).Declaring(nil)}, nil
}

// Send exports the counts and closes the connection.
func (e *Export) Send(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	defer func() { _ = e.exporter.Shutdown(ctx) }() // The export's own result is what matters.
	var metrics metricdata.ResourceMetrics
	if err := e.reader.Collect(ctx, &metrics); err != nil {
		return err
	}
	if err := e.exporter.Export(ctx, &metrics); err != nil {
		return fmt.Errorf("the OTLP export failed: %w", err)
	}
	return nil
}
