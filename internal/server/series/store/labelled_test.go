package store

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

var declared = []string{"team", "feature", "customer"}

// countFleet counts calls of 40 jobs and 5 models, with 10 teams, 10 features and 500 customers drawn at random.
func (f *fixture) countFleet(calls int) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(values int) string { return fmt.Sprint(random.IntN(values)) }
	for range calls {
		r := refusedCall("job-"+draw(40), time.Now(), call.Label{Name: "team", Value: draw(10)}, call.Label{Name: "feature", Value: draw(10)}, call.Label{Name: "customer", Value: draw(500)})
		a := &r.Attempts[0]
		r.Model.Name = "model-" + draw(5)
		r.ServedModel, a.Model, r.FirstChunk = r.Model, r.Model, time.Second
		a.Tokens, a.TokenCostUSD, a.Billed = call.Tokens{1, 1, 1, 1}, [...]float64{1, 1, 1, 1, 0}, call.Billed
		switch random.IntN(500) {
		case 0:
		case 1:
			r.Outcome, r.StopReason, r.Attempts, r.Error = call.Errored, "", nil, call.Error{Class: call.Infrastructure, Type: "overloaded_error", Status: 529}
		default:
			r.StopReason, a.Kind, a.Category, a.Refusal = "end_turn", call.KindAnswer, "", call.Refusal{}
		}
		f.Count(r)
	}
	check(f.t, f.writer.Flush(f.t.Context()))
}

// BenchmarkLabelledDashboards times every request of each dashboard over 15 days, in each hour of which every series
// that 200,000 such calls make has an event. Those from before a label was given up have one a day.
func BenchmarkLabelledDashboards(b *testing.B) {
	scratch := start(b, Config{Labels: declared})
	scratch.countFleet(20_000)
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	settled := time.Now().UnixMilli()
	scratch.countFleet(200_000)
	series := map[time.Duration][]labels.Labels{}
	check(b, scratch.db.Use(b.Context(), func(db *history.Handle) error {
		q, err := db.Querier(0, math.MaxInt64)
		check(b, err)
		for set := q.Select(b.Context(), false, nil, labels.MustNewMatcher(labels.MatchRegexp, model.MetricNameLabel, ".+:increase(:.+)?")); set.Next(); {
			every := time.Hour
			if set.At().Iterator(nil).Seek(settled) == chunkenc.ValNone {
				every = day
			}
			series[every] = append(series[every], set.At().Labels())
		}
		return q.Close()
	}))
	check(b, scratch.Close())

	// These are the blocks as compaction leaves them.
	dir, end := b.TempDir(), time.Now().Truncate(time.Second)
	from := end.Add(-15 * day).Truncate(time.Hour)
	for _, hours := range []time.Duration{54, 54, 54, 54, 54, 54, 18, 6, 6, 2, 2, 2} {
		writeBlock(b, dir, series, from, hours*time.Hour)
		from = from.Add(hours * time.Hour)
	}
	check(b, os.WriteFile(filepath.Join(dir, "summed"), nil, 0o600))
	f := start(b, Config{Path: dir, Retention: 16 * day, Labels: declared})
	f.countFleet(20_000)
	server := httptest.NewServer(f.handler)
	defer server.Close()
	files, err := dashboards.Generate(dashboards.Config{Labels: declared})
	check(b, err)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		b.Run(strings.TrimSuffix(name, ".json"), func(b *testing.B) {
			load(b, server, requestsOf(b, files[name], end, 15*day))
		})
	}
}

func writeBlock(b *testing.B, dir string, series map[time.Duration][]labels.Labels, from time.Time, length time.Duration) {
	block, err := tsdb.NewBlockWriter(slog.New(slog.DiscardHandler), filepath.Join(dir, "tsdb"), 6*day.Milliseconds())
	check(b, err)
	write := func(ls labels.Labels, every time.Duration) {
		app, ref := block.Appender(b.Context()), storage.SeriesRef(0)
		for at := every; at <= length && err == nil; at += every {
			ref, err = app.Append(ref, ls, rollup.Stamp(from.Add(at).UnixMilli()), 1)
		}
		check(b, errors.Join(err, app.Commit()))
	}
	for every, all := range series {
		for _, ls := range all {
			write(ls, every)
			name := ls.Get(model.MetricNameLabel)
			base, part, _ := strings.Cut(name, string(summed.Increase))
			for _, tier := range rollup.Part(part).Tiers(summed.ByName[base+string(summed.Increase)]) {
				write(labels.NewBuilder(ls).Set(model.MetricNameLabel, tier.Name(name)).Labels(), every)
			}
		}
	}
	for _, tier := range rollup.Tiers {
		write(tier.Mark(), time.Duration(tier)*time.Millisecond)
	}
	_, err = block.Flush(b.Context())
	check(b, errors.Join(err, block.Close()))
}
