// Package instrument counts what happens to Claude API calls, as OpenTelemetry
// metrics. Errors, which say that a request failed, and stop reasons, which say
// why a model stopped, are counted apart.
//
//	client := &http.Client{Transport: instrument.NewTransport(nil)}
//
// It counts the Messages, Message Batches and token-counting calls of the Claude
// API, Amazon Bedrock, Vertex AI and Microsoft Foundry. It also reads Bedrock's Converse
// API, and chat completions with a Claude model. All other traffic passes through uncounted.
//
// Prompts, completions and keys are never kept, logged or put in a label.
// Package instrument/otlp sets up export.
package instrument

import (
	"context"
	"net/http"
	"os"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// A Transport is an [http.RoundTripper] that records each Claude call once.
//
// The caller gets the same bytes, headers and errors as from the base transport,
// and nothing that the Transport reads can fail a call. Transports that use one
// MeterProvider share their state, so they are cheap to create, and a call that
// passes through two of them counts once.
type Transport struct{ observer *capture.Transport }

// NewTransport wraps base. A nil base means [http.DefaultTransport].
func NewTransport(base http.RoundTripper, options ...Option) *Transport {
	var s settings
	for _, option := range options {
		if option.apply != nil {
			option.apply(&s)
		}
	}
	m := newMeters(s.meterProvider, s.Labels)
	s.Monitor = func(string) call.Monitor { return m.current().monitor }
	s.Group = func() *capture.Group { return m.current().group }
	s.events.Labels = s.Labels
	s.Sinks = []call.Sink{call.SinkFunc(recordIfAsked), &s.events}
	s.Identify = func() bool { return call.ProcessSink() != nil }
	s.Secret = os.Getenv("STOPSCOPE_CALLS_USER_SECRET")
	return &Transport{capture.New(base, s.Config)}
}

// recordIfAsked leaves out a call that began before records were asked for, and so has no id.
func recordIfAsked(ctx context.Context, r *call.Record) {
	if sink := call.ProcessSink(); sink != nil && r.ID != "" {
		sink.Record(ctx, r)
	}
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.observer.RoundTrip(req)
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to the base transport.
func (t *Transport) CloseIdleConnections() { t.observer.CloseIdleConnections() }
