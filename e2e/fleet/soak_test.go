//go:build e2e && linux

package fleet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// longestBurst is no more calls than the proxies' queues hold.
const longestBurst = 50_000

func startProxies(t testing.TB, program, api string, server *rig.Exporter) (pair []*rig.Exporter) {
	for range 2 {
		pair = append(pair, rig.StartExporter(t, program, api, labels,
			"STOPSCOPE_STORAGE_DISABLED=true", "OTEL_EXPORTER_OTLP_ENDPOINT="+server.WebURL, "OTEL_LOGS_EXPORTER=otlp"))
	}
	return pair
}

// pager notes each alert that is announced, as its name and its job.
type pager struct {
	mu     sync.Mutex
	alerts []string
}

func (p *pager) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var notification struct{ Alerts []rig.Alert }
	_ = json.NewDecoder(r.Body).Decode(&notification)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range notification.Alerts {
		if name := a.Labels["alertname"] + " " + a.Labels["job"]; !slices.Contains(p.alerts, name) {
			p.alerts = append(p.alerts, name)
		}
	}
}

func (p *pager) want(alerts ...string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Equal(p.alerts, alerts) {
		return fmt.Errorf("the alerts are %q, want %q", p.alerts, alerts)
	}
	return nil
}

func TestTheChartCountsEachCallOnceThroughDeploysAndRestarts(t *testing.T) {
	api, l, paged := startAPI(t), newLedger(), &pager{}
	webhook := httptest.NewServer(paged)
	defer webhook.Close()
	server := rig.StartExporter(t, binary, api, labels, "STOPSCOPE_ALERT_WEBHOOK_URL="+webhook.URL)
	proxies := startProxies(t, cmp.Or(*earlier, binary), api, server)
	var serverPeak, proxyPeak float64
	oldIsEarlier := *earlier != ""
	stopServer := func() {
		serverPeak = max(serverPeak, server.PeakMegabytes())
		server.Stop()
	}
	// deploy replaces the proxies, and meanwhile runs after the old ones have been told to stop.
	deploy := func(meanwhile func()) {
		old := proxies
		proxies = startProxies(t, binary, api, server)
		for _, p := range old {
			if !oldIsEarlier {
				proxyPeak = max(proxyPeak, p.PeakMegabytes())
			}
			p.Terminate()
		}
		oldIsEarlier = false
		meanwhile()
		for _, p := range old {
			p.AwaitExit()
		}
	}
	duringOutage, seed := min(*calls/10, longestBurst), uint64(0)
	play := func(n int) {
		seed++
		l.play(t, n, seed, proxies...)
	}
	// The callers would take both processors from a server that shares their machine, so it catches up after each burst.
	playRound := func() {
		for left := (*calls - 2*duringOutage) / 4; left > 0; left -= longestBurst {
			play(min(left, longestBurst))
			l.awaitLog(t, server)
		}
	}

	playRound()
	l.book("job-0", "team-0", figures{Calls: batchItems, USD: batchItems * asInput * models[0].usd / 2e6})
	l.downloadBatch(t, proxies[0])
	l.downloadBatch(t, proxies[1])
	deploy(playRound)

	stopServer()
	play(duringOutage)
	server.Start()
	l.downloadBatch(t, proxies[0])
	deploy(playRound)

	stopServer()
	play(duringOutage)
	rig.Check(t, l.call(proxies[0].ProxyURL, "job-7", spendLimit, rand.New(rand.NewPCG(0, 0))))
	stopping := proxies[0]
	deploy(func() {
		stopping.AwaitLog("tried until the drain timeout")
		server.Start()
	})
	playRound()

	l.wantIn(t, server)
	rig.Eventually(t, rig.Patience, func() error { return paged.want("ClaudeSpendLimitReached job-7") })
	for _, p := range proxies {
		proxyPeak = max(proxyPeak, p.PeakMegabytes())
	}
	t.Logf("%d calls; peak memory: %.0f MB in the server, %.0f MB in a proxy", *calls, max(serverPeak, server.PeakMegabytes()), proxyPeak)
}

func TestOneExporterCountsTheSame(t *testing.T) {
	api, l := startAPI(t), newLedger()
	exporter := rig.StartExporter(t, binary, api, labels)
	l.play(t, *calls, 1, exporter)
	l.wantIn(t, exporter)
	rig.Check(t, send("GET", exporter.WebURL+"/metrics", "", nil))
	t.Logf("%d calls; peak memory: %.0f MB", *calls, exporter.PeakMegabytes())
}

func (l *ledger) awaitLog(t *testing.T, server *rig.Exporter) {
	rig.Eventually(t, rig.Patience, func() error {
		logged, err := totalsBy(server, "job")
		if err == nil && logged["job-1"].Calls < l.by["job"]["job-1"].Calls {
			err = errors.New("the log is behind")
		}
		return err
	})
}

// wantIn holds the ledger against the tiles' queries and the log's totals.
func (l *ledger) wantIn(t *testing.T, server *rig.Exporter) {
	for by, field := range map[string]string{"job": "job", "team": "label.team"} {
		rig.Eventually(t, rig.Patience, func() error {
			tiles, err := tilesBy(t, server, by)
			logged, logErr := totalsBy(server, field)
			for name, got := range map[string]map[string]figures{"the tiles": tiles, "the log": logged} {
				if diff := gocmp.Diff(l.by[by], got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
					err = errors.Join(err, fmt.Errorf("%s by %s (-want +got):\n%.1500s", name, by, diff))
				}
			}
			return errors.Join(err, logErr)
		})
	}
}

func tilesBy(t *testing.T, server *rig.Exporter, label string) (map[string]figures, error) {
	var sums [4]map[string]float64
	for i, metric := range []string{"requests", "errors", "refusals", "cost_usd"} {
		var err error
		if sums[i], err = rig.Query(t.Context(), server.WebURL, fmt.Sprintf("sum by (%s) (sum_over_time(stopscope:claude_%s:increase[1d]))", label, metric)); err != nil {
			return nil, err
		}
	}
	tiles := map[string]figures{}
	for series := range sums[0] {
		var value string
		_, _ = fmt.Sscanf(series, "{"+label+"=%q}", &value)
		tiles[value] = figures{sums[0][series], sums[1][series], sums[2][series], sums[3][series]}
	}
	return tiles, nil
}

func totalsBy(server *rig.Exporter, field string) (map[string]figures, error) {
	resp, err := client.Get(server.WebURL + "/api/v1/calls/totals?by=" + field)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	totals := map[string]figures{}
	for _, row := range gjson.GetBytes(body, "rows").Array() {
		totals[row.Map()[field].Str] = figures{row.Get("calls").Num, row.Get("errors").Num, row.Get("refusals").Num, row.Get("cost_usd").Num}
	}
	if coverage := gjson.GetBytes(body, "coverage"); coverage.Get("partial").Bool() {
		err = fmt.Errorf("the log's answer is not whole: %s", coverage)
	}
	return totals, err
}

// BenchmarkProxyThroughput takes this build and an earlier one in turn, each in the chart's layout with a server of its own.
func BenchmarkProxyThroughput(b *testing.B) {
	const made = 40_000
	api, programs := startAPI(b), map[string]string{"now": binary}
	if *earlier != "" {
		programs["earlier"] = *earlier
	}
	for name, program := range programs {
		b.Run(name, func(b *testing.B) {
			proxy := startProxies(b, program, api, rig.StartExporter(b, program, api, labels))[0]
			before, began := proxy.CPUTime(), time.Now()
			newLedger().play(b, made, 1, proxy)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(made/time.Since(began).Seconds(), "calls/s")
			b.ReportMetric(float64((proxy.CPUTime()-before).Microseconds())/made, "proxy-CPU-µs/call")
		})
	}
}
