package main

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/docs"
	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/instrument/otlp"
	"github.com/stopscope/stopscope/internal/catalog"
)

// The released Go names. This compiles only while each keeps its type.
var (
	_ func(context.Context) context.Context                               = instrument.ContextWithFallback
	_ func(context.Context, string, string) context.Context               = instrument.ContextWithLabel
	_ func(...string) instrument.Option                                   = instrument.WithBilledCategories
	_ func(...string) instrument.Option                                   = instrument.WithFreeCategories
	_ func(...string) instrument.Option                                   = instrument.WithLabels
	_ func(func(context.Context, instrument.Event)) instrument.Option     = instrument.WithEventHandler
	_ func(zerolog.Logger) instrument.Option                              = instrument.WithLogger
	_ func(metric.MeterProvider) instrument.Option                        = instrument.WithMeterProvider
	_ func(instrument.Prices) instrument.Option                           = instrument.WithPrices
	_ func(string) instrument.Option                                      = instrument.WithProvider
	_ func(string) (instrument.Prices, error)                             = instrument.LoadPrices
	_ func(http.RoundTripper, ...instrument.Option) *instrument.Transport = instrument.NewTransport
	_ func(*instrument.Transport)                                         = (*instrument.Transport).CloseIdleConnections
	_ http.RoundTripper                                                   = &instrument.Transport{}

	_ = instrument.Event{
		Time: time.Time{}, Kind: "", Provider: "", Operation: "", Model: "", Workspace: "", Labels: map[string]string{}, RequestID: "", TraceID: "",
		Category: "", Phase: "", Billed: "", FallbackIteration: 0, Result: "", ErrorType: "", Cause: "", Status: 0,
	}

	_ func(context.Context) (sdkmetric.Reader, error)            = otlp.NewReader
	_ func(context.Context) (func(context.Context) error, error) = otlp.Setup
	_ func() alerts.Config                                       = alerts.DefaultConfig
	_ func(string) string                                        = docs.Page
	_ func(dashboards.Config) (map[string][]byte, error)         = dashboards.Generate

	_ = dashboards.Config{Selector: "", Labels: []string{}}
)

// testdata/released.names was written by the release that it names, so lines are added to it and never changed.
func TestReleasedNamesStay(t *testing.T) {
	released, err := os.ReadFile("testdata/released.names")
	if err != nil {
		t.Fatal(err)
	}
	current := promisedNames(t)
	for line := range strings.Lines(string(released)) {
		if name := strings.TrimSpace(line); !strings.HasPrefix(name, "#") && !slices.Contains(current, name) {
			t.Errorf("users rely on %q, which is gone", name)
		}
	}
}

// promisedNames lists each flag with its variable, each metric with its labels, and each alert.
func promisedNames(t *testing.T) (names []string) {
	for _, command := range newParser(&commandLine{}).Model.Leaves(true) {
		for _, f := range command.Flags {
			names = append(names, strings.Join(append([]string{command.FullPath(), "--" + f.Name}, f.Envs...), " "))
		}
	}
	for _, m := range catalog.Metrics {
		names = append(names, "metric "+m.Prom()+" "+m.Name)
		for _, l := range m.Labels {
			names = append(names, "label "+m.Prom()+" "+l.Prom())
		}
	}
	cfg := alerts.DefaultConfig()
	cfg.DownJobs = "api"
	rules, err := alerts.Rules(cfg)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`- alert: (\w+)`).FindAllSubmatch(rules, -1) {
		names = append(names, "alert "+string(match[1]))
	}
	return names
}
