package otlp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	collector "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/stopscope/stopscope/internal/catalog"
)

// receiver is an OTLP server that rejects its first few requests.
type receiver struct {
	collector.UnimplementedMetricsServiceServer
	mu     sync.Mutex
	reject int
	// warning makes each answer a partial success.
	warning string
	values  map[string][]int64
}

func (r *receiver) Export(_ context.Context, req *collector.ExportMetricsServiceRequest) (*collector.ExportMetricsServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reject > 0 {
		r.reject--
		return nil, errors.New("not now")
	}
	for _, scope := range req.ResourceMetrics[0].ScopeMetrics {
		for _, m := range scope.Metrics {
			for _, point := range m.GetSum().DataPoints {
				r.values[m.Name] = append(r.values[m.Name], point.GetAsInt())
			}
		}
	}
	return &collector.ExportMetricsServiceResponse{PartialSuccess: &collector.ExportMetricsPartialSuccess{ErrorMessage: r.warning}}, nil
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var export collector.ExportMetricsServiceRequest
	body, err := io.ReadAll(req.Body)
	if err != nil || req.URL.Path != "/v1/metrics" || proto.Unmarshal(body, &export) != nil {
		w.WriteHeader(http.StatusBadRequest)
	} else if answer, err := r.Export(req.Context(), &export); err != nil {
		w.WriteHeader(http.StatusInternalServerError)
	} else {
		encoded, _ := proto.Marshal(answer)
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write(encoded)
	}
}

func (r *receiver) listen(t *testing.T, protocol string) (url string) {
	r.values = map[string][]int64{}
	if protocol == protocolHTTP {
		server := httptest.NewServer(r)
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collector.RegisterMetricsServiceServer(server, r)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

func (r *receiver) want(t *testing.T, m *catalog.Metric, values ...int64) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.values[m.Name]; !slices.Equal(got, values) {
		t.Errorf("%s arrived as %v, want %v", m.Name, got, values)
	}
}

// afterOneError returns a provider that has counted one error and exports only when told to.
func afterOneError(t *testing.T, protocol, url string) *sdkmetric.MeterProvider {
	t.Helper()
	setEnv(t, "EXPORTER_OTLP_PROTOCOL="+protocol, "EXPORTER_OTLP_ENDPOINT="+url, "METRIC_EXPORT_INTERVAL=3600000")
	reader, err := Reader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	counter, err := provider.Meter(catalog.Scope).Int64Counter(catalog.Errors.Name)
	if err != nil {
		t.Fatal(err)
	}
	counter.Add(t.Context(), 1)
	return provider
}

func TestShutdownFlushesWithACancelledContextAndTriesAgain(t *testing.T) {
	for _, protocol := range []string{protocolHTTP, protocolGRPC} {
		t.Run(protocol, func(t *testing.T) {
			r := &receiver{reject: 1}
			provider := afterOneError(t, protocol, r.listen(t, protocol))
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			if err := provider.Shutdown(ctx); err != nil {
				t.Fatal(err)
			}
			r.want(t, catalog.Errors, 0, 1)
		})
	}
}

func TestFailedExportIsCountedAndMadeUpFor(t *testing.T) {
	r := &receiver{reject: 1}
	provider := afterOneError(t, protocolHTTP, r.listen(t, protocolHTTP))
	if err := provider.ForceFlush(t.Context()); err == nil {
		t.Error("the rejected export returned no error")
	}
	if err := provider.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.want(t, catalog.Errors, 0, 1)
	r.want(t, catalog.ExportFailures, 0, 1)
}

func TestShutdownGivesUpOnASilentReceiver(t *testing.T) {
	for name, patience := range map[string]time.Duration{"at its own bound": time.Hour, "at the caller's deadline": 50 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			release := make(chan struct{})
			server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
			defer server.Close()
			defer close(release)
			provider := afterOneError(t, protocolHTTP, server.URL)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			if err := provider.Shutdown(ctx); err == nil || !strings.Contains(err.Error(), "last OTLP export was lost") {
				t.Errorf("error = %v, want one that says what was lost", err)
			}
		})
	}
}

func TestPartialSuccessIsNeitherRepeatedNorAFailure(t *testing.T) {
	for _, protocol := range []string{protocolHTTP, protocolGRPC} {
		r := &receiver{warning: "one of your other metrics was dropped"}
		provider := afterOneError(t, protocol, r.listen(t, protocol))
		if err := errors.Join(provider.ForceFlush(t.Context()), provider.Shutdown(t.Context())); err != nil {
			t.Fatal(err)
		}
		r.want(t, catalog.Errors, 0, 1, 1)
		r.want(t, catalog.ExportFailures, 0, 0, 0)
	}
}
