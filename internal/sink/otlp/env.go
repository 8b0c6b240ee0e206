// Package otlp sends metrics and call records by OTLP as the standard OTEL_* variables direct,
// in such a way that the first event of every series can be seen.
package otlp

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stopscope/stopscope/internal/catalog"
)

// The SDK's default of a minute would use up half of the time in which the
// fastest alerts must fire.
const defaultInterval = 10 * time.Second

const (
	protocolHTTP = "http/protobuf"
	protocolGRPC = "grpc"
)

// Resource describes this process. Each call draws a new random instance id,
// since replicas that share one overwrite each other's counters.
// OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES override both the name and the id.
func Resource(ctx context.Context, defaultServiceName string) (*resource.Resource, error) {
	res, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName(defaultServiceName), NewInstance()),
		resource.WithTelemetrySDK(),
		resource.WithHost(),
		resource.WithFromEnv(),
	)
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES takes key=value pairs separated by commas: %w", err)
	}
	return res, nil
}

// NewInstance returns an instance id that no other process has, or will have.
func NewInstance() attribute.KeyValue {
	return semconv.ServiceInstanceID(catalog.RandomInstance + rand.Text())
}

// Interval is the time between exports. A bad OTEL_METRIC_EXPORT_INTERVAL,
// which [Reader] reports, gives the default.
func Interval() time.Duration {
	d, _ := interval()
	return d
}

func interval() (time.Duration, error) {
	name, value := firstSet("OTEL_METRIC_EXPORT_INTERVAL")
	if value == "" {
		return defaultInterval, nil
	}
	ms, err := strconv.ParseInt(value, 10, 32)
	if err != nil || ms <= 0 {
		return defaultInterval, fmt.Errorf("%s is %q: give a positive number of milliseconds, such as 10000", name, value)
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// firstSet returns the first of the variables that is not blank.
func firstSet(names ...string) (name, value string) {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

// A signal is named as in its variables.
type signal string

const (
	metricsSignal signal = "METRICS"
	logsSignal    signal = "LOGS"
)

func (s signal) endpoint() (name, value string) {
	return firstSet("OTEL_EXPORTER_OTLP_"+string(s)+"_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
}

// enabled needs an endpoint. Logs may name a person, so they must also be asked for.
func (s signal) enabled() bool {
	if _, disabled := firstSet("OTEL_SDK_DISABLED"); strings.EqualFold(disabled, "true") {
		return false
	}
	_, list := firstSet("OTEL_" + string(s) + "_EXPORTER")
	exporters := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
	if (len(exporters) > 0 || s == logsSignal) && !slices.Contains(exporters, "otlp") {
		return false
	}
	_, address := s.endpoint()
	return address != ""
}

func (s signal) protocol() (string, error) {
	name, value := firstSet("OTEL_EXPORTER_OTLP_"+string(s)+"_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
	switch strings.ToLower(value) {
	case "", protocolHTTP:
		return protocolHTTP, nil
	case protocolGRPC:
		return protocolGRPC, nil
	}
	return "", fmt.Errorf("%s is %q: use %s or %s", name, value, protocolHTTP, protocolGRPC)
}

// checkEndpoint refuses what the SDK would quietly replace with localhost or
// strip. Its messages leave the value out, as it may hold a password.
func (s signal) checkEndpoint(protocol string) error {
	name, value := s.endpoint()
	u, err := url.Parse(value)
	if err == nil && u.User != nil {
		return fmt.Errorf("%s holds a user name or password: put credentials in OTEL_EXPORTER_OTLP_HEADERS", name)
	}
	if err == nil {
		web := u.Scheme == "http" || u.Scheme == "https"
		// gRPC has target forms of its own: collector:4317, dns:///collector:4317, unix:///path.
		target := protocol == protocolGRPC && (u.Scheme == "dns" || u.Scheme == "unix" || u.Opaque != "")
		if web && u.Hostname() != "" || !web && target {
			return nil
		}
	}
	return fmt.Errorf("%s must be a URL with a scheme and a host, such as http://localhost:4318 (4317 for gRPC)", name)
}
