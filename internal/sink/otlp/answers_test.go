package otlp

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sink/queue"
)

func TestCallCountersAreLeftOutWhileTheReceiverSaysSo(t *testing.T) {
	r := &receiver{}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", r.listen(t, protocolHTTP))
	reader, err := Reader(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
	requests, _ := provider.Meter(catalog.Scope).Int64Counter(catalog.Requests.Name)
	for _, warning := range []string{catalog.CountersNotNeeded, catalog.CountersNotNeeded, "", ""} {
		r.mu.Lock()
		r.warning = warning
		r.mu.Unlock()
		requests.Add(t.Context(), 1)
		_ = provider.ForceFlush(t.Context())
	}
	_ = provider.Shutdown(t.Context())
	if got := r.values[catalog.Requests.Name]; !slices.Equal(got, []int64{0, 1, 4, 4}) || len(r.values[catalog.ExportFailures.Name]) < 5 {
		t.Errorf("the receiver got %v", r.values)
	}
}

func TestABusyReceiverIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	busy, _ := status.New(codes.ResourceExhausted, "busy").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(40 * time.Second)})
	overHTTP := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "40")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer overHTTP.Close()
	for protocol, url := range map[string]string{protocolHTTP: overHTTP.URL, protocolGRPC: (&logsReceiver{first: firstAnswer{grpcStatus: busy}}).listen(t, protocolGRPC)} {
		t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
		t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
		res, _ := Resource(t.Context(), "app")
		records, err := NewRecords(t.Context(), RecordsConfig{Resource: res})
		if err != nil {
			t.Fatal(err)
		}
		err = records.send(t.Context(), call.Batch{Calls: []*call.Record{{ID: "a", Time: time.Now()}}})
		if throttle, _ := errors.AsType[queue.Throttle](err); throttle.Delay != 40*time.Second || !throttle.Outage {
			t.Errorf("%s: the delay is %v, after %v", protocol, throttle.Delay, err)
		}
		_ = records.Shutdown(t.Context())
	}
}
