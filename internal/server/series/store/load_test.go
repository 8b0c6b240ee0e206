package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/prometheus/storage"
	"golang.org/x/sync/errgroup"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/sim/alertsim"
)

const (
	day = 24 * time.Hour
	// queriesAtOnce is as in the UI's api.js.
	queriesAtOnce = 4
)

// stepOf is what the UI chooses for a range, by a panel's maxDataPoints.
var stepOf = map[time.Duration]map[int]time.Duration{
	day:      {60: 30 * time.Minute, 180: 10 * time.Minute},
	15 * day: {60: 6 * time.Hour, 180: 2 * time.Hour},
}

var labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)

// requestsOf lists what the UI asks for when it opens a dashboard on the span up to end.
func requestsOf(b *testing.B, dashboard []byte, end time.Time, span time.Duration) (requests []string) {
	var board struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			MaxDataPoints int
			FieldConfig   struct {
				Defaults struct{ Custom struct{ DrawStyle string } }
			}
			Targets []struct {
				Expr    string
				Instant bool
			}
		}
	}
	check(b, json.Unmarshal(dashboard, &board))
	pairs := []string{"$group_by", "team", "$__range_s", fmt.Sprint(span.Seconds()), "$__range", span.String()}
	for _, v := range board.Templating.List {
		pairs = append(pairs, "$"+v.Name, ".*")
	}
	expand := strings.NewReplacer(pairs...).Replace
	start := end.Add(-span)

	for _, v := range board.Templating.List {
		if m := labelValues.FindStringSubmatch(v.Query); m != nil {
			requests = append(requests, "label/"+m[2]+"/values?"+url.Values{"match[]": {expand(m[1])}, "start": unix(start), "end": unix(end)}.Encode())
		}
	}
	for _, p := range board.Panels {
		step := stepOf[span][p.MaxDataPoints]
		for _, t := range p.Targets {
			over := func(interval time.Duration) []string {
				text := strings.NewReplacer(" offset -$__interval", "", "$__interval", interval.String())
				return []string{text.Replace(expand(t.Expr))}
			}
			at := func(when time.Time, interval time.Duration) string {
				return "query?" + url.Values{"query": over(interval), "time": unix(when)}.Encode()
			}
			between := func(first, last time.Time) string {
				return "query_range?" + url.Values{"query": over(step), "start": unix(first), "end": unix(last), "step": {step.String()}}.Encode()
			}
			switch {
			case t.Instant:
				requests = append(requests, at(end, span))
			case p.FieldConfig.Defaults.Custom.DrawStyle == "bars":
				// The first and last bar are cut to the range.
				first, last := start.Truncate(step).Add(step), end.Add(-time.Second).Truncate(step)
				requests = append(requests, at(first, first.Sub(start)), between(first.Add(step), last), at(end, end.Sub(last)))
			default:
				requests = append(requests, between(start, end))
			}
		}
	}
	return requests
}

func unix(t time.Time) []string { return []string{fmt.Sprint(t.Unix())} }

func fetch(server *httptest.Server, request string) (string, error) {
	resp, err := server.Client().Get(server.URL + "/api/v1/" + request)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", request, body)
	}
	return string(body), err
}

// BenchmarkDashboardLoad times every request of each dashboard over a history of 15 days, in which each busy series
// gains in every period. It also reports how long that history, as release fdf1692 wrote it, takes to open the first time.
func BenchmarkDashboardLoad(b *testing.B) {
	files, err := dashboards.Generate(dashboards.Config{Labels: []string{"team"}})
	check(b, err)
	for _, c := range []struct {
		name string
		deployment
		spans []time.Duration
	}{
		{"fleet", deployment{20, 2, service, day, day, 5 * time.Minute}, []time.Duration{day, 15 * day}},
		{"cron", deployment{1, 1, script, 10 * time.Second, time.Minute, 10 * time.Second}, []time.Duration{15 * day}},
		// These export less often, to be quicker to write. Their hourly sums are as many.
		{"pods-x10", deployment{20, 20, service, day, day, time.Hour}, []time.Duration{15 * day}},
		{"services-x10", deployment{200, 2, service, day, day, time.Hour}, []time.Duration{15 * day}},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir, end := b.TempDir(), time.Now().Truncate(time.Second)
			cost := c.write(b, dir, end.Add(-15*day), end)
			began := time.Now()
			f := start(b, Config{Path: dir, Retention: 16 * day})
			upgrade := time.Since(began)
			f.want("sum_over_time(stopscope:claude_cost_usd:increase[30d])", cost)
			check(b, f.db.Use(b.Context(), func(db *history.Handle) error { return db.Compact(b.Context()) }))
			server := httptest.NewServer(f.handler)
			defer server.Close()
			for _, span := range c.spans {
				for _, name := range slices.Sorted(maps.Keys(files)) {
					b.Run(fmt.Sprintf("%dd/%s", span/day, strings.TrimSuffix(name, ".json")), func(b *testing.B) {
						load(b, server, requestsOf(b, files[name], end, span))
						b.ReportMetric(upgrade.Seconds(), "upgrade-s")
					})
				}
			}
		})
	}
}

func load(b *testing.B, server *httptest.Server, requests []string) {
	defer reportCPU(b)()
	for b.Loop() {
		var loading errgroup.Group
		loading.SetLimit(queriesAtOnce)
		for _, request := range requests {
			loading.Go(func() error { _, err := fetch(server, request); return err })
		}
		check(b, loading.Wait())
	}
}

func reportCPU(b *testing.B) func() {
	used := func() float64 {
		families, err := prometheus.DefaultGatherer.Gather()
		check(b, err)
		for _, family := range families {
			if family.GetName() == "process_cpu_seconds_total" {
				return family.GetMetric()[0].GetCounter().GetValue()
			}
		}
		return 0
	}
	before := used()
	return func() { b.ReportMetric(1000*(used()-before)/float64(b.N), "cpu-ms/op") }
}

type ruleStorage struct {
	storage.Queryable
	appender func(context.Context) storage.AppenderV2
}

func (s ruleStorage) AppenderV2(ctx context.Context) storage.AppenderV2 { return s.appender(ctx) }

// BenchmarkFleetUpkeep times what 20 services of 2 pods cost without a reader: one export of them all, which
// comes every 10 seconds, and a minute's evaluations of the alerts. Only the first few minutes have traffic, so pass -benchtime=2x.
func BenchmarkFleetUpkeep(b *testing.B) {
	dir, end := b.TempDir(), time.Now()
	deployment{20, 2, service, day, day, defaultInterval}.write(b, dir, end.Add(-time.Hour), end)
	f := start(b, Config{Path: dir})
	file, err := alerts.Rules(alerts.DefaultConfig())
	check(b, err)
	b.Run("alerts", func(b *testing.B) {
		check(b, f.ForRules(b.Context(), func(view storage.Queryable, appender func(context.Context) storage.AppenderV2) error {
			server := alertsim.Load(b, file, ruleStorage{view, appender})
			server.Groups = server.Groups[1:] // Only Prometheus sums counters by rule.
			defer reportCPU(b)()
			for at := end; b.Loop(); {
				for range time.Minute / defaultInterval {
					server.Evaluate(at)
					at = at.Add(defaultInterval)
				}
			}
			return nil
		}))
	})
	b.Run("export", func(b *testing.B) {
		var pods []*process
		for pod := range 40 {
			pods = append(pods, newProcess(fmt.Sprint("live-", pod/2), pod))
			for n := range 500 {
				pods[pod].add(catalog.Tokens, 1, "provider", "anthropic", "operation", "messages", "model", "m", "type", "input", "team", fmt.Sprint(n))
			}
			f.send(pods[pod].export())
		}
		defer reportCPU(b)()
		for b.Loop() {
			for _, pod := range pods {
				for _, c := range pod.counters {
					c.value++
				}
				equal(b, "rejected", f.send(pod.export()).RejectedDataPoints(), 0)
			}
		}
	})
}
