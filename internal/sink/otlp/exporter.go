package otlp

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

const startTimeout = 30 * time.Second

// Exporter returns an OTLP exporter that adds no zeros, or an error if export is not turned on.
// Its first export is tried for 30 s, since a receiver that was started with this process
// may not be listening yet.
func Exporter(ctx context.Context) (sdkmetric.Exporter, error) {
	if !metricsSignal.enabled() {
		return nil, errors.New("export is off: set OTEL_EXPORTER_OTLP_ENDPOINT, such as http://127.0.0.1:4381, and check OTEL_SDK_DISABLED and OTEL_METRICS_EXPORTER")
	}
	otlp, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	return &awaitingReceiver{Exporter: &heeding{Exporter: otlp}}, nil
}

type awaitingReceiver struct {
	sdkmetric.Exporter
	begun atomic.Bool
}

func (p *awaitingReceiver) Export(ctx context.Context, rm *metricdata.ResourceMetrics) error {
	if p.begun.Swap(true) {
		return p.Exporter.Export(ctx, rm)
	}
	return exportUntilTaken(ctx, p.Exporter, rm, startTimeout)
}
