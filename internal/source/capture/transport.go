// Package capture is the transport behind the library, the proxy and the demo.
// It watches each Claude call go by, and hands its record to the sinks exactly once.
package capture

import (
	"cmp"
	"net/http"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

// Config sets up a Transport. It needs only its Monitor.
type Config struct {
	// Monitor returns the first sink of a job's calls.
	Monitor func(job string) call.Monitor
	// Sinks get each record after the monitor, in order.
	Sinks []call.Sink
	// Identify reports whether any sink wants a record's id and all of its Caller, which takes reading each request to its end.
	Identify func() bool
	// Group returns what this transport shares with the others that count in the same place.
	Group func() *Group

	// Source is call.FromLibrary unless it is set.
	Source string
	// Job and Version are for the calls whose context names no job.
	Job, Version string
	// Provider overrides what the URL suggests.
	Provider string
	// Labels names those that the metrics carry. The limit on a record's labels never leaves one of them out.
	Labels []string
	// Secret keys the hashes of the messages of calls that have no secret of their own.
	Secret string
	assess.Rules
	// Now times calls.
	Now func() time.Time
}

// Always is an Identify for a transport that always has such a sink.
func Always() bool { return true }

// A Group lets several transports count once what more than one of them sees. The zero value is ready.
type Group struct {
	batches       batchMemory
	creators      batchCreators
	refusals      openRefusals
	refusalTokens refusalTokens
}

// A Transport observes the Claude calls that pass through it.
type Transport struct {
	base   http.RoundTripper
	config Config
}

// New wraps base, or http.DefaultTransport if that is nil.
func New(base http.RoundTripper, config Config) *Transport {
	if base == nil {
		// Looked up now, as this transport may itself become the default.
		base = http.DefaultTransport
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Group == nil {
		own := &Group{}
		config.Group = func() *Group { return own }
	}
	config.Source = cmp.Or(config.Source, call.FromLibrary)
	return &Transport{base: base, config: config}
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL == nil {
		return t.base.RoundTrip(req)
	}
	route := wire.RouteOf(req.Method, req.URL)
	if route.Operation == "" || route.LacksVersion && !t.isProxy() {
		return t.passUnread(req, route)
	}
	route.Provider = cmp.Or(t.config.Provider, route.Provider)

	markCounted(req.Context())
	a := newAttempt(t, req, route)
	returned := false
	defer func() {
		if !returned { // The base transport panicked.
			a.drop()
		}
	}()
	sent := a.outgoing(req)
	resp, err := t.base.RoundTrip(sent)
	returned = true
	if resp != nil && resp.Request == sent {
		resp.Request = req
	}
	return a.incoming(resp, err), err
}

// CloseIdleConnections passes the call on to the base transport.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}
