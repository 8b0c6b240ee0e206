package batch

import (
	"context"
	"fmt"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/sink/otlp"
	"github.com/stopscope/stopscope/internal/wire"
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
	recorder *metrics.Recorder
	origin   *metrics.Origin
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
	recorder := metrics.New(sdkmetric.NewMeterProvider(sdkmetric.WithResource(resource), sdkmetric.WithReader(reader)))
	return &Export{
		exporter: otlp.WithZeros(exporter), reader: reader, recorder: recorder,
		origin: recorder.OriginOf(call.ProviderAnthropic, call.OpBatchItem, nil),
	}, nil
}

func (e *Export) record(ctx context.Context, prices *pricing.Table, message *wire.Message, verdict outcome.Verdict) {
	e.recorder.Record(ctx, &metrics.Call{Origin: e.origin, Prices: prices, Message: message, Verdict: verdict})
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
