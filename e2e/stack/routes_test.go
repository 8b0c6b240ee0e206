//go:build e2e

package stack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// everyRoute sends one call by the proxy, one by the library and one as a span to compose.yaml's own exporter.
func (w world) everyRoute(t *testing.T) {
	_, victoriaLogs := rig.StartVictoriaLogs(t)
	proxy, answer := rig.FreeAddress(t), w.api.exchange(t, "stop-end_turn-json")
	ui := loadCompose(t)["exporter"].start(t, w.HTTPEndpoint, w.ExporterAddress, "OTEL_METRIC_EXPORT_INTERVAL=1000",
		"STOPSCOPE_PROXY_LISTEN_ADDRESS="+proxy, "STOPSCOPE_UPSTREAM="+w.api.url, "STOPSCOPE_CALLS_URL="+victoriaLogs)

	rig.Check(t, beginAt(&rig.Exporter{ProxyURL: "http://" + proxy + "/job/route-proxy"}, answer, 0).check())
	app := startGoApp(t, "route-library", w.api.url, append(rig.PushEnv("route-library", w.HTTPEndpoint), "OTEL_LOGS_EXPORTER=otlp")...)
	app.send(answer)
	app.exit()
	const span = `{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"route-span"}}]},
		"scopeSpans":[{"scope":{"name":"com.anthropic.sdk.typescript"},"spans":[{"name":"anthropic.messages.create","spanId":"0000000000000001"}]}]}]}`
	for range 2 {
		resp, err := http.Post(w.HTTPEndpoint+"/v1/traces", "application/json", strings.NewReader(span))
		rig.Check(t, err)
		rig.Check(t, resp.Body.Close())
	}

	want := map[string]float64{`{job="route-proxy"}`: 1, `{job="route-library"}`: 1, `{job="route-span"}`: 1}
	rig.Eventually(t, rig.Patience, func() error {
		// The Collector names the exporter so, and to a container a browser is another machine.
		req, err := http.NewRequest(http.MethodGet, ui+"/api/v1/calls/totals?by=job", nil)
		rig.Check(t, err)
		req.Host, req.Header = "exporter:4381", http.Header{"X-Forwarded-For": {"172.18.0.1"}}
		resp, err := http.DefaultClient.Do(req)
		rig.Check(t, err)
		defer resp.Body.Close()
		var totals struct {
			Rows []struct {
				Job   string
				Calls float64
			}
		}
		rig.Check(t, json.NewDecoder(resp.Body).Decode(&totals))
		logged := map[string]float64{}
		for _, row := range totals.Rows {
			logged[fmt.Sprintf("{job=%q}", row.Job)] = row.Calls
		}
		counted, err := rig.Query(t.Context(), w.PrometheusURL, `sum by (job) (last_over_time(claude_requests_total{job=~"route-.*"}[1h]))`)
		if !cmp.Equal(logged, want) || !cmp.Equal(counted, want) {
			return fmt.Errorf("the log has %v, and Prometheus %v (%w)", logged, counted, err)
		}
		return nil
	})
}
