//go:build e2e

package helm

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const (
	proxies  = "http://stopscope-proxy.stopscope.svc:4380"
	podKeyID = "AKIDOFTHEPOD"
	byJob    = `sum by (job) (claude_requests_total) > 0`
)

// startAPI answers every call but those of the key "broke", and those to Bedrock that the pod has not signed.
func startAPI(t *testing.T) string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasPrefix(r.URL.Path, "/model/") && !strings.Contains(r.Header.Get("Authorization"), "Credential="+podKeyID):
			w.WriteHeader(http.StatusForbidden)
		case r.Header.Get("X-Api-Key") == "broke":
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."}}`)
		default:
			_, _ = io.WriteString(w, `{"type":"message","model":"claude-opus-5","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn","usage":{"input_tokens":3,"output_tokens":1}}`)
		}
	}))
	t.Cleanup(api.Close)
	return api.URL
}

// send makes a request inside the cluster. Headers come in pairs.
func (c *cluster) send(want int, method, url, body string, headers ...string) []byte {
	c.t.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	rig.Check(c.t, err)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	if req.URL.User != nil {
		password, _ := req.URL.User.Password()
		req.SetBasicAuth(req.URL.User.Username(), password)
	}
	transport := &http.Transport{DisableKeepAlives: true}
	if req.URL.Hostname() != "127.0.0.1" {
		transport.Proxy = http.ProxyURL(c.network)
	}
	resp, err := transport.RoundTrip(req)
	rig.Check(c.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != want {
		c.t.Fatalf("%s: %s %s (%v)", url, resp.Status, answer, err)
	}
	return answer
}

func (c *cluster) call(want int, url string, headers ...string) {
	c.t.Helper()
	c.send(want, http.MethodPost, url, `{"model":"claude-opus-5"}`, append(headers, "Content-Type", "application/json")...)
}

// ui is the server's address, with a viewer's token as the password.
func (c *cluster) ui() string {
	return "http://viewer:" + c.token("viewer") + "@" + c.pod(release + "-server-0").exposed["web"] + c.prefix
}

func wantSeries(t *testing.T, url, query string, want map[string]float64) {
	t.Helper()
	rig.Eventually(t, rig.Patience, func() error {
		if got, err := rig.Query(t.Context(), url, query); err != nil || !maps.Equal(got, want) {
			return fmt.Errorf("%s is %v (%w), want %v", query, got, err, want)
		}
		return nil
	})
}

// wantLogged compares the log's calls by job, as each of the Service's names gives them.
func (c *cluster) wantLogged(want map[string]int) {
	c.t.Helper()
	for _, host := range []string{"stopscope", "stopscope.stopscope", "stopscope.stopscope.svc", "stopscope.stopscope.svc.cluster.local"} {
		rig.Eventually(c.t, rig.Patience, func() error {
			var totals struct {
				Rows []struct {
					Job   string
					Calls int
				}
			}
			rig.Check(c.t, json.Unmarshal(c.send(http.StatusOK, http.MethodGet, "http://"+host+":4381"+c.prefix+"/api/v1/calls/totals?by=job", "", "Authorization", "Bearer "+c.token("viewer")), &totals))
			got := map[string]int{}
			for _, row := range totals.Rows {
				got[row.Job] = row.Calls
			}
			if !maps.Equal(got, want) {
				return fmt.Errorf("the log has %v, want %v", got, want)
			}
			return nil
		})
	}
}

func TestWithoutTheOperatorTheServerCountsAndAlerts(t *testing.T) {
	t.Parallel()
	var notifications atomic.Value
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		notifications.Store(fmt.Sprint(notifications.Load(), string(body)))
	}))
	t.Cleanup(webhook.Close)
	all := render(t, manyValues, "--set=proxy.upstream="+startAPI(t))
	if slices.ContainsFunc(all, func(o object) bool { return o.Kind == "ServiceMonitor" || o.Kind == "PrometheusRule" }) {
		t.Error("the chart needs the operator")
	}
	c := startCluster(t, all, map[secretKey]string{{"ours", "webhook"}: webhook.URL, {"ours", "heartbeat"}: webhook.URL, {"ours", "user-secret"}: "dummy"})
	c.prefix = "/claude"

	const server4381 = "http://stopscope:4381/claude"
	c.send(http.StatusUnauthorized, http.MethodGet, server4381+"/api/v1/calls", "")
	c.send(http.StatusUnauthorized, http.MethodPost, server4381+"/v1/logs", "{}", "Content-Type", "application/json")
	c.send(http.StatusUnauthorized, http.MethodGet, "http://"+c.pod(release + "-proxy-0").exposed["web"]+"/claude/metrics", "")
	c.send(http.StatusOK, http.MethodPost, server4381+"/v1/logs", "{}", "Content-Type", "application/json", "Authorization", "Bearer "+c.token("sender"))
	c.send(http.StatusForbidden, http.MethodGet, server4381+"/api/v1/calls", "", "Authorization", "Bearer "+c.token("proxy"))
	c.send(http.StatusForbidden, http.MethodDelete, server4381+"/api/v1/silences/none", "", "Authorization", "Bearer "+c.token("viewer"))
	c.send(http.StatusNotFound, http.MethodDelete, server4381+"/api/v1/silences/none", "", "Authorization", "Bearer "+c.token("admin"))

	for range 4 {
		c.call(http.StatusOK, proxies+"/job/checkout/v1/messages")
	}
	c.call(http.StatusOK, proxies+"/v1/messages", "X-Api-Key", "dummy")
	c.call(http.StatusBadRequest, proxies+"/job/search/v1/messages", "X-Api-Key", "broke")
	// What a pod has yet to send is not lost with it.
	c.pod(release + "-proxy-0").Stop()
	c.pod(release + "-proxy-1").Stop()

	wantSeries(t, c.ui(), byJob, map[string]float64{`{job="checkout"}`: 4, `{job="evals"}`: 1, `{job="search"}`: 1})
	rig.Eventually(t, rig.Patience, func() error {
		if got := fmt.Sprint(notifications.Load()); !strings.Contains(got, "ClaudeSpendLimitReached") || !strings.Contains(got, "https://stopscope.example.com/claude/runbooks") {
			return fmt.Errorf("the webhook got %s", got)
		}
		return nil
	})
	server := c.pod(release + "-server-0")
	server.Stop()
	server.Start()
	c.wantLogged(map[string]int{"checkout": 4, "evals": 1, "search": 1})
	// Four tokens at the price in the values.
	wantSeries(t, c.ui(), `max by (budget) (round(1000 * claude_budget_spent_usd))`, map[string]float64{`{budget="evals"}`: 4})
}

func TestWithTheOperatorEachCallCountsOnceUnderItsOwnLabels(t *testing.T) {
	t.Parallel()
	api := startAPI(t)
	_, victoriaLogs := rig.StartVictoriaLogs(t)
	all := render(t, anImage, withOperator, "--set=labels={service,namespace,pod},proxy.upstream="+api, "--set=server.victoriaLogs="+victoriaLogs)
	const bedrock = "https://bedrock-runtime.eu-west-1.amazonaws.com"
	example := read(t, sidecar)
	if !strings.Contains(example, "url: "+bedrock+"\n") {
		t.Fatal("the example's upstream has changed, and must be moved to loopback")
	}
	all = append(all, parse(t, strings.ReplaceAll(example, bedrock, api))...)
	c := startCluster(t, all, nil)
	prometheus, overriding := c.startPrometheus(false), c.startPrometheus(true)

	for range 2 {
		c.call(http.StatusOK, proxies+"/job/search/v1/messages", "Stopscope-Label-Service", "ranker", "Stopscope-Label-Namespace", "books")
	}
	c.call(http.StatusOK, proxies+"/job/search/v1/messages")
	c.call(http.StatusOK, proxies+"/v1/messages")
	c.call(http.StatusOK, "http://"+c.pod("checkout-0").local["4380"]+"/via/bedrock/model/anthropic.claude-opus-5/invoke")

	// The server has them all before Prometheus is asked, so that any that it showed again would be seen.
	want := map[string]float64{`{job="search"}`: 3, `{job="stopscope"}`: 1, `{job="checkout"}`: 1}
	wantSeries(t, c.ui(), byJob, want)
	c.wantLogged(map[string]int{"search": 3, "stopscope": 1, "checkout": 1})
	if metrics := c.send(http.StatusOK, http.MethodGet, c.ui()+"/metrics", ""); strings.Contains(string(metrics), `job="search"`) {
		t.Error("the server shows the proxies' series to Prometheus again")
	}
	wantSeries(t, prometheus, `sum by (job) (up)`, map[string]float64{`{job="stopscope"}`: 2, `{job="stopscope-server"}`: 1, `{job="checkout"}`: 1})
	for _, url := range []string{prometheus, overriding} {
		wantSeries(t, url, byJob, want)
		wantSeries(t, url, `sum by (service, namespace, pod, k8s_namespace) (claude_requests_total{job="search"}) > 0`, map[string]float64{
			`{k8s_namespace="stopscope", namespace="books", service="ranker"}`: 2, `{k8s_namespace="stopscope"}`: 1,
		})
	}
	wantSeries(t, prometheus, `count(ALERTS{alertname="StopscopeWatchdog"})`, map[string]float64{`{}`: 1})
}
