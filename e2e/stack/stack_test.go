//go:build e2e

package stack

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// world is one stack and one API. Alerts are per job, so each story has a job, and an API key, of its own.
type world struct {
	*rig.Stack
	api        *api
	typeScript string
}

func TestFromCallToAlert(t *testing.T) {
	t.Parallel()
	w := world{typeScript: installTypeScriptApp(t), api: startAPI(t), Stack: rig.StartStack(t)}
	stories := map[string]func(*testing.T){
		"recorded traffic from Go":         w.goSDK,
		"recorded traffic from TypeScript": w.typeScriptSDK,
		"one spend limit":                  w.spendLimit,
		"refused batch":                    w.refusedBatch,
		"every route counts once":          w.everyRoute,
		"every panel has data":             w.panels,
	}
	for sdk, start := range map[string]func(*testing.T, string) *caller{"go": w.goApp, "typescript": w.typeScriptApp} {
		stories["refusal spike in "+sdk] = func(t *testing.T) {
			w.incident(t, start, "refusals-"+sdk, "ClaudeRefusalSpike", "model",
				"stop-end_turn-json", "stop-end_turn-sse", "refusal-cyber-sse", "stop-tool_use-sse", "fallback-rescued-json")
		}
		stories["outage in "+sdk] = func(t *testing.T) {
			w.incident(t, start, "outage-"+sdk, "ClaudeInfrastructureErrors", "infrastructure",
				"stop-end_turn-sse", "error-529", "stream-error-after-200", "error-no-response")
		}
	}
	together(t, stories)

	// By now the quick stories have had as long as the slowest to raise a wrong alert.
	wantNoAlert(t, w.Stack, `job=~"spend.*", alertname!="ClaudeSpendLimitReached"`)
	// The recordings that these two replay include retired models, which have no price.
	wantNoAlert(t, w.Stack, `job=~"refusals-.*", layer!="model", blind_spot!="unpriced"`)
	wantNoAlert(t, w.Stack, `job=~"outage-.*", layer!="infrastructure", blind_spot!="unpriced"`)
	wantNoAlert(t, w.Stack, `job="batch", alertname!="ClaudeBatchRefusals"`)
	wantHealthyPipeline(t, w.Stack)
}

func (w world) goApp(t *testing.T, job string) *caller {
	return startGoApp(t, job, w.api.url, rig.PushEnv(job, w.HTTPEndpoint)...)
}

func (w world) typeScriptApp(t *testing.T, job string) *caller {
	app, _ := w.behindProxy(t, job, "STOPSCOPE_STORAGE_DISABLED=true")
	return app
}

func (w world) behindProxy(t *testing.T, job string, env ...string) (*caller, *rig.Exporter) {
	exporter := rig.StartExporter(t, exporterBinary, w.api.url, append(rig.PushEnv(job, w.HTTPEndpoint), env...)...)
	return startCaller(t, exec.Command("node", w.typeScript), job, exporter.ProxyURL), exporter
}

func (w world) goSDK(t *testing.T) {
	const job = "go-sdk"
	app := startGoApp(t, job, w.api.url, append(rig.PushEnv(job, w.GRPCEndpoint), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")...)
	app.send(w.api.recorded...)
	app.exit()
	wantTotals(t, w.PrometheusURL, job, w.api.ledger(job))

	// The same again, pushed to the exporter's own store with no Collector.
	exporter := rig.StartExporter(t, exporterBinary, w.api.url)
	app = startGoApp(t, job+"-embedded", w.api.url, rig.PushEnv(job, exporter.WebURL)...)
	app.send(w.api.recorded...)
	app.exit()
	wantSameSeries(t, w.PrometheusURL, exporter.WebURL, job)
}

func (w world) typeScriptSDK(t *testing.T) {
	const job = "typescript-sdk"
	app, exporter := w.behindProxy(t, job)
	app.send(w.api.direct()...)
	app.exit()
	wantTotals(t, w.PrometheusURL, job, w.api.ledger(job))
	wantSameSeries(t, w.PrometheusURL, exporter.WebURL, job)
}

func (w world) spendLimit(t *testing.T) {
	// Slack would read this name as a mention.
	const job = "spend <!channel>"
	// At the default interval, only the flush on exit can report this.
	app := startGoApp(t, job, w.api.url, "OTEL_SERVICE_NAME="+job, "OTEL_EXPORTER_OTLP_ENDPOINT="+w.HTTPEndpoint)
	app.send(w.api.exchange(t, "spend-tier-cap"))
	app.exit()
	wantAlert(t, w.Stack, job, "ClaudeSpendLimitReached", "spend", func() {})
	wantTotals(t, w.PrometheusURL, job, w.api.ledger(job))
	wantFigure(t, w.Stack, job, "Spend-limit errors", 1)
}

// incident sends recorded traffic, and then repeats a mix of exchanges until the alert arrives.
func (w world) incident(t *testing.T, start func(*testing.T, string) *caller, job, alert, layer string, mix ...string) {
	app := start(t, job)
	app.send(w.api.healthy()...)
	wantTotals(t, w.PrometheusURL, job, w.api.ledger(job))
	wantNoAlert(t, w.Stack, fmt.Sprintf(`job=%q, blind_spot!="unpriced"`, job))

	wantAlert(t, w.Stack, job, alert, layer, func() {
		for _, id := range mix {
			app.send(w.api.exchange(t, id))
		}
	})
	app.exit()
	wantTotals(t, w.PrometheusURL, job, w.api.ledger(job))
}

func (w world) refusedBatch(t *testing.T) {
	const job = "batch"
	results := batchResults(200, 100)
	w.api.add(results)
	app := w.goApp(t, job)
	app.send(results)
	app.exit()
	wantAlert(t, w.Stack, job, "ClaudeBatchRefusals", "model", func() {})
	wantTotals(t, w.PrometheusURL, job, w.api.ledger(job))
	wantFigure(t, w.Stack, job, "Refused batch items", 100)
}

func (w world) panels(t *testing.T) {
	const job = "everything"
	app := w.goApp(t, job)
	for _, e := range slices.Concat(w.api.recorded, w.api.scenarios) {
		app.try(e)
	}
	// A stream that stays open, to be seen in flight.
	open := w.api.exchange(t, "stream-caller-leaves").call()
	open.Leave = false
	rig.Check(t, json.NewEncoder(app.stdin).Encode(open))

	// Budgets need days of calls, which they get in e2e/calls. Only the proxy passes requests unread.
	// Only a server finds mistakes and cache misses, and no caller here waits long enough to stall.
	unreached := regexp.MustCompile(`claude_(budget_|mistake|cache_misses|wasted|stalls)`)
	queries := slices.DeleteFunc(loadPanelQueries(t), func(q panelQuery) bool {
		return unreached.MatchString(q.Expr) || q.panel == "Unread" || q.panel == "Passed unread by job and reason"
	})
	wantData(t, w.Stack, job, 15*time.Minute, queries...)
}
