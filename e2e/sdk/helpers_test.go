// Package sdk_test holds the library, the wire readers and the simulator against the official Go SDKs.
// It needs no server, so it has no build tag. It is here so that the product's module need not require those SDKs.
package sdk_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/metrictest"
)

const (
	refusal    = `{"type":"message","model":"claude-opus-5","content":[],"stop_reason":"refusal","stop_details":{"category":"cyber"},"usage":{"input_tokens":3,"output_tokens":0}}`
	spendLimit = `{"type":"error","error":{"type":"rate_limit_error","message":"No.","details":{"error_code":"enforced_spend_limit_reached"}}}`

	streamStart = `event: message_start
data: {"type":"message_start","message":{"type":"message","model":"claude-opus-5","content":[],"usage":{"input_tokens":3,"output_tokens":1}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

`
	streamEnd = `event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":4}}

event: message_stop
data: {"type":"message_stop"}

`
)

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func observed(t *testing.T, base http.RoundTripper) (*http.Client, *metrictest.Meters) {
	meters := metrictest.New(t)
	return &http.Client{Transport: instrument.NewTransport(base, instrument.WithMeterProvider(meters))}, meters
}

func flush(w http.ResponseWriter, body string) {
	_, _ = io.WriteString(w, body)
	_ = http.NewResponseController(w).Flush()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
