package app

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/bcrypt"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/server/proxy"
	"github.com/stopscope/stopscope/internal/server/series/store"
	"github.com/stopscope/stopscope/internal/source/capture"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An exporter is a running Proxy. It is also its log, from which it learns its addresses.
type exporter struct {
	proxyURL, pageURL string
	ready             chan struct{}
	stop, hurry       func()
	wait              func() error

	mu  sync.Mutex
	log strings.Builder
}

func (e *exporter) Write(line []byte) (int, error) {
	var fields struct{ Proxy, Page string }
	if json.Unmarshal(line, &fields) == nil && fields.Page != "" {
		e.proxyURL, e.pageURL = fields.Proxy, fields.Page
		close(e.ready)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.log.Write(line)
}

func (e *exporter) logged(words string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.Contains(e.log.String(), words)
}

func start(t *testing.T, config Config, upstream http.HandlerFunc) *exporter {
	return startWithRules(t, config, assess.Rules{}, upstream)
}

func startWithRules(t *testing.T, config Config, rules assess.Rules, upstream http.HandlerFunc) *exporter {
	api := httptest.NewServer(upstream)
	t.Cleanup(api.Close)
	ctx, stop := context.WithCancel(t.Context())
	hurry, ended := make(chan struct{}), make(chan error, 1)
	e := &exporter{
		ready: make(chan struct{}), stop: stop,
		hurry: sync.OnceFunc(func() { close(hurry) }), wait: sync.OnceValue(func() error { return <-ended }),
	}
	config.Logger, config.Alerts, config.Web.ListenAddress = zerolog.New(e), alerts.DefaultConfig(), "127.0.0.1:0"
	go func() {
		ended <- Proxy(ctx, config, ProxyConfig{Config: proxy.Config{Upstream: must(url.Parse(api.URL)), Observe: capture.Config{Rules: rules}}, ListenAddress: "127.0.0.1:0", DrainTimeout: time.Hour, Hurry: hurry})
	}()
	select {
	case <-e.ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		e.hurry()
		if err := e.wait(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// fetch takes headers in pairs.
func fetch(client *http.Client, method, address string, headers ...string) (int, string) {
	req := must(http.NewRequest(method, address, nil))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp := must(client.Do(req))
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

const (
	streamStart = "event: message_start\n" + `data: {"type":"message_start","message":{"model":"claude-opus-5","usage":{"input_tokens":3}}}` + "\n\n"
	streamEnd   = "event: message_delta\n" + `data: {"delta":{"stop_reason":"refusal","stop_details":{"category":"bio","explanation":"PRIVATE"}}}` + "\n\n"
)

// streamUntil holds a stream open until finish is closed.
func streamUntil(finish <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, streamStart)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-finish:
			_, _ = io.WriteString(w, streamEnd)
		case <-r.Context().Done():
		}
	}
}

func (e *exporter) call() *http.Response {
	req := must(http.NewRequest(http.MethodPost, e.proxyURL+"/v1/messages", strings.NewReader(`{"system":"PRIVATE","model":"claude-opus-5"}`)))
	req.Header.Set("X-Api-Key", "PRIVATE")
	return must(http.DefaultClient.Do(req))
}

func (e *exporter) awaitDrain(t *testing.T) {
	for !e.logged("waiting for the calls in flight") {
		time.Sleep(time.Millisecond)
	}
	if status, _ := fetch(http.DefaultClient, http.MethodGet, e.pageURL+"/-/ready"); status != http.StatusServiceUnavailable {
		t.Errorf("while it drains, /-/ready answers %d", status)
	}
}

// receiveOTLP returns a function that says whether any export has held a text.
func receiveOTLP(t *testing.T) func(string) bool {
	var received exporter
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&received, r.Body) }))
	t.Cleanup(receiver.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "3600000")
	return received.logged
}

func TestStoppingLetsAStreamEndAndExportsIt(t *testing.T) {
	exported, finish := receiveOTLP(t), make(chan struct{})
	e := start(t, Config{}, streamUntil(finish))
	resp := e.call()
	defer resp.Body.Close()
	e.stop()
	e.awaitDrain(t)
	close(finish)
	if body, err := io.ReadAll(resp.Body); err != nil || string(body) != streamStart+streamEnd {
		t.Errorf("the caller got %q, %v", body, err)
	}
	if err := e.wait(); err != nil || !exported("claude.refusals") || !e.logged(`"category":"bio"`) {
		t.Errorf("the refusal was not exported or not logged: %v", err)
	}
	if exported("PRIVATE") || e.logged("PRIVATE") {
		t.Error("a prompt, an explanation or a key was exported or logged")
	}
}

func TestASecondSignalCutsTheStreamAndStillCountsIt(t *testing.T) {
	exported := receiveOTLP(t)
	e := start(t, Config{}, streamUntil(nil))
	resp := e.call()
	defer resp.Body.Close()
	e.stop()
	e.awaitDrain(t)
	e.hurry()
	if _, err := io.ReadAll(resp.Body); err == nil {
		t.Error("a stream that was cut looks whole")
	}
	if err := e.wait(); err != nil || !exported("canceled") {
		t.Errorf("the call was not exported: %v", err)
	}
}

func TestAnotherSiteCanNeitherReadNorPost(t *testing.T) {
	e := start(t, Config{Storage: &store.Config{Path: t.TempDir()}, Web: WebConfig{AllowedHosts: []string{"ours.test"}}}, nil)
	const query = "/api/v1/query?query=1"
	for _, c := range []struct {
		method, path string
		headers      []string
		want         int
	}{
		{"GET", query, nil, 200},
		{"GET", "/", []string{"Host", "localhost:4381"}, 200},
		{"GET", "/metrics", []string{"Host", "OURS.test.:80"}, 200},
		{"GET", "/-/healthy", []string{"Host", "other.test"}, 200},
		{"POST", query, []string{"Origin", e.pageURL}, 200},
		{"GET", query, []string{"Host", "other.test"}, 403},
		{"GET", "/metrics", []string{"Host", "localhost.other.test"}, 403},
		{"GET", "/ui/status", []string{"Host", "127.0.0.1.other.test"}, 403},
		{"POST", "/v1/metrics", []string{"Origin", "https://other.test"}, 403},
		{"POST", query, []string{"Sec-Fetch-Site", "cross-site"}, 403},
	} {
		if got, body := fetch(http.DefaultClient, c.method, e.pageURL+c.path, c.headers...); got != c.want {
			t.Errorf("%s %s %v: got %d %.80s", c.method, c.path, c.headers, got, body)
		}
	}
}

func TestWebConfigurationTurnsOnTLSAndAuthentication(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // For its certificate, and a client that trusts it.
	defer donor.Close()
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	path := filepath.Join(t.TempDir(), "web.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "tls_server_config:\n  cert: %q\n  key: %q\nbasic_auth_users:\n  ops: %s\n",
		encode("CERTIFICATE", donor.Certificate().Raw), encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey))),
		must(bcrypt.GenerateFromPassword([]byte("dummy"), bcrypt.MinCost))), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := readProtection(path); !got.encrypted || !got.passwords || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}

	e := start(t, Config{Web: WebConfig{ConfigFile: path}}, nil)
	if status, _ := fetch(donor.Client(), http.MethodGet, e.pageURL+"/metrics"); status != http.StatusUnauthorized {
		t.Errorf("with no password: %d", status)
	}
	if _, body := fetch(donor.Client(), http.MethodGet, strings.Replace(e.pageURL, "https://", "https://ops:dummy@", 1)+"/metrics"); !strings.Contains(body, "stopscope_build_info") {
		t.Errorf("with the password: %.200s", body)
	}
}

func TestOnlyOurOwnWebPagesCanCallTheProxy(t *testing.T) {
	e := start(t, Config{Web: WebConfig{AllowedHosts: []string{"ours.test"}}}, func(http.ResponseWriter, *http.Request) {})
	for origin, want := range map[string]int{
		"": 200, "http://localhost:5173": 200, "http://[::1]:5173": 200, "https://ours.test": 200, "app://editor": 200,
		"https://other.test": 403, "http://192.0.2.1": 403, "null": 403,
	} {
		if got, body := fetch(http.DefaultClient, http.MethodPost, e.proxyURL+"/v1/messages", "Origin", origin); got != want {
			t.Errorf("from %q: got %d %s", origin, got, body)
		}
	}
}

func TestProxyIsNotItsOwnUpstream(t *testing.T) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = free.Close()
	own := proxy.Config{Upstream: must(url.Parse(fmt.Sprint("http://localhost:", free.Addr().(*net.TCPAddr).Port)))}
	if err := Proxy(t.Context(), Config{}, ProxyConfig{Config: own, ListenAddress: free.Addr().String()}); err == nil || !strings.Contains(err.Error(), "own address") {
		t.Errorf("got %v", err)
	}
}

func TestFailedExportsShowWhereTheyCan(t *testing.T) {
	refusing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refusing.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", refusing.URL)
	t.Setenv("OTEL_METRIC_EXPORT_INTERVAL", "20")
	e := start(t, Config{Storage: &store.Config{Path: t.TempDir()}}, nil)
	for path, words := range map[string]string{
		"/metrics": "\nstopscope_export_failures_total ",
		"/api/v1/query?query=stopscope_export_failures_total>0": `"value"`,
	} {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			if _, body := fetch(http.DefaultClient, http.MethodGet, e.pageURL+path); strings.Contains(body, words) {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%s: got %s", path, body)
			}
		}
	}
}
