package otlp

import (
	"testing"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

func TestExporterWaitsForItsReceiverOnlyAtFirst(t *testing.T) {
	r := &receiver{reject: 2}
	setEnv(t, "EXPORTER_OTLP_ENDPOINT="+r.listen(t, protocolHTTP))
	exporter, err := Exporter(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	empty := &metricdata.ResourceMetrics{Resource: resource.Empty()}
	if err := exporter.Export(t.Context(), empty); err != nil {
		t.Errorf("the first export gave up: %v", err)
	}
	r.mu.Lock()
	r.reject = 1
	r.mu.Unlock()
	if exporter.Export(t.Context(), empty) == nil {
		t.Error("a later export was repeated, which would hold up its caller during an outage")
	}
}
