package store

import (
	"context"
	"math"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// The engine buffers every sample of a window, which takes several times as long as decoding it.
// The functions that dashboards count with use one sample of each window, so it gets only that one.

// replaces says, by function, whether a later sample takes the place of the one kept so far.
var replaces = map[string]func(kept, later float64) bool{
	"last_over_time": func(_, _ float64) bool { return true },
	"min_over_time":  func(kept, later float64) bool { return later < kept || math.IsNaN(kept) },
}

// A thinningQuerier leaves out samples that cannot change a query's result.
type thinningQuerier struct {
	storage.Querier
	blockEnd int64
}

func (q thinningQuerier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	set := q.Querier.Select(ctx, sorted, hints, matchers...)
	m, ok := ctx.Value(meterKey{}).(*meter)
	// Inside a subquery, the hints do not say where the windows lie.
	if !ok || m.shape.hasSubquery || replaces[hints.Func] == nil {
		return set
	}
	if hints.Func == "last_over_time" && hints.Step == 0 {
		tail := *hints
		tail.Start = max(hints.Start, min(hints.End, q.blockEnd)-hints.Range/tailsPerWindow)
		set = newTailFirstSet(set, q.Querier.Select(ctx, sorted, &tail, matchers...))
	}
	return thinnedSet{set, *hints}
}

type thinnedSet struct {
	storage.SeriesSet
	hints storage.SelectHints
}

func (s thinnedSet) At() storage.Series {
	series := s.SeriesSet.At()
	return &storage.SeriesEntry{Lset: series.Labels(), SampleIteratorFn: func(chunkenc.Iterator) chunkenc.Iterator {
		return thin(series.Iterator(nil), &s.hints)
	}}
}

// thin keeps one sample from each edge of a window to the next. That is at most twice maxSteps, which a chunk holds.
func thin(samples chunkenc.Iterator, hints *storage.SelectHints) chunkenc.Iterator {
	chunk, replaces := chunkenc.NewXORChunk(), replaces[hints.Func]
	out, _ := chunk.Appender() // It fails only on a chunk that holds damaged samples.
	var (
		holding  bool
		at, edge int64
		kept     float64
	)
	for samples.Next() != chunkenc.ValNone {
		switch t, v := samples.At(); {
		case value.IsStaleNaN(v):
		case !holding || t > edge:
			if holding {
				out.Append(0, at, kept)
			}
			holding, at, kept, edge = true, t, v, nextEdge(t, hints)
		case replaces(kept, v):
			at, kept = t, v
		}
	}
	if samples.Err() != nil {
		return samples
	}
	if holding {
		out.Append(0, at, kept)
	}
	return chunk.Iterator(nil)
}

// nextEdge is the first time, from t on, at which a window ends or after which one begins.
func nextEdge(t int64, hints *storage.SelectHints) int64 {
	if hints.Step == 0 {
		return hints.End
	}
	until := func(edge int64) int64 { return ((edge-t)%hints.Step + hints.Step) % hints.Step }
	return t + min(until(hints.Start-1), until(hints.Start-1+hints.Range))
}
