package store

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"

	"github.com/stopscope/stopscope/internal/catalog"
)

// A mix says how many label sets of a metric each process has, and how much each gains per export.
type mix struct {
	metric *catalog.Metric
	sets   int
	gain   func(*rand.Rand) float64
}

func calls(r *rand.Rand) float64   { return float64(r.IntN(8)) }
func tokens(r *rand.Rand) float64  { return float64(r.IntN(20_000)) }
func dollars(r *rand.Rand) float64 { return float64(r.IntN(100)) / 1024 }
func rarely(r *rand.Rand) float64  { return float64(r.IntN(100) / 99) }

// service is a process with three models and four teams: 500 series.
var service = []mix{
	{catalog.BuildInfo, 1, nil},
	{catalog.ActiveRequests, 1, nil},
	{catalog.RateLimit, 9, nil},
	{catalog.RateLimitRemaining, 9, nil},
	{catalog.Requests, 36, calls},
	{catalog.StopReasons, 48, calls},
	{catalog.Errors, 30, rarely},
	{catalog.Refusals, 36, rarely},
	{catalog.Fallbacks, 12, rarely},
	{catalog.Anomalies, 12, rarely},
	{catalog.Retries, 12, rarely},
	{catalog.ServerToolRequests, 3, rarely},
	{catalog.Tokens, 72, tokens},
	{catalog.Cost, 72, dollars},
	{catalog.Duration, 3, calls},
	{catalog.TimeToFirstChunk, 3, calls},
	{catalog.TokenUsage, 3, calls},
}

// script is a short run with one model: 86 series.
var script = []mix{
	{catalog.BuildInfo, 1, nil}, {catalog.ActiveRequests, 1, nil}, {catalog.RateLimit, 3, nil}, {catalog.RateLimitRemaining, 3, nil},
	{catalog.Requests, 4, calls}, {catalog.StopReasons, 4, calls}, {catalog.Errors, 5, rarely}, {catalog.Refusals, 2, rarely},
	{catalog.Tokens, 7, tokens}, {catalog.Cost, 7, dollars}, {catalog.Duration, 1, calls}, {catalog.TimeToFirstChunk, 1, calls}, {catalog.TokenUsage, 1, calls},
}

// A modelSeries lacks its job and instance.
type modelSeries struct {
	labels labels.Labels
	gain   func(*rand.Rand) float64
}

// labelsOf gives the nth label set of a metric. All of it is live traffic, which the most panels read.
func labelsOf(m *catalog.Metric, n int) map[string]string {
	set := map[string]string{}
	rest := n / 3
	if m.UserLabels {
		set["team"], rest = fmt.Sprint("team-", rest%4), rest/4
	}
	for _, l := range m.Labels {
		switch {
		case l == catalog.Model || l == catalog.GenAIRequestModel:
			set[l.Prom()] = fmt.Sprint("model-", n%3)
		case l == catalog.GenAIErrorType || l.Values == nil:
		case slices.Contains([]*catalog.Label{catalog.Provider, catalog.Operation, catalog.FallbackIteration}, l):
			set[l.Prom()] = l.Values[0]
		case l == catalog.TokenKind:
			set[l.Prom()] = l.Values[rest/5]
		default:
			set[l.Prom()] = l.Values[rest%len(l.Values)]
		}
	}
	return set
}

func seriesOf(mixes []mix) (all []modelSeries) {
	for _, m := range mixes {
		for n := range m.sets {
			set := labelsOf(m.metric, n)
			add := func(suffix, le string) {
				series := labels.NewBuilder(labels.FromMap(set)).Set("__name__", m.metric.Prom()+suffix).Set("le", le)
				all = append(all, modelSeries{series.Labels(), m.gain})
			}
			if m.metric.Kind != catalog.Histogram {
				add("", "")
				continue
			}
			for _, bound := range m.metric.Buckets {
				add("_bucket", fmt.Sprint(bound))
			}
			add("_bucket", "+Inf")
			add("_sum", "")
			add("_count", "")
		}
	}
	return all
}

// A deployment is jobs whose processes are all replaced at a steady pace.
type deployment struct {
	jobs, pods int
	mixes      []mix
	// Each process lives for life, and is replaced after every.
	life, every time.Duration
	// interval is the time between exports. In the last hour, and for gauges, it is shorter.
	interval time.Duration
}

// write leaves blocks as release fdf1692 did, with no summed series, and returns the cost after start.
func (d deployment) write(tb testing.TB, folder string, start, end time.Time) (cost float64) {
	const blockLength = 18 * time.Hour
	random, series := rand.New(rand.NewPCG(1, 2)), seriesOf(d.mixes)
	totals := map[uint64]float64{}
	for from := start.Truncate(2 * time.Hour); from.Before(end); from = from.Add(blockLength) {
		block, err := tsdb.NewBlockWriter(slog.New(slog.DiscardHandler), filepath.Join(folder, "tsdb"), 4*blockLength.Milliseconds())
		check(tb, err)
		until := from.Add(blockLength)
		// The first processes began before the history, and have totals from then.
		for born := start.Add(-d.every / 2); born.Before(until) && born.Before(end); born = born.Add(d.every) {
			if born.Add(d.life).Before(from) {
				continue
			}
			for pod := range d.jobs * d.pods {
				app := block.Appender(tb.Context())
				for _, s := range series {
					ls := labels.NewBuilder(s.labels).Set("job", fmt.Sprint("service-", pod/d.pods)).
						Set("instance", fmt.Sprint(catalog.RandomInstance, born.Unix(), "-", pod)).Labels()
					value, known := totals[ls.Hash()]
					isCost, ref := ls.Get("__name__") == catalog.Cost.Prom(), storage.SeriesRef(0)
					for at := slices.MaxFunc([]time.Time{born, start}, time.Time.Compare); !at.After(born.Add(d.life)) && at.Before(until) && at.Before(end); at = at.Add(d.pause(s, end.Sub(at))) {
						if at.Before(from) {
							continue
						}
						switch {
						case s.gain == nil:
							value = 1
						case !known && born.Before(start):
							value = 24_000
						case known:
							gain := s.gain(random)
							if value += gain; isCost {
								cost += gain
							}
						}
						known = true
						if ref, err = app.Append(ref, ls, at.UnixMilli(), value); err != nil {
							tb.Fatal(err)
						}
					}
					if known && born.Add(d.life+time.Millisecond).After(until) {
						totals[ls.Hash()] = value
					}
				}
				check(tb, app.Commit())
			}
		}
		_, err = block.Flush(tb.Context())
		check(tb, errors.Join(err, block.Close()))
	}
	return cost
}

func (d deployment) pause(s modelSeries, left time.Duration) time.Duration {
	switch {
	case left <= time.Hour:
		return min(d.interval, defaultInterval)
	case s.gain == nil:
		return min(d.interval, time.Minute)
	default:
		return min(d.interval, left-time.Hour)
	}
}

func TestAReleasedHistoryOfDaysIsSummedOnceAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wait(100 * time.Minute)
		dir, mixes := t.TempDir(), []mix{{catalog.BuildInfo, 1, nil}, {catalog.Cost, 4, dollars}}
		cost := deployment{2, 2, mixes, day, day, 7 * time.Minute}.write(t, dir, time.Now().Add(-3*day), time.Now())
		f := start(t, Config{Path: dir}, rareUpkeep)
		wantCost := func() {
			t.Helper()
			f.want("sum_over_time(stopscope:claude_cost_usd:increase[30d])", cost)
			f.want(`sum_over_time({__name__=~"stopscope:claude_cost_usd:increase(:by_job)?"}[30d])`, cost)
		}
		wantCost()
		f.want("max(count_over_time(stopscope:claude_cost_usd:increase1h[30d])) > bool 68", 1)
		f.want("stopscope:history:time > bool 0", 1)

		// A run that is cut short starts again.
		check(t, os.Remove(f.file("summed")))
		f.restart()
		wantCost()

		for name, total := range f.query(`topk(1, {__name__!="stopscope_build_info", instance!=""})`) {
			ls, err := parser.NewParser(parser.Options{}).ParseMetric(name)
			check(t, err)
			pod := &process{job: ls.Get("job"), instance: ls.Get("instance"), started: time.Now().Add(-12 * time.Hour), noZeros: true}
			var pairs []string
			labels.NewBuilder(ls).Del("__name__", "job", "instance").Range(func(l labels.Label) { pairs = append(pairs, l.Name, l.Value) })
			pod.add(catalog.Cost, total+2, pairs...)
			f.send(pod.export())
			cost += 2
		}
		wait(4 * time.Hour)
		f.restart()
		wantCost()
		f.wantNoFaults()
	})
}
