package store

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/rs/zerolog"
)

// A runner gives a query's result and how many samples it read, with or without the store's shortcuts.
type runner func(text string, start, end, step int64, shortcuts bool) (result string, samples int64)

// onPatchyHistory runs queries on four series of `m`, from dense to sparse, in a block and the head.
func onPatchyHistory(t *testing.T) runner {
	opts := tsdb.DefaultOptions()
	opts.BlockQuerierFunc, opts.WALSegmentSize, opts.MaxBlockChunkSegmentSize = meteredBlockQuerier, -1, 1<<20
	db, err := tsdb.Open(t.TempDir(), nil, nil, opts, nil)
	check(t, err)
	t.Cleanup(func() { db.Close() })

	// Whole seconds, so that many samples lie exactly on the edge of a window.
	random, app := rand.New(rand.NewPCG(1, 2)), db.Appender(t.Context())
	for second := range int64(1200) {
		for id := range 4 {
			values := []float64{math.Float64frombits(value.StaleNaN), math.NaN(), random.Float64(), random.Float64(), random.Float64()}
			if random.IntN(1+id*id*id) == 0 {
				_, err := app.Append(0, labels.FromStrings("__name__", "m", "id", fmt.Sprint(id)), 1000*second, values[random.IntN(len(values))])
				check(t, err)
			}
		}
	}
	check(t, app.Commit())
	check(t, db.CompactHead(tsdb.NewRangeHead(db.Head(), 0, 600_000)))

	engine := newEngine(zerolog.Nop())
	return func(text string, start, end, step int64, shortcuts bool) (result string, samples int64) {
		ctx := t.Context()
		prepare := func(text string) (promql.Query, error) {
			if step == 0 {
				return engine.NewInstantQuery(ctx, db, nil, text, time.Unix(end, 0))
			}
			return engine.NewRangeQuery(ctx, db, nil, text, time.Unix(start, 0), time.Unix(end, 0), time.Duration(step)*time.Second)
		}
		query, err := prepare(text)
		check(t, err)
		defer query.Close()
		if shortcuts {
			m, statement := &meter{}, query.Statement().(*parser.EvalStmt)
			check(t, m.start(ctx, statement))
			ctx = context.WithValue(ctx, meterKey{}, m)
			check(t, shortCircuit(ctx, statement.Expr, prepare))
		}
		got := query.Exec(ctx)
		check(t, got.Err)
		if series, ok := got.Value.(promql.Vector); ok { // Its order is not defined.
			slices.SortFunc(series, func(a, b promql.Sample) int { return labels.Compare(a.Metric, b.Metric) })
		}
		return got.String(), query.Stats().Samples.TotalSamples
	}
}

// wantSameResultsFromFewerSamples tries 400 queries at random times.
func wantSameResultsFromFewerSamples(t *testing.T, write func(*rand.Rand) string) {
	run, random := onPatchyHistory(t), rand.New(rand.NewPCG(3, 4))
	var all, read int64
	for range 400 {
		text := write(random)
		start, step := 200+random.Int64N(600), random.Int64N(4)*random.Int64N(40)
		end := start + random.Int64N(400)
		want, before := run(text, start, end, step, false)
		got, after := run(text, start, end, step, true)
		if got != want {
			t.Fatalf("%s from %d to %d by %d:\n%s\nwant:\n%s", text, start, end, step, got, want)
		}
		all, read = all+before, read+after
	}
	if read >= all {
		t.Errorf("the engine read %d samples of %d", read, all)
	}
}

func overTime(random *rand.Rand, functions ...string) string {
	return fmt.Sprintf("%s(m[%ds]%s)", functions[random.IntN(len(functions))], 1+random.IntN(200),
		[]string{"", "", " offset 37s", " offset -1m", " @ start()", " @ 611 offset 5s"}[random.IntN(6)])
}

func sometimesInSubquery(random *rand.Rand, text string) string {
	if random.IntN(5) == 0 {
		return "sum_over_time((" + text + ")[3m:17s])"
	}
	return text
}

func TestThinningChangesNoResult(t *testing.T) {
	wantSameResultsFromFewerSamples(t, func(random *rand.Rand) string {
		return sometimesInSubquery(random, overTime(random, "last_over_time", "min_over_time", "count_over_time"))
	})
}

func TestShortCircuitsChangeNoResult(t *testing.T) {
	wantSameResultsFromFewerSamples(t, func(random *rand.Rand) string {
		text := overTime(random, "count_over_time")
		for range 1 + random.IntN(3) {
			operator := []string{"and", "and", "and on ()", "or", "unless"}[random.IntN(5)]
			other := fmt.Sprint(overTime(random, "count_over_time"), " > ", random.IntN(150))
			if random.IntN(2) == 0 {
				other = `count_over_time(m{id="3"}[20s])` // It comes and goes.
			}
			if random.IntN(3) == 0 {
				text, other = other, text
			}
			text = sometimesInSubquery(random, fmt.Sprintf("(%s) %s (%s)", text, operator, other))
		}
		return text
	})
}
