package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	// flushTimeout bounds the last export, and so how long a dead receiver delays an exit.
	flushTimeout = 5 * time.Second
	// The SDK's first retry, after 5 s, would come too late for that export.
	retryDelay = 250 * time.Millisecond
)

// Reader returns a periodic OTLP reader, or nil when export is not turned on.
// It sends zeros as [WithZeros] does and counts its own failed exports. Its
// Shutdown flushes even if the context is already done, and tries for 5 s at most.
func Reader(ctx context.Context) (sdkmetric.Reader, error) {
	connection, err := Connect(ctx)
	if connection == nil {
		return nil, err
	}
	return connection.OwnReader(), nil
}

func newExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	proto, err := metricsSignal.protocol()
	if err != nil {
		return nil, err
	}
	if err := metricsSignal.checkEndpoint(proto); err != nil {
		return nil, err
	}
	retry := otlpmetrichttp.RetryConfig{Enabled: true, InitialInterval: retryDelay, MaxInterval: time.Second, MaxElapsedTime: flushTimeout}
	if proto == protocolGRPC {
		return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig(retry)))
	}
	return otlpmetrichttp.New(ctx, otlpmetrichttp.WithRetry(retry))
}

type reader struct {
	*sdkmetric.PeriodicReader
	out *sender
}

func flushContext(ctx context.Context) (context.Context, context.CancelFunc) {
	// The context at hand when a program ends is often the one that a signal cancelled.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	return context.WithTimeout(ctx, flushTimeout)
}

func (r *reader) Shutdown(ctx context.Context) error {
	ctx, cancel := flushContext(ctx)
	defer cancel()
	r.out.closing.Store(true)
	return r.PeriodicReader.Shutdown(ctx)
}

// Produce lets another reader report this one's failed exports.
func (r *reader) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	return r.out.Produce(ctx)
}

// sender counts failed exports, and repeats the last one, which no later export can make up for.
type sender struct {
	sdkmetric.Exporter
	start        time.Time
	failures     atomic.Int64
	closing      atomic.Bool
	failingSince atomic.Pointer[time.Time]
}

func (s *sender) Export(ctx context.Context, rm *metricdata.ResourceMetrics) error {
	err := s.Exporter.Export(ctx, rm)
	switch {
	case err == nil:
		s.failingSince.Store(nil)
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		// Shutdown interrupts a periodic export; that is no fault of the receiver.
		return err
	case !s.closing.Load():
		s.failures.Add(1)
		s.failingSince.CompareAndSwap(nil, new(time.Now()))
		return err
	}
	if exportUntilTaken(ctx, s.Exporter, rm, flushTimeout) != nil {
		return fmt.Errorf("the last OTLP export was lost: %w", err)
	}
	return nil
}

// exportUntilTaken repeats an export whatever its error. The SDK does not repeat one whose connection was refused.
// It returns the first error, since the last may say only that time ran out.
func exportUntilTaken(ctx context.Context, e sdkmetric.Exporter, rm *metricdata.ResourceMetrics, limit time.Duration) error {
	var first error
	export := func() (struct{}, error) {
		err := e.Export(ctx, rm)
		first = cmp.Or(first, err)
		return struct{}{}, err
	}
	if _, err := backoff.Retry(ctx, export, backoff.WithBackOff(backoff.NewConstantBackOff(retryDelay)), backoff.WithMaxElapsedTime(limit)); err != nil {
		return first
	}
	return nil
}

// Produce adds the count of failed exports to each export.
func (s *sender) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	m := catalog.ExportFailures
	return []metricdata.ScopeMetrics{{
		Scope: instrumentation.Scope{Name: catalog.Scope},
		Metrics: []metricdata.Metrics{{
			Name: m.Name, Description: m.Help, Unit: m.Unit,
			Data: metricdata.Sum[int64]{
				Temporality: metricdata.CumulativeTemporality,
				IsMonotonic: true,
				DataPoints:  []metricdata.DataPoint[int64]{{StartTime: s.start, Time: time.Now(), Value: s.failures.Load()}},
			},
		}},
	}}, nil
}
