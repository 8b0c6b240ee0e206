package instrument_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

const chatURL = "http://api.invalid/v1/chat/completions"

func TestAChatCallCountsIfEitherSideNamesClaude(t *testing.T) {
	for _, c := range []struct{ asked, answered, inFlight, counted string }{
		{"anthropic/claude-opus-5", "", "1", "1"},
		{"team-default", "claude-opus-5", "0", "1"},
		{"gpt-5", "gpt-5", "0", "0"},
	} {
		client, meters := observed(t, respond(http.StatusOK, text(`{"model":"`+c.answered+`","choices":[{"finish_reason":"stop"}]}`)))
		resp := must(client.Post(chatURL, "application/json", strings.NewReader(`{"model":"`+c.asked+`"}`)))
		meters.Want("claude_requests_active " + c.inFlight)
		must(io.ReadAll(resp.Body))
		_ = resp.Body.Close()
		meters.Want("claude_requests_active 0", "claude_requests_total "+c.counted)
	}
}

func TestARequestThatCannotBeSentIsTheCallersMistake(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		for name, spoil := range map[string]func(*http.Request){
			"a key with a line break": func(r *http.Request) { r.Header.Set("X-Api-Key", "key\n") },
			"a header's name":         func(r *http.Request) { r.Header["X Team"] = []string{"a"} },
			"a trailer":               func(r *http.Request) { r.Trailer = http.Header{"Sum": {"\x00"}} },
			"no scheme":               func(r *http.Request) { r.URL.Scheme = "" },
			"no host":                 func(r *http.Request) { r.URL.Host = "" },
			"too short a length":      func(r *http.Request) { r.ContentLength = 3 },
			"a length with no body":   func(r *http.Request) { r.Body = nil },
		} {
			if http2 && name == "a length with no body" {
				continue // HTTP/2 sends it, as empty.
			}
			t.Run(name, func(t *testing.T) {
				client, meters, url := loopback(t, http2, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
				req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(question)))
				spoil(req)
				resp, err := client.Do(req)
				if err == nil {
					_ = resp.Body.Close()
					t.Fatal("it was sent")
				}
				t.Log(err)
				meters.Want(`claude_errors_total{class="request",type="malformed_request",status="0"} 1`, "claude_errors_total 1")
			})
		}
	}
}
