package rollup

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/stopscope/stopscope/internal/summed"
)

// Windows lie end to end. The first is (After, After+Width], in milliseconds.
type Windows struct{ After, Width, Count int64 }

// A span is (after, until].
type span struct{ after, until int64 }

// A piece is a span and the name of the series to read in it.
type piece struct {
	span
	name string
}

// Sum gives, for each series of increases that matches, a point at the end of each window in which it has samples.
// onGrowth, if set, is told of the points that each series takes, with its labels the first time, and may refuse.
func (w Windows) Sum(ctx context.Context, db storage.Queryable, of summed.Series, view View, matchers []*labels.Matcher, onGrowth func(first labels.Labels, points int) error) (promql.Matrix, error) {
	var (
		sums    promql.Matrix
		index   = map[string]int{}
		key     []byte
		samples chunkenc.Iterator
	)
	add := func(s storage.Series) error {
		var first labels.Labels
		key = s.Labels().BytesWithoutLabels(key, model.MetricNameLabel)
		i, found := index[string(key)]
		if !found {
			i, first = len(sums), labels.NewBuilder(s.Labels()).Set(model.MetricNameLabel, of.Name).Labels()
			index[string(key)], sums = i, append(sums, promql.Series{Metric: first})
		}
		before := cap(sums[i].Floats)
		samples = s.Iterator(samples)
		sums[i].Floats = w.fold(sums[i].Floats, samples)
		if err := errors.Join(samples.Err(), ctx.Err()); err != nil || onGrowth == nil {
			return err
		}
		return onGrowth(first, cap(sums[i].Floats)-before)
	}
	for _, part := range view {
		pieces, err := w.plan(ctx, db, part.Name(of), span{w.After, w.After + w.Count*w.Width}, part.Tiers(of))
		for i := 0; err == nil && i < len(pieces); i++ {
			err = pieces[i].each(ctx, db, matchers, add)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(sums, func(s promql.Series) bool { return len(s.Floats) == 0 }), nil
}

func (w Windows) fold(points []promql.FPoint, samples chunkenc.Iterator) []promql.FPoint {
	earlier := len(points)
	for samples.Next() != chunkenc.ValNone {
		t, v := samples.At()
		if last := len(points) - 1; last >= earlier && t <= points[last].T {
			points[last].F += v
		} else {
			points = append(points, promql.FPoint{T: w.After + ((t-w.After-1)/w.Width+1)*w.Width, F: v})
		}
	}
	if earlier == 0 || earlier == len(points) || points[earlier-1].T < points[earlier].T {
		return points
	}
	return merge(points)
}

// merge puts points in order, in place, and adds up those of one time.
func merge(points []promql.FPoint) []promql.FPoint {
	slices.SortFunc(points, func(a, b promql.FPoint) int { return cmp.Compare(a.T, b.T) })
	merged := points[:0]
	for _, p := range points {
		if last := len(merged) - 1; last >= 0 && merged[last].T == p.T {
			merged[last].F += p.F
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// plan covers a span, oldest first, with the coarsest periods that no window's edge cuts.
func (w Windows) plan(ctx context.Context, db storage.Queryable, name string, s span, tiers []Tier) ([]piece, error) {
	if s.after >= s.until {
		return nil, nil
	}
	if len(tiers) == 0 {
		return []piece{{s, name}}, nil
	}
	tier, finer := tiers[len(tiers)-1], tiers[:len(tiers)-1]
	var runs []span
	if w.Count == 1 || w.After%int64(tier) == 0 && w.Width%int64(tier) == 0 {
		var err error
		if runs, err = tier.marked(ctx, db, s); err != nil {
			return nil, err
		}
	}
	var pieces []piece
	for _, run := range runs {
		before, err := w.plan(ctx, db, name, span{s.after, run.after}, finer)
		if err != nil {
			return nil, err
		}
		pieces, s.after = append(append(pieces, before...), piece{run, tier.Name(name)}), run.until
	}
	rest, err := w.plan(ctx, db, name, s, finer)
	return append(pieces, rest...), err
}

// marked lists the unbroken runs of rolled-up periods that lie wholly inside a span.
func (t Tier) marked(ctx context.Context, db storage.Queryable, s span) (runs []span, err error) {
	whole := span{t.End(max(s.after, 0)), t.Floor(s.until)}
	if whole.after >= whole.until {
		return nil, nil
	}
	err = piece{whole, t.Mark().Get(model.MetricNameLabel)}.each(ctx, db, nil, func(marks storage.Series) error {
		samples := marks.Iterator(nil)
		for samples.Next() != chunkenc.ValNone {
			end := t.End(samples.AtT())
			if last := len(runs) - 1; last >= 0 && runs[last].until == end-int64(t) {
				runs[last].until = end
			} else {
				runs = append(runs, span{end - int64(t), end})
			}
		}
		return samples.Err()
	})
	return runs, err
}

func (p piece) each(ctx context.Context, db storage.Queryable, matchers []*labels.Matcher, visit func(storage.Series) error) error {
	q, err := db.Querier(p.after+1, p.until)
	if err != nil {
		return err
	}
	defer q.Close()
	named := labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, p.name)
	set := q.Select(ctx, false, &storage.SelectHints{Start: p.after + 1, End: p.until}, append(slices.Clip(matchers), named)...)
	for set.Next() {
		if err := visit(set.At()); err != nil {
			return err
		}
	}
	return set.Err()
}
