package instrument

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/sink/events"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// An Option configures a [Transport].
type Option struct{ apply func(*settings) }

type settings struct {
	capture.Config
	meterProvider metric.MeterProvider
	events        events.Sink
}

// WithMeterProvider records to provider instead of the global MeterProvider.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return Option{func(c *settings) { c.meterProvider = provider }}
}

// WithLogger logs each [Event] to logger. Without it, events go to the logger
// in the request's context, if there is one: see [zerolog.Ctx].
func WithLogger(logger zerolog.Logger) Option {
	return Option{func(c *settings) { c.events.Logger = &logger }}
}

// WithSlog logs each [Event] to logger, with the fields that [WithLogger] gives.
func WithSlog(logger *slog.Logger) Option {
	return Option{func(c *settings) { c.events.Slog = logger }}
}

// WithEventHandler calls handle for each [Event], with the request's context, which may
// be done by then. It runs on any goroutine, often inside the caller's Read, so it must
// be quick and safe for concurrent use. A panic in it is recovered and counted.
func WithEventHandler(handle func(context.Context, Event)) Option {
	return Option{func(c *settings) { c.events.Handler = handle }}
}

// WithProvider sets the provider label, for a gateway whose URL hides who serves the call.
// The usual values are anthropic, aws.bedrock, gcp.vertex_ai and azure.ai.inference.
func WithProvider(name string) Option {
	return Option{func(c *settings) { c.Provider = name }}
}

// WithBilledCategories says that a refusal in these categories is charged even if it
// comes before any output. Other categories keep their rule. A null category is "none".
func WithBilledCategories(categories ...string) Option {
	return Option{func(c *settings) { c.Billing = c.Billing.With(call.Billed, categories...) }}
}

// WithFreeCategories is the opposite of [WithBilledCategories].
func WithFreeCategories(categories ...string) Option {
	return Option{func(c *settings) { c.Billing = c.Billing.With(call.Free, categories...) }}
}

// WithLabels declares up to 8 labels of your own, such as team, which take their values
// from [ContextWithLabel]. A name is lower-case letters, digits and underscores.
// One that is malformed or taken is left out and reported to [otel.Handle].
func WithLabels(names ...string) Option {
	return Option{func(c *settings) {
		for _, name := range names {
			if slices.Contains(c.Labels, name) {
				continue
			}
			if err := catalog.CheckUserLabels(append(c.Labels, name)); err != nil {
				otel.Handle(fmt.Errorf("stopscope: %w", err))
				continue
			}
			c.Labels = append(c.Labels, name)
		}
	}}
}

// Prices is a price table for [WithPrices].
type Prices struct{ file *pricing.Live }

// LoadPrices reads a YAML or JSON file that overrides or extends the built-in list prices.
// Its error names the line and the field at fault.
func LoadPrices(path string) (Prices, error) {
	file, err := pricing.Open(path)
	return Prices{file}, err
}

// WithPrices estimates cost from prices. The zero Prices is the built-in table.
func WithPrices(prices Prices) Option {
	return Option{func(c *settings) { c.Prices = prices.file }}
}
