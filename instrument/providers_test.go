package instrument_test

import (
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
	"weak"

	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/metrictest"
)

func TestAProviderThatIsNoLongerUsedIsFreed(t *testing.T) {
	freed := func() weak.Pointer[sdkmetric.MeterProvider] {
		provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
		ask(t.Context(), t, &http.Client{Transport: instrument.NewTransport(respond(200, text(answer)), instrument.WithMeterProvider(provider))})
		if err := provider.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		return weak.Make(provider)
	}()
	for deadline := time.Now().Add(10 * time.Second); freed.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the provider is still held")
		}
		runtime.GC()
	}
}

func TestCountsOutliveTheirTransports(t *testing.T) {
	meters := metrictest.New(t)
	for range 3 {
		ask(t.Context(), t, &http.Client{Transport: instrument.NewTransport(respond(200, text(answer)), instrument.WithMeterProvider(meters))})
		runtime.GC()
	}
	meters.Want(`claude_requests_total 3`, `claude_tokens_total{type="output"} 12`, `stopscope_build_info 1`)
}

// The global provider can be set for the first time only once, so this runs in a process of its own.
func TestCallsBeforeTheGlobalProviderIsSetLeaveNoTrace(t *testing.T) {
	if os.Getenv("ALONE") == "" {
		alone := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		alone.Env = append(os.Environ(), "ALONE=1")
		if out, err := alone.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	clients := []*http.Client{
		{Transport: instrument.NewTransport(respond(200, text(answer)))},
		{Transport: instrument.NewTransport(respond(200, text(answer)), instrument.WithMeterProvider(otel.GetMeterProvider()))},
	}
	for _, client := range clients {
		ask(t.Context(), t, client)
	}
	meters := metrictest.New(t)
	otel.SetMeterProvider(meters)
	for _, client := range clients {
		ask(t.Context(), t, client)
	}
	meters.Want(`claude_requests_total 2`, `claude_tokens_total{type="output"} 8`, `stopscope_build_info 1`)
}
