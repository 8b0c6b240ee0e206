package batch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	testKey    = "test-key-0123"
	endedBatch = `{"id":"msgbatch_1","processing_status":"ended","archived_at":null,"request_counts":{"succeeded":2},"results_url":"http://127.0.0.1:1/"}`
)

func listen(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func clientOf(t *testing.T, server *httptest.Server, env map[string]string) *Client {
	t.Helper()
	if env == nil {
		env = map[string]string{"ANTHROPIC_API_KEY": testKey + "\r\n"}
	}
	base, _ := url.Parse(server.URL + "/gateway/")
	client, err := NewClient(base, func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Request-Id", "req_1")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// batchAPI serves one batch.
func batchAPI(t *testing.T, status, results http.HandlerFunc) *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /gateway/v1/messages/batches/msgbatch_1", status)
	mux.Handle("GET /gateway/v1/messages/batches/msgbatch_1/results", results)
	return listen(t, mux.ServeHTTP)
}

func download(t *testing.T, client *Client) (*Report, error) {
	in, body, err := client.Results(t.Context(), "msgbatch_1")
	if err != nil {
		return nil, err
	}
	defer body.Close()
	got, _, err := report(t, in)
	return got, err
}

var twoResults = answered("a") + refused("b", "bio")

func TestDownloadSendsTheCredentials(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"k||":        {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_AUTH_TOKEN": "t"},
		"|Bearer t|": {"ANTHROPIC_AUTH_TOKEN": "t"},
		"k||one,two": {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_CUSTOM_HEADERS": "x-team: a\r\nanthropic-beta: one,two\n\n"},
	} {
		server := batchAPI(t, reply(200, endedBatch), func(w http.ResponseWriter, r *http.Request) {
			h := r.Header
			if got := h.Get("X-Api-Key") + "|" + h.Get("Authorization") + "|" + h.Get("Anthropic-Beta"); got != want || h.Get("Anthropic-Version") != "2023-06-01" {
				t.Errorf("got the headers %v, want %s", h, want)
			}
			fmt.Fprint(w, twoResults)
		})
		if got, err := download(t, clientOf(t, server, env)); err != nil || got.Items != 2 || got.Refused != 1 {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestTheKeyStaysWithItsHost(t *testing.T) {
	storage := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if headers := fmt.Sprint(r.Header); strings.Contains(headers, testKey) {
			t.Errorf("another host got %s", headers)
		}
		if r.URL.Path == "/first" { // net/http copies the first request's headers at each hop.
			http.Redirect(w, r, "/second", http.StatusFound)
			return
		}
		fmt.Fprint(w, twoResults)
	})
	server := batchAPI(t, reply(200, endedBatch), http.RedirectHandler(storage.URL+"/first", http.StatusFound).ServeHTTP)
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		client := clientOf(t, server, map[string]string{name: testKey, "ANTHROPIC_CUSTOM_HEADERS": "x-gateway-key: " + testKey})
		if got, err := download(t, client); err != nil || got.Items != 2 {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestDownloadFailures(t *testing.T) {
	ended, whole := reply(200, endedBatch), reply(200, twoResults)
	for want, c := range map[string]struct{ status, results http.HandlerFunc }{
		"msgbatch_1 has not ended, so it has no results yet: it is in_progress, with 2 requests": {
			reply(200, `{"id":"msgbatch_1","processing_status":"in_progress","request_counts":{"processing":2}}`), whole},
		"msgbatch_1 is archived": {reply(200, strings.Replace(endedBatch, "null", `"2026-01-01T00:00:00Z"`, 1)), whole},
		`answered 401 authentication_error: bad key [key]\x1b (request req_1); check ANTHROPIC_API_KEY`: {
			reply(401, `{"error":{"type":"authentication_error","message":"bad key `+testKey+`\u001b"}}`), whole},
		"answered 502 Bad Gateway":    {ended, reply(502, "<html>")},
		"did not describe a batch":    {reply(200, "<html>"), whole},
		"msgbatch_1: no answer from":  {ended, hangUp},
		"cut short at 1 of 2 results": {ended, reply(200, answered("a"))},
		"cut short at 0 of 2 results": {ended, reply(200, "")},
		"the results were cut short":  {ended, reply(200, twoResults[:len(twoResults)-9])},
		"the download was cut short; ": {ended, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "9999")
			whole(w, r)
		}},
	} {
		_, err := download(t, clientOf(t, batchAPI(t, c.status, c.results), nil))
		wantError(t, err, want)
	}
}

func oneRequest(t *testing.T) *Body {
	body, _, err := build(file("requests", request("a", "old")), file("results", refused("a", "bio")))
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestSubmitSendsOnce(t *testing.T) {
	const unknown, notCreated = "may or may not have been created", "no batch was created"
	redirect := func(status int) http.HandlerFunc { return http.RedirectHandler("/elsewhere", status).ServeHTTP }
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	for _, c := range []struct {
		name   string
		answer http.HandlerFunc
		want   string
	}{
		{"created", reply(200, `{"id":"msgbatch_2"}`), ""},
		{"invalid", reply(400, `{"error":{"type":"invalid_request_error","message":"no"}}`), notCreated},
		{"rate limited", reply(429, ""), notCreated},
		{"gateway timeout", reply(408, ""), unknown},
		{"server error", reply(500, ""), unknown},
		{"overloaded", reply(529, ""), unknown},
		{"connection lost", hangUp, unknown},
		{"answer cut short", reply(200, `{"id":"msgb`), unknown},
		{"302", redirect(302), unknown},
		{"307", redirect(307), unknown},
		{"interrupted", func(_ http.ResponseWriter, r *http.Request) { interrupt(); <-r.Context().Done() }, "for a batch of 1 request created at about 20"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var calls atomic.Int32
			// With this header, net/http repeats a request that it can rewind when a reused connection fails.
			env := map[string]string{"ANTHROPIC_API_KEY": testKey, "ANTHROPIC_CUSTOM_HEADERS": "Idempotency-Key: 1"}
			client := clientOf(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/warm") {
					return
				}
				calls.Add(1)
				got, _ := io.ReadAll(r.Body)
				if r.Method != http.MethodPost || r.URL.Path != "/gateway/v1/messages/batches" || string(got) != "{\"requests\":[\n"+request("a", "new")+"]}\n" {
					t.Errorf("got %s %s %s", r.Method, r.URL, got)
				}
				c.answer(w, r)
			}), env)
			warm, err := client.api.Get(ctx, client.batches.JoinPath("warm"))
			if err != nil {
				t.Fatal(err)
			}
			warm.Body.Close()

			id, err := client.Submit(ctx, oneRequest(t))
			if c.want != "" {
				wantError(t, err, c.want)
			} else if id != "msgbatch_2" || err != nil {
				t.Errorf("got %q, %v", id, err)
			}
			if calls.Load() != 1 {
				t.Errorf("the API got %d calls", calls.Load())
			}
		})
	}
}

func TestSubmitKnowsWhenNothingWasSent(t *testing.T) {
	untrusted := httptest.NewTLSServer(reply(200, `{"id":"msgbatch_2"}`))
	defer untrusted.Close()
	_, err := clientOf(t, untrusted, nil).Submit(t.Context(), oneRequest(t))
	wantError(t, err, "no batch was created: no answer from")
}
