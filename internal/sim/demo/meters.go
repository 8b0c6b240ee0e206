package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// meters is a service's MeterProvider, whose points are exported with the simulated time.
type meters struct {
	provider  *sdkmetric.MeterProvider
	reader    *sdkmetric.ManualReader
	exporters []sdkmetric.Exporter
	born      time.Time
	collected metricdata.ResourceMetrics
}

func newMeters(ctx context.Context, cfg Config, job string, born time.Time) (*meters, error) {
	res, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", job), otlp.NewInstance()))
	if err != nil {
		return nil, err
	}
	exporters, err := cfg.Exporters(ctx)
	if err != nil {
		return nil, err
	}
	m := &meters{reader: sdkmetric.NewManualReader(), born: born}
	m.provider = sdkmetric.NewMeterProvider(sdkmetric.WithResource(res), sdkmetric.WithReader(m.reader))
	for _, e := range exporters {
		m.exporters = append(m.exporters, otlp.WithZeros(e))
	}
	return m, nil
}

func (m *meters) export(ctx context.Context, at time.Time) error {
	if err := m.reader.Collect(ctx, &m.collected); err != nil {
		return err
	}
	for _, scope := range m.collected.ScopeMetrics {
		for _, metric := range scope.Metrics {
			if !stamp[int64](metric.Data, m.born, at) && !stamp[float64](metric.Data, m.born, at) {
				return fmt.Errorf("%s: the demo cannot set the time of a %T", metric.Name, metric.Data)
			}
		}
	}
	var errs []error
	for _, e := range m.exporters {
		errs = append(errs, e.Export(ctx, &m.collected))
	}
	return errors.Join(errs...)
}

// stamp sets the times of the points, if their values are of type N.
func stamp[N int64 | float64](data metricdata.Aggregation, start, at time.Time) bool {
	var points []metricdata.DataPoint[N]
	switch data := data.(type) {
	case metricdata.Sum[N]:
		points = data.DataPoints
	case metricdata.Gauge[N]:
		points = data.DataPoints
	case metricdata.Histogram[N]:
		for i := range data.DataPoints {
			data.DataPoints[i].StartTime, data.DataPoints[i].Time = start, at
		}
	default:
		return false
	}
	for i := range points {
		points[i].StartTime, points[i].Time = start, at
	}
	return true
}

func (m *meters) close(ctx context.Context) error {
	errs := []error{m.provider.Shutdown(ctx)}
	for _, e := range m.exporters {
		errs = append(errs, e.Shutdown(ctx))
	}
	return errors.Join(errs...)
}
