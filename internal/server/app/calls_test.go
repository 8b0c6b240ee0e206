package app

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

const canary = "CANARY"

// canaryAnswers has a completion, a refusal, a stream that fails, and two errors.
var canaryAnswers = []struct {
	status            int
	contentType, body string
}{
	{200, "application/json", `{"type":"message","model":"claude-opus-5","content":[{"type":"text","text":"CANARY"},{"type":"tool_use","name":"CANARY","input":{"a":"CANARY"}}],"stop_reason":"stop_sequence","stop_sequence":"CANARY","usage":{"input_tokens":3}}`},
	{200, "application/json", `{"type":"message","model":"claude-opus-5","content":[],"stop_reason":"refusal","stop_details":{"category":"bio","explanation":"CANARY"},"usage":{"input_tokens":3}}`},
	{200, "text/event-stream", streamStart + "event: content_block_delta\n" + `data: {"delta":{"text":"CANARY"}}` + "\n\nevent: error\n" + `data: {"type":"error","error":{"type":"overloaded_error","message":"CANARY"}}` + "\n\n"},
	{400, "application/json", `{"type":"error","error":{"type":"invalid_request_error","message":"CANARY: your credit balance is too low"}}`},
	{502, "text/html", `<h1>CANARY</h1>`},
}

// The exporter here sends its records to its own address, by way of a tap, and starts on a released data folder.
func TestNoContentIsKeptOrSentAndNothingCountsTwice(t *testing.T) {
	archive, folder := must(zip.OpenReader("testdata/format1.zip")), t.TempDir()
	defer archive.Close()
	must(0, os.CopyFS(folder, archive))
	var mu sync.Mutex
	var page atomic.Pointer[url.URL]
	seen := map[string]string{}
	back := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(page.Load()) }}
	tap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if seen["export to "+r.URL.Path] += string(body); r.URL.Path == "/v1/logs" {
			r.Body = io.NopCloser(bytes.NewReader(body))
			back.ServeHTTP(w, r)
		}
	}))
	defer tap.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", tap.URL)
	t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	var next atomic.Int32
	e := start(t, Config{Storage: &store.Config{Path: folder}, Calls: CallsConfig{User: call.UserPolicy{Mode: call.HashUser}}}, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		answer := canaryAnswers[next.Add(1)-1]
		w.Header().Set("Content-Type", answer.contentType)
		w.WriteHeader(answer.status)
		_, _ = io.WriteString(w, answer.body)
	})
	page.Store(must(url.Parse(e.pageURL)))

	for range canaryAnswers {
		req := must(http.NewRequest("POST", e.proxyURL+"/job/shop/v1/messages?key=CANARY", strings.NewReader(
			`{"model":"claude-opus-5","system":"CANARY","messages":[{"role":"user","content":"CANARY"}],"metadata":{"user_id":"CANARY@example.com"}}`)))
		req.Header = http.Header{"X-Api-Key": {"sk-CANARY"}, "Authorization": {"Bearer CANARY"}, "Stopscope-Version": {"v7"}}
		resp := must(http.DefaultClient.Do(req))
		must(io.Copy(io.Discard, resp.Body))
		resp.Body.Close()
	}
	answers := map[string]string{}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		mu.Lock()
		sent := strings.Count(seen["export to /v1/logs"], "hash:")
		mu.Unlock()
		if sent == len(canaryAnswers) || time.Now().After(deadline) {
			break
		}
	}
	for _, path := range []string{"/api/v1/calls", "/api/v1/calls?format=csv", "/api/v1/calls/totals?by=job,user", "/metrics", "/ui/status"} {
		_, answers[path] = fetch(http.DefaultClient, "GET", e.pageURL+path)
	}
	readFolder := func(when string) {
		must(0, fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
			text, _ := fs.ReadFile(os.DirFS(folder), name)
			answers[name+when] = string(text)
			return nil
		}))
	}
	readFolder(", while running")
	e.stop()
	must(0, e.wait())
	readFolder("")
	maps.Copy(answers, seen)

	if rows := gjson.Get(answers["/api/v1/calls/totals?by=job,user"], "rows").Array(); len(rows) != 1 || rows[0].Get("calls").Int() != int64(len(canaryAnswers)) {
		t.Errorf("the totals are %v", rows)
	}
	for _, place := range []string{"calls.db", "export to /v1/logs", "export to /v1/metrics", "/api/v1/calls?format=csv"} {
		if !strings.Contains(answers[place], "shop") || !strings.Contains(answers[place], "overloaded_error") {
			t.Errorf("%s does not have the calls", place)
		}
	}
	for place, text := range answers {
		if strings.Contains(strings.ToUpper(text), canary) {
			t.Errorf("the canary is in %s", place)
		}
	}
	if e.logged(canary) {
		t.Error("the canary is in the log")
	}
}
