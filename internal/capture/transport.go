// Package capture is the transport behind the library, the proxy and the demo.
// It watches each Claude call go by and has it recorded exactly once.
package capture

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/wire"
)

// An Event is one decline or spend-limit error.
type Event = metrics.Event

// Config sets up a Transport. Every field may be left out.
type Config struct {
	MeterProvider metric.MeterProvider
	// Logger gets the events. By default it is the logger in the request's context.
	Logger  *zerolog.Logger
	OnEvent func(context.Context, Event)
	// Provider overrides what the URL suggests.
	Provider string
	// Labels must have passed catalog.CheckUserLabels.
	Labels  []string
	Billing outcome.Billing
	Prices  *pricing.Table
	// Now times calls and stamps events.
	Now func() time.Time
}

// A Transport observes the Claude calls that pass through it.
type Transport struct {
	base   http.RoundTripper
	config Config
	*shared
	// latest is set if the global MeterProvider is used.
	latest atomic.Pointer[Transport]
}

// New wraps base, or http.DefaultTransport if that is nil.
func New(base http.RoundTripper, config Config) *Transport {
	t := &Transport{base: base, config: config}
	if base == nil {
		// Looked up now, as this transport may itself become the default.
		t.base = http.DefaultTransport
	}
	if config.MeterProvider == nil {
		t.config.MeterProvider = otel.GetMeterProvider()
		t.latest.Store(t)
	}
	if config.Prices == nil {
		t.config.Prices = pricing.Default()
	}
	if config.Now == nil {
		t.config.Now = time.Now
	}
	t.shared = sharedBy(t.config.MeterProvider)
	return t
}

// current follows the global MeterProvider, so that the transports made before and after it was set share their state.
func (t *Transport) current() *Transport {
	latest := t.latest.Load()
	if latest == nil {
		return t
	}
	if config, global := t.config, otel.GetMeterProvider(); reflect.ValueOf(global).Comparable() && global != latest.config.MeterProvider {
		config.MeterProvider = global
		latest = New(t.base, config)
		t.latest.Store(latest)
	}
	return latest
}

// shared is what the transports of one MeterProvider have in common.
type shared struct {
	recorder *metrics.Recorder
	batches  batchMemory
}

var byProvider sync.Map // metric.MeterProvider → func() *shared

func sharedBy(provider metric.MeterProvider) *shared {
	create := func() *shared { return &shared{recorder: metrics.New(provider)} }
	if !reflect.ValueOf(provider).Comparable() {
		return create()
	}
	get, _ := byProvider.LoadOrStore(provider, sync.OnceValue(create))
	return get.(func() *shared)()
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		return t.base.RoundTrip(req)
	}
	route := wire.RouteOf(req.Method, req.URL)
	if route.Operation == "" {
		return t.base.RoundTrip(req)
	}
	route.Provider = cmp.Or(t.config.Provider, route.Provider)

	c := newCall(t.current().takeOver(req.Context(), route.Operation), req, route)
	returned := false
	defer func() {
		if !returned { // The base transport panicked.
			c.drop()
		}
	}()
	sent := c.outgoing(req)
	resp, err := t.base.RoundTrip(sent)
	returned = true
	if resp != nil && resp.Request == sent {
		resp.Request = req
	}
	return c.incoming(resp, err), err
}

// takeOver returns the transport whose settings apply. Where transports are
// stacked, the innermost counts, as it alone sees every attempt, with the outermost's settings.
// A call of another kind, such as a token count, is one that something between them made for itself.
func (t *Transport) takeOver(ctx context.Context, operation string) *Transport {
	for outer := callOf(ctx); outer != nil; outer = callOf(outer.Context) {
		if o := outer.transport; o.shared == t.shared && outer.route.Operation == operation {
			outer.drop()
			return o
		}
	}
	return t
}

// CloseIdleConnections passes the call on to the base transport.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}
