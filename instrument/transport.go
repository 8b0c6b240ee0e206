// Package instrument counts what happens to Claude API calls, as OpenTelemetry
// metrics. Errors, which say that a request failed, and stop reasons, which say
// why a model stopped, are counted apart.
//
//	client := &http.Client{Transport: instrument.NewTransport(nil)}
//
// It counts the Messages, Message Batches and token-counting calls of the Claude
// API, Amazon Bedrock, Vertex AI and Microsoft Foundry. Bedrock's Converse API
// and all other traffic pass through uncounted.
//
// Prompts, completions and keys are never kept, logged or put in a label.
// Package instrument/otlp sets up export.
package instrument

import (
	"net/http"

	"github.com/stopscope/stopscope/internal/capture"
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
	var config capture.Config
	for _, option := range options {
		if option.apply != nil {
			option.apply(&config)
		}
	}
	return &Transport{capture.New(base, config)}
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	return t.observer.RoundTrip(req)
}

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to the base transport.
func (t *Transport) CloseIdleConnections() { t.observer.CloseIdleConnections() }
