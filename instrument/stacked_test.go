package instrument_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/metrictest"
)

func TestMiddlewareBetweenTwoTransports(t *testing.T) {
	// rebuilt is a request as middleware that buffers the body sends it on.
	rebuilt := func(r *http.Request) *http.Request {
		return post(r.Context(), messagesURL, string(must(io.ReadAll(r.Body))))
	}
	onTheSide := func(inner http.RoundTripper, r *http.Request) {
		exchange(t, &http.Client{Transport: inner}, post(r.Context(), messagesURL, question))
	}
	for name, c := range map[string]struct {
		innerStatus int
		middleware  func(inner http.RoundTripper, r *http.Request) (*http.Response, error)
		want        []string
	}{
		"a side call": {200, func(inner http.RoundTripper, r *http.Request) (*http.Response, error) {
			onTheSide(inner, r)
			return respond(200, text(refusal), "Request-Id", "req_2")(r)
		}, []string{`claude_requests_total 2`, `claude_refusals_total 1`}},
		"a side call, and no response": {200, func(inner http.RoundTripper, r *http.Request) (*http.Response, error) {
			onTheSide(inner, r)
			return nil, errors.New("reset")
		}, []string{`claude_requests_total 2`, `claude_errors_total{type="connection_error"} 1`}},
		"a side call, and the call itself": {200, func(inner http.RoundTripper, r *http.Request) (*http.Response, error) {
			onTheSide(inner, r)
			return inner.RoundTrip(rebuilt(r))
		}, []string{`claude_requests_total 2`}},
		"a response that is made anew": {200, func(inner http.RoundTripper, r *http.Request) (*http.Response, error) {
			resp := must(inner.RoundTrip(rebuilt(r)))
			return &http.Response{StatusCode: 200, Header: resp.Header.Clone(), Body: resp.Body}, nil
		}, []string{oneRequest}},
		"a retry loop that gives up": {529, func(inner http.RoundTripper, r *http.Request) (*http.Response, error) {
			_ = must(inner.RoundTrip(rebuilt(r))).Body.Close()
			return nil, errors.New("giving up")
		}, []string{oneRequest, `claude_errors_total{status="529"} 1`}},
	} {
		t.Run(name, func(t *testing.T) {
			meters := metrictest.New(t)
			inner := instrument.NewTransport(roundTripFunc(func(r *http.Request) (*http.Response, error) {
				meters.Want(`claude_requests_active 1`)
				return respond(c.innerStatus, text(answer), "Request-Id", "req_1")(r)
			}), instrument.WithMeterProvider(meters))
			outer := instrument.NewTransport(roundTripFunc(func(r *http.Request) (*http.Response, error) { return c.middleware(inner, r) }),
				instrument.WithMeterProvider(meters))
			if resp, err := outer.RoundTrip(post(t.Context(), messagesURL, question)); err == nil {
				must(io.ReadAll(resp.Body))
			}
			meters.Want(append(c.want, noneActive)...)
		})
	}
}
