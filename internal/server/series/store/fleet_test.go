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
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// A sender is a process that exports counters as the library does.
type sender struct {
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

func newSender(job string, n int) *sender {
	return &sender{job: job, instance: fmt.Sprint(catalog.RandomInstance, job, n), started: time.Now()}
}

// add takes pairs of a label's name and its value.
func (s *sender) add(m *catalog.Metric, n float64, labels ...string) {
	i := slices.IndexFunc(s.counters, func(c *counter) bool { return c.metric == m && slices.Equal(c.labels, labels) })
	if i < 0 {
		i, s.counters = len(s.counters), append(s.counters, &counter{metric: m, labels: labels})
	}
	s.counters[i].value += n
}

func (s *sender) export() pmetric.Metrics {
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
		f := start(t, Config{}, rareUpkeep, func(l *tuning) { l.catalogued.Series = 3000 })
		random := rand.New(rand.NewPCG(3, 4))
		pods := []*sender{newSender("api", 0), newSender("api", 1), newSender("api", 2)}
		pods[2].instance, pods[2].noZeros = "pod", true
		var total float64
		refuse := func(s *sender) pmetric.Metrics {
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
				if i < 60 { // A pooled run that is sent again across a restart would count twice.
					f.restart()
				}
			}
			export := refuse(pod)
			f.send(export)
			if random.IntN(5) == 0 {
				f.send(export)
			}
			for late = append(late, refuse(newSender("cron", i))); len(late) > random.IntN(9); late = late[1:] {
				f.send(late[0])
				f.send(late[0])
			}
		}
		for _, export := range late {
			f.send(export)
		}
		f.wantRefusals(total)
		f.want(`group(last_over_time(claude_refusals_total{instance=~"pool-.*"}[1d]))`, 1)
		f.want("group(last_over_time("+refusals+"1h[1d]))", 1)
		f.wantNoTrouble()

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
		old := newSender("app", 0)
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
			run := newSender("cron", i)
			for n := range series {
				run.add(catalog.Refusals, 1, "category", fmt.Sprint(n))
			}
			if i == runs-1 {
				run.add(catalog.Errors, 1, "class", "spend_limit")
			}
			equal(t, "rejected", f.send(run.export()).RejectedDataPoints(), 0)
		}
		other := newSender("checkout", 0)
		other.add(catalog.Errors, 1, "class", "spend_limit")
		f.send(other.export())
		wait(2 * defaultInterval)
		f.wantRefusals(runs * series)
		f.want("claude_refusals_total", runs*series)
		f.want(`count({job="cron"}) < bool 7000`, 1)
		f.want(`sum_over_time(stopscope:claude_errors:increase{class="spend_limit"}[1h])`, 2)
		f.wantNoTrouble()
	})
}

func TestNoFloodCrowdsOutErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, rareUpkeep, func(l *tuning) { l.foreign.Series, l.catalogued.Series = 100, 3000 })
		equal(t, "foreign series rejected", f.sendGauges("noisy", "junk", 1000), 900)
		f.wantTrouble(fault.SeriesLimit, "100 active series")
		equal(t, "rejected of one job's flood", f.sendGauges("noisy", catalog.Requests.Prom(), 1000), 750)
		equal(t, "rejected of its own errors", f.sendGauges("noisy", catalog.Errors.Prom(), 5), 0)
		equal(t, "rejected of a large service", f.sendGauges("app", catalog.Requests.Prom(), 200), 0)
		for i := range 5 {
			f.sendGauges(fmt.Sprint("noisy", i), catalog.Errors.Prom(), 1)
			f.sendGauges(fmt.Sprint("noisy", i), catalog.Requests.Prom(), 1000)
		}
		equal(t, "rejected of a small service once all is full", f.sendGauges("small", catalog.Requests.Prom(), 5), 0)
		equal(t, "rejected of the large one's errors", f.sendGauges("app", catalog.Errors.Prom(), 20), 0)
		wait(time.Second)
		equal(t, "rejected of its series, which were known but for one", f.sendGauges("app", catalog.Requests.Prom(), 201), 1)
		f.set("own", 7)
		f.want("own", 7)

		for range 4 {
			wait(time.Hour)
			f.set("own", 7)
		}
		equal(t, "rejected hours later", f.sendGauges("late", catalog.Requests.Prom(), 200), 0)
		f.wantNoTrouble()
	})
}

func TestOneJobsRateIsNotAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, func(l *tuning) { l.catalogued.SamplesPerMinute = 15 })
		equal(t, "over the rate", f.sendGauges("noisy", catalog.Requests.Prom(), 20), 5)
		equal(t, "its errors", f.sendGauges("noisy", catalog.Errors.Prom(), 3), 0)
		equal(t, "another job's", f.sendGauges("app", catalog.Requests.Prom(), 15), 0)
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

func TestItsOwnExportThatComesBackCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		instance, echoJob string
		echoFirst         bool
	}{
		"after its own write":             {catalog.RandomInstance + "a", "app", false},
		"before its own write":            {catalog.RandomInstance + "a", "app", true},
		"under an instance of the user's": {"pod", "app", true},
		"renamed by a Collector":          {catalog.RandomInstance + "a", "shop/app", false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := start(t, Config{})
				echo := &sender{job: c.echoJob, instance: c.instance, started: time.Now()}
				exporter, err := f.Exporter(t.Context())
				check(t, err)
				exporter = otlp.WithZeros(exporter)
				own := func() {
					check(t, exporter.Export(t.Context(), &metricdata.ResourceMetrics{
						Resource: resource.NewSchemaless(attribute.String("service.name", "app"), attribute.String("service.instance.id", c.instance)),
						ScopeMetrics: []metricdata.ScopeMetrics{{Scope: instrumentation.Scope{Name: catalog.Scope}, Metrics: []metricdata.Metrics{{
							Name: catalog.Refusals.Name, Data: metricdata.Sum[float64]{
								Temporality: metricdata.CumulativeTemporality, IsMonotonic: true,
								DataPoints: []metricdata.DataPoint[float64]{{StartTime: echo.started, Time: time.Now(), Value: echo.counters[0].value}},
							},
						}}}},
					}))
				}
				routes := []func(){own, func() { f.send(echo.export()) }}
				if c.echoFirst {
					slices.Reverse(routes)
				}
				for _, n := range []float64{5, 1} {
					echo.add(catalog.Refusals, n)
					for _, route := range routes {
						wait(10 * time.Second)
						route()
					}
				}
				f.wantRefusals(6)
				f.want("claude_refusals_total", 6)
				f.want("resets(claude_refusals_total[1h])", 0)
				f.wantNoTrouble()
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
	f.wantNoTrouble()
	f.counted.Range(func(reason, _ any) bool { t.Errorf("a failure was counted as %s", reason); return true })
}
