package ingest

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/catalog"
)

// Exporter returns the way in for this process's gauges and its counts of its own health, which the limits on OTLP senders
// do not hold back. Any number of MeterProviders may share it, and shutting it down does nothing.
func (w *Writer) Exporter() sdkmetric.Exporter { return exporter{w} }

type exporter struct{ writer *Writer }

func (exporter) Temporality(k sdkmetric.InstrumentKind) metricdata.Temporality {
	return sdkmetric.DefaultTemporalitySelector(k)
}

// Aggregation spares the SDK the largest of the metrics that the store makes of the records.
func (exporter) Aggregation(k sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	if k == sdkmetric.InstrumentKindHistogram || k == sdkmetric.InstrumentKindObservableCounter {
		return sdkmetric.AggregationDrop{}
	}
	return sdkmetric.DefaultAggregationSelector(k)
}

func (exporter) ForceFlush(context.Context) error { return nil }

func (exporter) Shutdown(context.Context) error { return nil }

// Export puts the metrics in the form that Prometheus's translator takes, so that they are named as a sender's are.
func (e exporter) Export(ctx context.Context, from *metricdata.ResourceMetrics) error {
	md := pmetric.NewMetrics()
	resource := md.ResourceMetrics().AppendEmpty()
	copyAttributes(resource.Resource().Attributes(), from.Resource.Iter())
	for _, scope := range from.ScopeMetrics {
		metrics := resource.ScopeMetrics().AppendEmpty().Metrics()
		for _, m := range scope.Metrics {
			if catalog.MadeOfRecords(m.Name) {
				continue
			}
			to := metrics.AppendEmpty()
			to.SetName(m.Name)
			to.SetUnit(m.Unit)
			if !copyData[int64](to, m.Data) && !copyData[float64](to, m.Data) {
				return fmt.Errorf("%s: a %T is not stored", m.Name, m.Data)
			}
		}
	}
	got, err := e.writer.write(ctx, fromSelf, md)
	if err == nil && got.why != nil {
		return fmt.Errorf("%d samples were not stored: %w", got.rejected, got.why)
	}
	return err
}

// copyData does nothing, and says so, unless the values are of type N.
func copyData[N int64 | float64](to pmetric.Metric, data metricdata.Aggregation) bool {
	switch data := data.(type) {
	case metricdata.Gauge[N]:
		copyNumbers(to.SetEmptyGauge().DataPoints(), data.DataPoints)
	case metricdata.Sum[N]:
		sum := to.SetEmptySum()
		sum.SetIsMonotonic(data.IsMonotonic)
		sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		copyNumbers(sum.DataPoints(), data.DataPoints)
	default:
		return false
	}
	return true
}

func copyNumbers[N int64 | float64](to pmetric.NumberDataPointSlice, points []metricdata.DataPoint[N]) {
	to.EnsureCapacity(len(points))
	for _, from := range points {
		p := to.AppendEmpty()
		copyAttributes(p.Attributes(), from.Attributes.Iter())
		p.SetStartTimestamp(startOf(from.StartTime))
		p.SetTimestamp(pcommon.NewTimestampFromTime(from.Time))
		p.SetDoubleValue(float64(from.Value))
	}
}

func startOf(t time.Time) pcommon.Timestamp {
	if t.IsZero() {
		return 0
	}
	return pcommon.NewTimestampFromTime(t)
}

func copyAttributes(to pcommon.Map, from attribute.Iterator) {
	to.EnsureCapacity(from.Len())
	for from.Next() {
		to.PutStr(string(from.Attribute().Key), from.Attribute().Value.String())
	}
}
