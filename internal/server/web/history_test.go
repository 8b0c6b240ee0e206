package web_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/tsdb"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	processes      = 4
	seriesInTotal  = 2000
	exportInterval = 10 * time.Second
)

// A mix says how many label sets of a metric each process has, and how much each gains per export.
type mix struct {
	metric *catalog.Metric
	sets   int
	gain   func(*rand.Rand) float64
}

func calls(r *rand.Rand) float64   { return float64(r.IntN(8)) }
func tokens(r *rand.Rand) float64  { return float64(r.IntN(20_000)) }
func dollars(r *rand.Rand) float64 { return r.Float64() / 10 }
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

type counter struct {
	labels labels.Labels
	gain   func(*rand.Rand) float64
	value  float64
}

// labelsOf gives the nth label set of a metric. All of it is live traffic, which the most panels read.
func labelsOf(m *catalog.Metric, job, n int) map[string]string {
	set := map[string]string{
		"__name__": m.Prom(), "job": fmt.Sprint("service-", job), "instance": fmt.Sprint(catalog.RandomInstance, job),
	}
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

func allSeries() (all []counter) {
	for job := range processes {
		for _, m := range service {
			for n := range m.sets {
				set := labelsOf(m.metric, job, n)
				add := func(suffix, le string) {
					series := labels.NewBuilder(labels.FromMap(set)).Set("__name__", m.metric.Prom()+suffix).Set("le", le)
					all = append(all, counter{series.Labels(), m.gain, 1})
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
	}
	return all
}

// writeHistory fills a store's folder with blocks. Sending as much by OTLP would take minutes.
func writeHistory(b *testing.B, folder string, start, end time.Time) {
	b.Helper()
	opts := tsdb.DefaultOptions()
	opts.WALSegmentSize, opts.SamplesPerChunk, opts.MaxBlockDuration = -1, 240, (18 * time.Hour).Milliseconds()
	db, err := tsdb.Open(filepath.Join(folder, "tsdb"), nil, nil, opts, nil)
	check(b, err)
	defer db.Close()
	db.DisableCompactions()

	random, all := rand.New(rand.NewPCG(1, 2)), allSeries()
	for at := start; !at.After(end); at = at.Add(exportInterval) {
		app, stamp := db.Appender(b.Context()), at.UnixMilli()+random.Int64N(3)
		for i := range all {
			c := &all[i]
			if c.gain != nil {
				c.value += c.gain(random)
			}
			if _, err := app.Append(0, c.labels, stamp, c.value); err != nil {
				b.Fatal(err)
			}
		}
		check(b, app.Commit())
	}
	head := db.Head()
	if got := head.NumSeries(); got != seriesInTotal {
		b.Fatalf("the history has %d series, want %d", got, seriesInTotal)
	}
	check(b, db.Compact(b.Context()))
	check(b, db.CompactHead(tsdb.NewRangeHead(head, head.MinTime(), head.MaxTime())))
}
