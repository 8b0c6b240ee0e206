//go:build e2e

package stack

import (
	"os"
	"path/filepath"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// A user's own Prometheus has no out-of-order window, and rejects a whole export for one late sample.
func TestZerosSuitAPrometheusWithDefaultSettings(t *testing.T) {
	dir, address := t.TempDir(), rig.FreeAddress(t)
	config, url := filepath.Join(dir, "empty.yml"), "http://"+address
	rig.Check(t, os.WriteFile(config, nil, 0o600))
	rig.StartServer(t, url+"/-/ready", nil, "prometheus",
		"--config.file="+config, "--storage.tsdb.path="+dir, "--web.listen-address="+address, "--web.enable-otlp-receiver")

	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", url+"/api/v1/otlp/v1/metrics")
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL", "http/protobuf")
	t.Setenv("OTEL_SERVICE_NAME", "direct")
	res, err := otlp.Resource(t.Context(), "")
	rig.Check(t, err)
	reader, err := otlp.Reader(t.Context())
	rig.Check(t, err)
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithResource(res), sdkmetric.WithReader(reader))
	counter, err := provider.Meter(catalog.Scope).Int64Counter(catalog.Errors.Name)
	rig.Check(t, err)

	// These exports are far less than a second apart, and each has a new series.
	for i := range 20 {
		counter.Add(t.Context(), 1, metric.WithAttributes(attribute.Int("status", 500+i)))
		rig.Check(t, provider.ForceFlush(t.Context()))
	}
	rig.Check(t, provider.Shutdown(t.Context()))
	wantNothing(t, url, "absent(sum"+growth(catalog.Errors.Prom(), "direct")+" == 20)")
}
