package proxy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/metrictest"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/source/capture"
)

const (
	question    = `{"messages":[{"role":"user","content":"Hi"}],"model":"claude-opus-5"}`
	answer      = `{"type":"message","model":"claude-opus-5","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn","usage":{"input_tokens":3,"output_tokens":4}}`
	streamStart = "event: message_start\n" + `data: {"type":"message_start","message":{"model":"claude-opus-5","usage":{"input_tokens":3}}}` + "\n\n"
	streamDelta = "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a few words "}}` + "\n\n"
	streamEnd   = "event: message_delta\n" + `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":4}}` + "\n\n" +
		"event: message_stop\n" + `data: {"type":"message_stop"}` + "\n\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// A rig is a proxy in front of an upstream whose base URL has the path /prefix.
type rig struct {
	*metrictest.Meters
	proxy           *Proxy
	upstream, front *httptest.Server
	client          *http.Client
}

func newRig(t testing.TB, upstream http.HandlerFunc, changes ...func(*Config)) *rig {
	r := &rig{Meters: metrictest.New(t), upstream: listen(t, upstream)}
	settings := Config{
		Upstream: must(config.ParseBaseURL(r.upstream.URL + "/prefix")),
		Observe:  capture.Config{Monitor: r.Monitor("team", "cost_centre")},
	}
	for _, change := range changes {
		change(&settings)
	}
	r.proxy = New(settings, zerolog.Nop())
	t.Cleanup(r.proxy.Close)
	r.front = httptest.NewUnstartedServer(r.proxy)
	r.front.Listener = WatchClients(r.front.Config, r.front.Listener)
	r.front.Config.Protocols = new(http.Protocols)
	r.front.Config.Protocols.SetHTTP1(true)
	r.front.Config.Protocols.SetUnencryptedHTTP2(true)
	r.front.Start()
	t.Cleanup(r.front.Close)
	r.client = &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64}}
	t.Cleanup(r.client.CloseIdleConnections)
	return r
}

func (r *rig) request(ctx context.Context, body string) *http.Request {
	return must(http.NewRequestWithContext(ctx, http.MethodPost, r.front.URL+"/v1/messages", strings.NewReader(body)))
}

func (r *rig) whole(req *http.Request) (*http.Response, []byte) {
	resp := must(r.client.Do(req))
	defer resp.Body.Close()
	return resp, must(io.ReadAll(resp.Body))
}

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

func startStream(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	flush(w, streamStart)
}

func TestBothSidesGetWhatTheOtherSent(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	must(io.WriteString(zipper, answer))
	_ = zipper.Close()
	type arrival struct {
		Target, Body string
		Header       http.Header
	}
	arrived := make(chan arrival, 1)
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		arrived <- arrival{req.Host + req.RequestURI, string(must(io.ReadAll(req.Body))), req.Header}
		w.Header()["Content-Type"] = nil
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(zipped.Bytes())
	})

	sent := http.Header{
		"X-Api-Key": {"dummy"}, "Anthropic-Beta": {"one", "two"}, "Accept-Encoding": {"gzip"}, "User-Agent": {"test"},
		"X-Forwarded-For": {"192.0.2.1"}, "Content-Length": {fmt.Sprint(len(question))},
	}
	req := r.request(t.Context(), question)
	req.URL.RawQuery, req.Header = "beta=true;odd", sent.Clone()
	for name, value := range map[string]string{"label-team": "search", "Label-Cost-Centre": "42", "Label-Undeclared": "x", "Fallback": "1", "Later": "x"} {
		req.Header.Set("Stopscope-"+name, value)
	}
	resp, body := r.whole(req)

	want := arrival{r.upstream.Listener.Addr().String() + "/prefix/v1/messages?beta=true;odd", question, sent}
	if diff := cmp.Diff(want, <-arrived); diff != "" {
		t.Errorf("at the upstream:\n%s", diff)
	}
	if !bytes.Equal(body, zipped.Bytes()) || resp.Header.Get("Content-Encoding") != "gzip" || resp.Header["Content-Type"] != nil {
		t.Errorf("the client got %v and %q", resp.Header, body)
	}
	r.Want(`claude_fallbacks_total{via="client",team="search",cost_centre="42",undeclared=""} 1`)
}

func TestEachEventIsPassedOnAtOnceAndABreakStaysABreak(t *testing.T) {
	next := make(chan string)
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		startStream(w, req)
		for event := range next {
			flush(w, event)
		}
		panic(http.ErrAbortHandler)
	})
	resp := must(r.client.Do(r.request(t.Context(), question)))
	defer resp.Body.Close()
	must(io.ReadFull(resp.Body, make([]byte, len(streamStart))))
	for range 3 {
		next <- streamDelta
		must(io.ReadFull(resp.Body, make([]byte, len(streamDelta))))
	}
	r.Want(`claude_requests_active 1`)
	close(next)
	if _, err := io.ReadAll(resp.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the stream ended with %v", err)
	}
	r.Want(`claude_errors_total{type="truncated",status="200"} 1`, `claude_requests_active 0`)
}

func TestAClientThatLeavesEndsTheUpstreamCall(t *testing.T) {
	ended := make(chan struct{})
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		startStream(w, req)
		<-req.Context().Done()
		close(ended)
	})
	_ = must(r.client.Do(r.request(t.Context(), question))).Body.Close()
	<-ended
	r.Want(`claude_requests_total{outcome="canceled"} 1`, `claude_errors_total 0`)
}

func TestUnreachableUpstreamIsA502InTheAPIsShape(t *testing.T) {
	r := newRig(t, nil)
	r.upstream.Close()
	resp, body := r.whole(r.request(t.Context(), strings.Replace(question, "Hi", strings.Repeat("x", 8<<20), 1)))
	var got struct {
		Type  string
		Error struct{ Type, Message string }
	}
	if err := json.Unmarshal(body, &got); err != nil || resp.StatusCode != http.StatusBadGateway ||
		got.Type != "error" || got.Error.Type != "api_error" || !strings.Contains(got.Error.Message, "refused") {
		t.Errorf("got %d %s", resp.StatusCode, body)
	}
	r.WantOnly(`claude_requests_total{outcome="error"} 1`, `claude_errors_total{model="claude-opus-5",type="connection_error",status="0"} 1`)
}

func TestAnAnswerThatComesBeforeTheUploadEnds(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		w.Header().Set("Content-Type", "text/event-stream")
		flush(w, streamStart)
		_, _ = io.Copy(io.Discard, req.Body)
		flush(w, streamEnd)
	})
	conn := must(net.Dial("tcp", r.front.Listener.Addr().String()))
	defer conn.Close()
	for answers, calls := bufio.NewReader(conn), 0; calls < 2; calls++ {
		must(fmt.Fprintf(conn, "POST /v1/messages HTTP/1.1\r\nHost: proxy\r\nContent-Length: %d\r\n\r\n%s", len(question), question[:9]))
		resp := must(http.ReadResponse(answers, nil))
		must(io.WriteString(conn, question[9:]))
		if body, err := io.ReadAll(resp.Body); err != nil || string(body) != streamStart+streamEnd {
			t.Fatalf("call %d: got %q, %v", calls, body, err)
		}
	}
	r.Want(`claude_stop_reasons_total{model="claude-opus-5"} 2`)
}

func TestUpstreamConnectionsAreReused(t *testing.T) {
	const callers, rounds = 16, 20
	var (
		mu      sync.Mutex
		peers   = map[string]bool{}
		arrived sync.WaitGroup
	)
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		peers[req.RemoteAddr] = true
		mu.Unlock()
		arrived.Done()
		arrived.Wait() // Every caller then holds a connection at once.
		_, _ = io.WriteString(w, answer)
	})
	for range rounds {
		arrived.Add(callers)
		var calls sync.WaitGroup
		for range callers {
			calls.Go(func() { r.whole(r.request(t.Context(), question)) })
		}
		calls.Wait()
	}
	if len(peers) > 2*callers {
		t.Errorf("%d callers used %d connections", callers, len(peers))
	}
	r.Want(fmt.Sprint(`claude_stop_reasons_total `, callers*rounds))
}

func TestResultsURLChangesOnlyOnRequest(t *testing.T) {
	const batch = `{"id":"msgbatch_1","results_url": "https://api.invalid/v1/messages/batches/msgbatch_1/results"}`
	upstream := func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Accept-Encoding") == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
		}
		if flush(w, batch); req.URL.RawQuery == "break" {
			panic(http.ErrAbortHandler)
		}
	}
	get := func(r *rig, path string) (string, error) {
		req := must(http.NewRequest(http.MethodGet, r.front.URL+"/v1/messages/batches/msgbatch_1"+path, nil))
		req.Header.Set("Accept-Encoding", "gzip")
		resp := must(r.client.Do(req))
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		return string(body), err
	}
	if got := must(get(newRig(t, upstream), "")); got != batch {
		t.Errorf("by default: %s", got)
	}
	r := newRig(t, upstream, func(c *Config) { c.ResultsVia = must(config.ParseBaseURL("https://proxy.invalid/$1/")) })
	if got := must(get(r, "")); got != strings.Replace(batch, "api.invalid", "proxy.invalid/$1", 1) {
		t.Errorf("on request: %s", got)
	}
	r.configure(config.File{Upstreams: map[string]config.Upstream{"eu": {URL: must(url.Parse(r.upstream.URL))}}})
	r.front.URL += "/job/a/via/eu"
	if got := must(get(r, "")); got != strings.Replace(batch, "api.invalid", "proxy.invalid/$1/job/a/via/eu", 1) {
		t.Errorf("under a base path: %s", got)
	}
	if got := must(get(r, "/results")); got != batch {
		t.Errorf("the results themselves: %s", got)
	}
	if _, err := get(r, "?break"); err == nil {
		t.Error("a broken answer looks whole")
	}
}
