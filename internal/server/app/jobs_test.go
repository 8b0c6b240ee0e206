package app

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
)

func TestEachCallerIsItsOwnJob(t *testing.T) {
	var pushed sync.Map // job → instance
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		req := pmetricotlp.NewExportRequest()
		if err := req.UnmarshalProto(must(io.ReadAll(r.Body))); err != nil {
			t.Error(err)
		}
		for _, metrics := range req.Metrics().ResourceMetrics().All() {
			resource := metrics.Resource().Attributes().AsRaw()
			pushed.Store(resource["service.name"], resource["service.instance.id"])
		}
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	e := start(t, Config{Labels: []string{"team"}}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/messages" || r.Header.Get("Stopscope-Job") != "" {
			t.Errorf("the upstream got %s with %v", r.URL, r.Header)
		}
		w.WriteHeader(529)
	})
	fetch(http.DefaultClient, "POST", e.proxyURL+"/v1/messages")
	fetch(http.DefaultClient, "POST", e.proxyURL+"/job/search/v1/messages", "Stopscope-Label-Team", "\xe9quipe") // As Node's fetch sends it.
	fetch(http.DefaultClient, "POST", e.proxyURL+"/job/shop%2Fcart//v1/messages", "Stopscope-Label-Team", "équipe")
	fetch(http.DefaultClient, "POST", e.proxyURL+"/job/search/v1/messages", "Stopscope-Job", "checkout")

	_, page := fetch(http.DefaultClient, "GET", e.pageURL+"/metrics")
	var got []string
	for _, line := range regexp.MustCompile(`(?m)^claude_errors_total.*`).FindAllString(page, -1) {
		got = append(got, strings.Join(regexp.MustCompile(`(job|team)="[^"]*"| \d+$`).FindAllString(line, -1), ""))
	}
	slices.Sort(got)
	if want := []string{" 1", `job="checkout" 1`, `job="search"team="équipe" 1`, `job="shop/cart"team="équipe" 1`}; !slices.Equal(got, want) {
		t.Errorf("/metrics has %q", got)
	}

	e.stop()
	if err := e.wait(); err != nil {
		t.Fatal(err)
	}
	instances := map[any]bool{}
	for _, job := range []string{"stopscope", "search", "shop/cart", "checkout"} {
		if instance, ok := pushed.Load(job); ok {
			instances[instance] = true
		}
	}
	if len(instances) != 4 {
		t.Errorf("the four jobs were pushed as the instances %v", instances)
	}
}

func TestTrafficThatPassesUnreadIsCounted(t *testing.T) {
	e := start(t, Config{}, func(http.ResponseWriter, *http.Request) {})
	fetch(http.DefaultClient, "POST", e.proxyURL+"/job/search/v1/embeddings")
	fetch(http.DefaultClient, "GET", e.proxyURL+"/v1/models")
	_, page := fetch(http.DefaultClient, "GET", e.pageURL+"/metrics")
	for _, line := range []string{`stopscope_unread_requests_total{job="search",reason="route"} 1`, `stopscope_unread_requests_total{reason="method"} 1`} {
		if !strings.Contains(page, line) {
			t.Errorf("/metrics lacks %s", line)
		}
	}
}
