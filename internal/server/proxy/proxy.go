// Package proxy is a streaming reverse proxy to the configured upstreams, on the observing transport.
package proxy

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// Config says what a proxy stands in front of, and how it counts.
type Config struct {
	// Upstream takes the calls that name no other. Observe.Provider applies to it alone.
	Upstream *url.URL
	// ResultsVia, if set, is the proxy's own address. It goes into each batch's results_url.
	ResultsVia *url.URL
	Observe    capture.Config
}

// A Proxy is an http.Handler. Its connections and budgets serve all upstreams, and outlast a reload.
type Proxy struct {
	config    Config
	log       zerolog.Logger
	transport *http.Transport
	sender    http.RoundTripper
	bodies    *bodyBudget

	unnamed *route
	table   atomic.Pointer[table]
}

// A table is what the configuration file says. A call keeps the one that it began with.
type table struct {
	routes map[string]*route
	keys   map[string]config.Key
}

// New returns a proxy that logs its own faults to logger.
func New(c Config, logger zerolog.Logger) *Proxy {
	c.Observe.Source = call.FromProxy
	if c.Observe.Group == nil {
		group := &capture.Group{}
		c.Observe.Group = func() *capture.Group { return group }
	}
	p := &Proxy{
		config: c, transport: newUpstreamTransport(), bodies: newBodyBudget(),
		// In an outage every call fails alike, and the metrics have the count.
		log: logger.Sample(&zerolog.BurstSampler{Burst: 5, Period: 10 * time.Second}),
	}
	p.sender = resender{p.transport, &copyStore{}}
	p.unnamed = p.newRoute(config.Upstream{URL: c.Upstream, Provider: c.Observe.Provider}, p.sender)
	p.table.Store(&table{})
	return p
}

// Prepare is a config.Subscriber.
func (p *Proxy) Prepare(file *config.File) (apply func(), err error) {
	next := &table{routes: map[string]*route{}, keys: file.Keys}
	account := sync.OnceValues(loadAWSAccount)
	for name, upstream := range file.Upstreams {
		sender := p.sender
		if upstream.Sign {
			if sender, err = newSigner(p.sender, p.bodies, upstream, account); err != nil {
				return nil, fmt.Errorf("upstream %q: %w", name, err)
			}
		}
		next.routes[name] = p.newRoute(upstream, sender)
	}
	return func() { p.table.Store(next) }, nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()["Content-Type"] = nil // If the upstream sends none, net/http must not guess one.
	if r.ProtoMajor == 1 {
		serveHTTP1(w, r, p.forward)
	} else {
		p.forward(w, r)
	}
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	table, base, route := p.table.Load(), cutBase(r.URL), p.unnamed
	var refused *refusal
	if named := table.routes[base.via]; named != nil {
		route, refused = named, named.admit(w, r)
	} else if base.hasVia {
		refused = table.unknown(base.via)
	}
	ctx := readCaller(r, base.job, table.keys)
	if refused != nil {
		p.log.Warn().Str("client", r.RemoteAddr).Msg(refused.message)
		ctx = context.WithValue(ctx, refusalKey{}, refused)
	}
	if p.config.ResultsVia != nil && describesBatches(r) {
		ctx = askToPointResults(ctx, r.Header, strings.TrimRight(p.config.ResultsVia.String(), "/")+base.path)
	}
	route.reverse.ServeHTTP(w, r.WithContext(ctx))
}

func (t *table) unknown(name string) *refusal {
	known := "Its configuration file (--config) names none."
	if len(t.routes) > 0 {
		known = fmt.Sprintf("It has: %.500s.", strings.Join(slices.Sorted(maps.Keys(t.routes)), ", "))
	}
	return &refusal{http.StatusNotFound, "not_found_error", fmt.Sprintf("Stopscope's proxy has no upstream named %.64q. %s", name, known)}
}

// Close frees the idle connections to the upstreams.
func (p *Proxy) Close() { p.transport.CloseIdleConnections() }
