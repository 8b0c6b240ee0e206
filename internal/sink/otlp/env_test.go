package otlp

import (
	"os"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
)

// setEnv replaces the OTEL_* variables with the given NAME=value pairs, less that prefix.
func setEnv(t *testing.T, pairs ...string) {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func TestReaderFromEnvironment(t *testing.T) {
	const (
		address = "EXPORTER_OTLP_ENDPOINT="
		good    = address + "http://127.0.0.1:1"
		useGRPC = "EXPORTER_OTLP_PROTOCOL=grpc"
		needURL = "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL"
	)
	tests := []struct {
		env     []string
		on      bool
		problem string
	}{
		{env: nil},
		{env: []string{address + " "}},
		{env: []string{"EXPORTER_OTLP_PROTOCOL=smoke"}},
		{env: []string{good, "SDK_DISABLED=TRUE"}},
		{env: []string{good, "METRICS_EXPORTER=none"}},
		{env: []string{good, "METRICS_EXPORTER=prometheus"}},
		{env: []string{good}, on: true},
		{env: []string{good + "\r"}, on: true},
		{env: []string{good, "SDK_DISABLED=false", "METRICS_EXPORTER=console, otlp"}, on: true},
		{env: []string{"EXPORTER_OTLP_METRICS_ENDPOINT=https://127.0.0.1:1/m", address + "junk"}, on: true},
		{env: []string{good, "EXPORTER_OTLP_PROTOCOL=http/json", "EXPORTER_OTLP_METRICS_PROTOCOL=grpc"}, on: true},
		{env: []string{address + "localhost:1", useGRPC}, on: true},
		{env: []string{good, "EXPORTER_OTLP_PROTOCOL=http/json"}, problem: `OTEL_EXPORTER_OTLP_PROTOCOL is "http/json": use http/protobuf or grpc`},
		{env: []string{good, "METRIC_EXPORT_INTERVAL=10s"}, problem: "number of milliseconds"},
		{env: []string{good, "METRIC_EXPORT_INTERVAL=0"}, problem: "number of milliseconds"},
		{env: []string{address + "localhost:1"}, problem: needURL},
		{env: []string{address + "127.0.0.1:1", useGRPC}, problem: needURL},
		{env: []string{address + "grpc://127.0.0.1:1", useGRPC}, problem: needURL},
		{env: []string{address + "http://"}, problem: needURL},
		{env: []string{address + `"http://127.0.0.1:1"`}, problem: needURL},
		{env: []string{address + "http://me:secret@127.0.0.1:1"}, problem: "OTEL_EXPORTER_OTLP_HEADERS"},
		{env: []string{address + "http://me:secret@127.0.0.1:port"}, problem: needURL},
	}
	for _, tc := range tests {
		t.Run(strings.Join(tc.env, " "), func(t *testing.T) {
			setEnv(t, tc.env...)
			reader, err := Reader(t.Context())
			if reader != nil {
				// With no provider there is nothing to send.
				defer func() { _ = reader.Shutdown(t.Context()) }()
			}
			if (reader != nil) != tc.on {
				t.Errorf("reader = %v, want one: %t", reader, tc.on)
			}
			if (err != nil) != (tc.problem != "") {
				t.Fatalf("error = %v, want %q", err, tc.problem)
			}
			if err != nil && (!strings.Contains(err.Error(), tc.problem) || strings.Contains(err.Error(), "secret")) {
				t.Errorf("error = %v, want %q and no password", err, tc.problem)
			}
		})
	}
}

func TestInterval(t *testing.T) {
	for value, want := range map[string]time.Duration{"": 10 * time.Second, "soon": 10 * time.Second, " 250 ": 250 * time.Millisecond} {
		setEnv(t, "METRIC_EXPORT_INTERVAL="+value)
		if got := Interval(); got != want {
			t.Errorf("Interval() with %q = %v, want %v", value, got, want)
		}
	}
}

func TestResource(t *testing.T) {
	get := func(key attribute.Key) string {
		res, err := Resource(t.Context(), "fallback")
		if err != nil {
			t.Fatal(err)
		}
		value, _ := res.Set().Value(key)
		return value.AsString()
	}
	setEnv(t)
	if name := get("service.name"); name != "fallback" {
		t.Errorf("default name = %q", name)
	}
	if a, b := get("service.instance.id"), get("service.instance.id"); a == b {
		t.Errorf("two resources share the instance id %q", a)
	}

	setEnv(t, "SERVICE_NAME=shop", "RESOURCE_ATTRIBUTES=service.instance.id=pod-1")
	if name, id := get("service.name"), get("service.instance.id"); name != "shop" || id != "pod-1" {
		t.Errorf("name, id = %q, %q; want those of the environment", name, id)
	}

	setEnv(t, "RESOURCE_ATTRIBUTES=oops")
	if _, err := Resource(t.Context(), "fallback"); err == nil || !strings.Contains(err.Error(), "OTEL_RESOURCE_ATTRIBUTES") {
		t.Errorf("error = %v, want one that names the variable", err)
	}
}
