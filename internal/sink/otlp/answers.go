package otlp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/catalog"
)

// heeding acts on a receiver's partial success. The SDK calls that an error, but OTLP forbids sending it again.
type heeding struct {
	sdkmetric.Exporter
	countersNotNeeded atomic.Bool
}

func (h *heeding) Export(ctx context.Context, rm *metricdata.ResourceMetrics) error {
	if h.countersNotNeeded.Load() {
		rm = withoutCallCounters(rm)
	}
	err := h.Exporter.Export(ctx, rm)
	var typed interface{ ErrorType() string } // The SDK's own type is internal.
	if err != nil && (!errors.As(err, &typed) || typed.ErrorType() != "rejected") {
		return err
	}
	notNeeded := err != nil && strings.Contains(err.Error(), catalog.CountersNotNeeded)
	if h.countersNotNeeded.Store(notNeeded); err != nil && !notNeeded {
		otel.Handle(err)
	}
	return nil
}

// withoutCallCounters leaves rm as it is, since the SDK reuses it.
func withoutCallCounters(rm *metricdata.ResourceMetrics) *metricdata.ResourceMetrics {
	rest := &metricdata.ResourceMetrics{Resource: rm.Resource, ScopeMetrics: slices.Clone(rm.ScopeMetrics)}
	for i, scope := range rest.ScopeMetrics {
		if scope.Scope.Name == catalog.Scope {
			rest.ScopeMetrics[i].Metrics = slices.DeleteFunc(slices.Clone(scope.Metrics), func(m metricdata.Metrics) bool { return catalog.MadeOfRecords(m.Name) })
		}
	}
	return rest
}
