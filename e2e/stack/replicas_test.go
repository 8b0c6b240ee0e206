//go:build e2e

package stack

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/catalog"
)

const replicasJob = "replicas"

func TestReplicasSumExactlyThroughFaults(t *testing.T) {
	t.Parallel()
	stack, api := rig.StartStack(t), startAPI(t)
	startReplica := func() *rig.Exporter {
		env := append(rig.PushEnv(replicasJob, stack.HTTPEndpoint), "STOPSCOPE_STORAGE_DISABLED=true")
		return rig.StartExporter(t, exporterBinary, api.url, env...)
	}
	lb := &balancer{t: t, replicas: []*rig.Exporter{startReplica(), startReplica(), startReplica()}}
	mix := []*exchange{
		api.exchange(t, "stop-end_turn-sse"), api.exchange(t, "stop-tool_use-json"), api.exchange(t, "refusal-cyber-sse"),
		api.exchange(t, "fallback-rescued-sse"), api.exchange(t, "error-529"),
	}
	stopTraffic := lb.startTraffic(mix)
	awaitReplicas := func(n int) {
		awaitResult(t, stack.PrometheusURL, fmt.Sprintf("count(count by (instance) (last_over_time(claude_requests_total[1h]))) == %d", n))
	}
	awaitReplicas(3)

	t.Log("the Collector restarts, and a series is born while it is down")
	stack.Collector.Stop()
	lb.finish(lb.begin(api.exchange(t, "spend-tier-cap"), 0))
	awaitMetric(t, lb.replicas[0].WebURL, "stopscope_export_failures_total")
	stack.Collector.Start()
	awaitResult(t, stack.PrometheusURL, `claude_errors_total{class="spend_limit"} > 0`)

	replace := func(i int) {
		old := lb.swap(i, startReplica())
		// This stream is still open when the signal comes.
		open := beginAt(old, mix[0], 2*time.Second)
		old.Stop()
		lb.finish(open)
	}
	t.Log("Prometheus crashes; a series is born and a replica is replaced while it is down")
	stack.Prometheus.Kill()
	lb.finish(lb.begin(api.exchange(t, "error-401"), 0))
	replace(0)
	awaitMetric(t, stack.CollectorTelemetryURL, "otelcol_exporter_queue_size")
	stack.Prometheus.Start()

	t.Log("the other replicas are replaced")
	replace(1)
	replace(2)
	awaitReplicas(6)
	stopTraffic()

	served := api.ledger(replicasJob)
	t.Logf("%d calls", len(served))
	wantTotals(t, stack.PrometheusURL, replicasJob, served)
	wantNothing(t, stack.PrometheusURL, "absent(sum(last_over_time(stopscope_export_failures_total[1h])) > 0)")
	wantAlert(t, stack, replicasJob, "ClaudeSpendLimitReached", "spend", func() {})
	wantFigure(t, stack, replicasJob, "Spend-limit errors", 1)
	var output float64
	for series, tokens := range servedTotals(t, served, catalog.Tokens) {
		if strings.Contains(series, `type="output"`) {
			output += tokens
		}
	}
	wantFigure(t, stack, replicasJob, "Output tokens", output)
}

// awaitMetric waits until a process's /metrics has a series of that name above 0.
func awaitMetric(t *testing.T, url, name string) {
	t.Helper()
	rig.Eventually(t, rig.Patience, func() error {
		if !regexp.MustCompile(`(?m)^` + name + `\b.* [1-9]\S*$`).MatchString(get(t, url+"/metrics", "")) {
			return fmt.Errorf("%s has no %s above 0", url, name)
		}
		return nil
	})
}

// A balancer spreads calls over the replicas, and requires each answer to be just what the API sent.
type balancer struct {
	t    *testing.T
	next atomic.Int64

	// mu is held for reading until a call's headers arrive, so that no call is sent to a replica that was taken out.
	mu       sync.RWMutex
	replicas []*rig.Exporter
}

type pendingCall struct {
	exchange *exchange
	resp     *http.Response
	err      error
}

func (b *balancer) swap(i int, fresh *rig.Exporter) (old *rig.Exporter) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old, b.replicas[i] = b.replicas[i], fresh
	return old
}

func (b *balancer) begin(e *exchange, pause time.Duration) *pendingCall {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return beginAt(b.replicas[b.next.Add(1)%int64(len(b.replicas))], e, pause)
}

func beginAt(replica *rig.Exporter, e *exchange, pause time.Duration) *pendingCall {
	req, err := http.NewRequest(e.Request.Method, replica.ProxyURL+e.Request.Path, strings.NewReader(e.Request.Body))
	if err != nil {
		return &pendingCall{exchange: e, err: err}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+replicasJob)
	req.Header.Set(exchangeHeader, e.ID)
	req.Header.Set(pauseHeader, pause.String())
	resp, err := (&http.Client{Timeout: rig.Patience}).Do(req)
	return &pendingCall{e, resp, err}
}

func (b *balancer) finish(c *pendingCall) {
	if err := c.check(); err != nil {
		b.t.Errorf("a caller noticed, on %s: %v", c.exchange.ID, err)
	}
}

func (c *pendingCall) check() error {
	if c.err != nil {
		return c.err
	}
	defer c.resp.Body.Close()
	body, err := io.ReadAll(c.resp.Body)
	if err == nil && (c.resp.StatusCode != c.exchange.Response.Status || string(body) != c.exchange.body()) {
		return fmt.Errorf("the answer was changed to %s %q", c.resp.Status, body)
	}
	return err
}

// startTraffic keeps several callers busy until stop is called or the test ends.
func (b *balancer) startTraffic(mix []*exchange) (stop func()) {
	var (
		callers sync.WaitGroup
		stopped atomic.Bool
	)
	for _, e := range slices.Concat(mix, mix) {
		callers.Go(func() {
			for !stopped.Load() && !b.t.Failed() {
				b.finish(b.begin(e, 100*time.Millisecond))
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		callers.Wait()
	}
	b.t.Cleanup(stop)
	return stop
}
