package store

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/model"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// A process exports counters as the library does.
type process struct {
	job, instance string
	started       time.Time
	noZeros       bool
	counters      []*counter
}

type counter struct {
	metric *catalog.Metric
	labels []string
	value  float64
	sent   bool
}

func newProcess(job string, n int) *process {
	return &process{job: job, instance: fmt.Sprint(catalog.RandomInstance, job, n), started: time.Now()}
}

// add takes pairs of a label's name and its value.
func (s *process) add(m *catalog.Metric, n float64, labels ...string) {
	i := slices.IndexFunc(s.counters, func(c *counter) bool { return c.metric == m && slices.Equal(c.labels, labels) })
	if i < 0 {
		i, s.counters = len(s.counters), append(s.counters, &counter{metric: m, labels: labels})
	}
	s.counters[i].value += n
}

func (s *process) export() pmetric.Metrics {
	md, info := gauges(s.job, catalog.BuildInfo.Name, 1)
	info.Gauge().DataPoints().At(0).SetStartTimestamp(pcommon.NewTimestampFromTime(s.started))
	resource := md.ResourceMetrics().At(0)
	resource.Resource().Attributes().PutStr("service.instance.id", s.instance)
	for _, c := range s.counters {
		m := resource.ScopeMetrics().At(0).Metrics().AppendEmpty()
		m.SetName(c.metric.Name)
		m.SetEmptySum().SetIsMonotonic(true)
		m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		point := func(at time.Time, value float64) {
			p := m.Sum().DataPoints().AppendEmpty()
			p.SetStartTimestamp(pcommon.NewTimestampFromTime(s.started))
			p.SetTimestamp(pcommon.NewTimestampFromTime(at))
			p.SetDoubleValue(value)
			for pair := range slices.Chunk(c.labels, 2) {
				p.Attributes().PutStr(pair[0], pair[1])
			}
		}
		if !c.sent && !s.noZeros {
			point(time.Now().Add(-time.Second), 0)
		}
		point(time.Now(), c.value)
		c.sent = true
	}
	return md
}

const refusals = "stopscope:claude_refusals:increase"

func (f *fixture) wantRefusals(n float64) {
	f.t.Helper()
	wait(time.Second)
	f.want("sum_over_time("+refusals+"[30d])", n)
}

func TestAFleetIsCountedExactlyAtEveryResolution(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, rareUpkeep)
		random := rand.New(rand.NewPCG(3, 4))
		pods := []*process{newProcess("api", 0), newProcess("api", 1), newProcess("api", 2)}
		pods[2].instance, pods[2].noZeros = "pod", true
		var total float64
		refuse := func(s *process) pmetric.Metrics {
			n := float64(random.IntN(4))
			s.add(catalog.Refusals, n, "category", fmt.Sprint(random.IntN(3)))
			total += n
			return s.export()
		}
		var late []pmetric.Metrics
		for i := range 250 {
			wait(time.Duration(5000+random.IntN(120_000)) * time.Millisecond)
			pod := pods[random.IntN(3)]
			switch random.IntN(40) {
			case 0:
				pod.started, pod.counters = time.Now().Add(-2*time.Second), nil
				if !pod.noZeros {
					pod.instance += "x"
				}
			case 1:
				f.restart()
			}
			export := refuse(pod)
			f.send(export)
			if random.IntN(5) == 0 {
				f.send(export)
			}
			for late = append(late, refuse(newProcess("cron", i))); len(late) > random.IntN(9); late = late[1:] {
				f.send(late[0])
				f.send(late[0])
			}
		}
		for _, export := range late {
			f.send(export)
		}
		f.wantRefusals(total)
		f.want("claude_refusals_total", total)
		f.want("group(last_over_time("+refusals+"1h[1d]))", 1)
		f.wantNoFaults()

		// The second form of the selector is read from the samples themselves.
		now := time.Now().Unix()
		for i := range 60 {
			window := []int64{300, 1800, 3600, 7200, 1 + random.Int64N(12_000)}[i%5]
			first := now - random.Int64N(15_000)
			if i%2 == 0 || i%5 < 4 {
				first -= first % min(window, 3600)
			}
			ask := func(selector string) (answer struct{ Data struct{ Result model.Matrix } }) {
				w := f.ask("query_range", "query", fmt.Sprintf("sum by (job, category) (sum_over_time(%s[%ds]))", selector, window),
					"start", fmt.Sprint(first), "end", fmt.Sprint(first+int64(i%3)*window), "step", fmt.Sprint(window))
				equal(t, "the status", w.Code, 200)
				check(t, json.Unmarshal(w.Body.Bytes(), &answer))
				return answer
			}
			equal(t, fmt.Sprint(window, " s from ", first), ask(refusals), ask(`{__name__=~"`+refusals+`|none"}`))
		}
	})
}

func TestTotalsFromBeforeTheHistoryAreNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := newProcess("app", 0)
		old.add(catalog.Refusals, 24_765)
		old.export()
		wait(30 * 24 * time.Hour)
		f := start(t, Config{}, rareUpkeep)
		f.send(old.export())
		f.wantRefusals(0)
		old.add(catalog.Refusals, 2)
		f.send(old.export())
		f.wantRefusals(2)

		// What it counts while it sleeps, or the store does, is news.
		wait(5 * time.Hour)
		old.add(catalog.Refusals, 3)
		f.send(old.export())
		f.wantRefusals(5)
		f.restart()
		old.add(catalog.Refusals, 4)
		f.send(old.export())
		f.wantRefusals(9)
	})
}

func TestShortRunsCrowdOutNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		const runs, series = 600, 90
		for i := range runs {
			wait(50 * time.Millisecond)
			run := newProcess("cron", i)
			for n := range series {
				run.add(catalog.Refusals, 1, "category", fmt.Sprint(n))
			}
			if i == runs-1 {
				run.add(catalog.Errors, 1, "class", "spend_limit")
			}
			equal(t, "rejected", f.send(run.export()).RejectedDataPoints(), 0)
		}
		other := newProcess("checkout", 0)
		other.add(catalog.Errors, 1, "class", "spend_limit")
		f.send(other.export())
		wait(2 * defaultInterval)
		f.wantRefusals(runs * series)
		f.want("claude_refusals_total", runs*series)
		f.want(`count({job="cron"}) < bool 1500`, 1)
		f.want(`sum_over_time(stopscope:claude_errors:increase{class="spend_limit"}[1h])`, 2)
		f.wantNoFaults()
	})
}

func TestNoFloodCrowdsOutAnErrorOrDropsACount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, func(l *tuning) { l.OtherSeries, l.Series = 100, 200 })
		equal(t, "other programs' series rejected", f.sendGauges("noisy", "junk", 1000) >= 900, true)
		f.wantFault(fault.SeriesLimit, "active series")
		flood := newProcess("noisy", 0)
		for n := range 2000 {
			flood.add(catalog.Refusals, 1, "model", fmt.Sprint(n%1000), "team", fmt.Sprint(n))
		}
		equal(t, "rejected of a flood", f.send(flood.export()).RejectedDataPoints(), 0)
		app := newProcess("app", 0)
		app.add(catalog.Errors, 1, "class", "spend_limit", "model", "m")
		f.send(app.export())
		f.wantRefusals(2000)
		f.want("sum by (team) (claude_refusals_total)", 2000)
		f.want(`claude_errors_total{job="app", class="spend_limit"}`, 1)
		f.want(`count({job="noisy"}) < bool 600`, 1)
	})
}

func TestGaugesAreCombinedOverInstances(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		report := func(instance string, value int64) {
			for _, m := range []*catalog.Metric{catalog.ActiveRequests, catalog.RateLimitRemaining} {
				md, gauge := gauges("app", m.Name, 1)
				md.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.instance.id", instance)
				gauge.Gauge().DataPoints().At(0).SetIntValue(value)
				f.send(md)
			}
			wait(time.Minute)
		}
		report("a", 3)
		report("b", 5)
		f.want("stopscope:claude_requests_active:sum", 8)
		f.want("stopscope:claude_ratelimit_remaining:min", 3)
		report("b", 5)
		report("b", 5)
		f.want("stopscope:claude_requests_active:sum", 5)
		f.want("stopscope:claude_ratelimit_remaining:min", 5)
	})
}

func TestItsOwnExportThatComesBackIsLeftOut(t *testing.T) {
	for name, c := range map[string]struct{ instance, echoJob string }{
		"as it was sent":                  {catalog.RandomInstance + "a", "app"},
		"under an instance of the user's": {"pod", "app"},
		"renamed by a Collector":          {catalog.RandomInstance + "a", "shop/app"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, Config{})
				exporter, err := f.Exporter(t.Context())
				check(t, err)
				echo := &process{job: c.echoJob, instance: c.instance, started: time.Now()}
				for range 2 {
					f.Count(refusedCall("app", time.Now()))
					echo.add(catalog.Refusals, 1)
					f.send(echo.export()) // The first comes before the process has written anything itself.
					wait(10 * time.Second)
					check(t, exporter.Export(t.Context(), &metricdata.ResourceMetrics{
						Resource: resource.NewSchemaless(attribute.String("service.name", "app"), attribute.String("service.instance.id", c.instance)),
					}))
				}
				f.wantRefusals(2)
				f.wantNoFaults()
			})
		})
	}
}

func TestClaudeCodesDeltasAreIgnoredQuietly(t *testing.T) {
	f := start(t, Config{})
	md, m := gauges("claude-code", "claude_code.token.usage", 0)
	m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	m.Sum().DataPoints().AppendEmpty()
	equal(t, "rejected", f.send(md).RejectedDataPoints(), 0)
	f.wantNoFaults()
	f.counted.Range(func(reason, _ any) bool { t.Errorf("a failure was counted as %s", reason); return true })
}
