package otlp

import (
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// A shape gives common access to the SDK's aggregations, which share no interface.
type shape[P any] struct {
	// cumulative is set for series that start at 0 and only grow.
	cumulative bool
	points     []P
	identify   func(P) (attribute.Set, time.Time)
	// zero returns an empty point of the same series. It has no exemplars: they belong to the real point.
	zero func(P, time.Time) P
	with func([]P) metricdata.Aggregation
}

func sumShape[N int64 | float64](data metricdata.Sum[N]) shape[metricdata.DataPoint[N]] {
	type point = metricdata.DataPoint[N]
	return shape[point]{
		cumulative: data.IsMonotonic && data.Temporality == metricdata.CumulativeTemporality,
		points:     data.DataPoints,
		identify:   func(p point) (attribute.Set, time.Time) { return p.Attributes, p.Time },
		zero: func(p point, at time.Time) point {
			return point{Attributes: p.Attributes, StartTime: earlier(p.StartTime, at), Time: at}
		},
		with: func(points []point) metricdata.Aggregation {
			return metricdata.Sum[N]{DataPoints: points, Temporality: data.Temporality, IsMonotonic: data.IsMonotonic}
		},
	}
}

func histogramShape[N int64 | float64](data metricdata.Histogram[N]) shape[metricdata.HistogramDataPoint[N]] {
	type point = metricdata.HistogramDataPoint[N]
	return shape[point]{
		cumulative: data.Temporality == metricdata.CumulativeTemporality,
		points:     data.DataPoints,
		identify:   func(p point) (attribute.Set, time.Time) { return p.Attributes, p.Time },
		zero: func(p point, at time.Time) point {
			return point{
				Attributes: p.Attributes, StartTime: earlier(p.StartTime, at), Time: at,
				Bounds: p.Bounds, BucketCounts: make([]uint64, len(p.BucketCounts)),
			}
		},
		with: func(points []point) metricdata.Aggregation {
			return metricdata.Histogram[N]{DataPoints: points, Temporality: data.Temporality}
		},
	}
}

func exponentialShape[N int64 | float64](data metricdata.ExponentialHistogram[N]) shape[metricdata.ExponentialHistogramDataPoint[N]] {
	type point = metricdata.ExponentialHistogramDataPoint[N]
	return shape[point]{
		cumulative: data.Temporality == metricdata.CumulativeTemporality,
		points:     data.DataPoints,
		identify:   func(p point) (attribute.Set, time.Time) { return p.Attributes, p.Time },
		zero: func(p point, at time.Time) point {
			return point{
				Attributes: p.Attributes, StartTime: earlier(p.StartTime, at), Time: at,
				Scale: p.Scale, ZeroThreshold: p.ZeroThreshold,
			}
		},
		with: func(points []point) metricdata.Aggregation {
			return metricdata.ExponentialHistogram[N]{DataPoints: points, Temporality: data.Temporality}
		},
	}
}
