package ingest

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/server/limits"
)

// Exporter returns the way in for this process's own metrics, which the limits on OTLP
// senders do not hold back. It opens no connection, and OTEL_* variables do not change it.
func (w *Writer) Exporter(ctx context.Context) (sdkmetric.Exporter, error) {
	return otlpmetrichttp.New(ctx,
		otlpmetrichttp.WithHTTPClient(&http.Client{Transport: ownTransport{w}}),
		// With http, a certificate in the environment would make New fail.
		otlpmetrichttp.WithEndpointURL("https://store.invalid/v1/metrics"),
		otlpmetrichttp.WithHeaders(map[string]string{}),
		otlpmetrichttp.WithCompression(otlpmetrichttp.NoCompression),
		otlpmetrichttp.WithTimeout(limits.WriteTimeout),
		otlpmetrichttp.WithTemporalitySelector(sdkmetric.DefaultTemporalitySelector),
		otlpmetrichttp.WithAggregationSelector(sdkmetric.DefaultAggregationSelector),
		// Counters are cumulative, so the next export makes up for one that failed.
		otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{Enabled: false}),
	)
}

// ownTransport hands a request straight to the writer.
type ownTransport struct{ writer *Writer }

func (t ownTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	req := pmetricotlp.NewExportRequest()
	if err := req.UnmarshalProto(body); err != nil {
		return nil, err
	}
	got, err := t.writer.write(r.Context(), fromSelf, req.Metrics())
	if err != nil {
		return nil, err
	}
	if got.why != nil {
		return nil, fmt.Errorf("%d samples were not stored: %w", got.rejected, got.why)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: r}, nil
}
