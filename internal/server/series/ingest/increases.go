package ingest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

// Times here are in milliseconds.
const second = 1000

// maxPending bounds the points that wait while the history cannot be written. Past it they lose their exact time.
const maxPending = 2_000_000

type point struct {
	t int64
	v float64
}

// A tally is one stored series of increases, with the events that have yet to be written: a point for each second.
type tally struct {
	labels  labels.Labels
	tiers   []rollup.Tier
	pending []point
	// last is the time of its newest sample. Only a flush touches it.
	last int64
}

// tallies holds what has been counted, from records and from counters alike.
type tallies struct {
	// limit is the weight at which new ones lose their declared labels, as they do when their job has a third of it.
	// At twice the limit, they keep only what alerts need.
	limit, weight int
	jobWeights    map[string]int
	byHash        map[uint64]*tally
	dirty         []*tally
	pending       int
}

// find takes labels with any name.
func (ts *tallies) find(of summed.Series, part rollup.Part, ls *labels.Builder) *tally {
	stored := ls.Set(model.MetricNameLabel, part.Name(of)).Labels()
	if t := ts.byHash[stored.Hash()]; t != nil {
		return t
	}
	job, full := stored.Get(model.JobLabel), ts.weight >= 2*ts.limit
	if full || (part == rollup.ByLabel || part == rollup.ByOneLabel) && (ts.weight >= ts.limit || 3*ts.jobWeights[job] >= ts.limit) {
		stored = folded(of, stored, full)
	}
	t := ts.byHash[stored.Hash()]
	if t == nil {
		t = &tally{labels: stored, tiers: part.Tiers(of)}
		ts.byHash[stored.Hash()] = t
		ts.weight += weightOf(stored)
		ts.jobWeights[job] += weightOf(stored)
	}
	return t
}

// weightOf counts a series with long labels as several.
func weightOf(ls labels.Labels) int { return 1 + int(ls.ByteSize()/512) }

func folded(of summed.Series, ls labels.Labels, openLabelsToo bool) labels.Labels {
	b := labels.NewBuilder(ls)
	ls.Range(func(l labels.Label) {
		own := of.Metric.Label(l.Name)
		alertedOn := l.Value == call.StopRefusal || l.Value == call.StopMaxTokens || l.Value == call.StopContextWindow
		if of.IsDeclared(l.Name) && l.Name != rollup.OneLabelKey || openLabelsToo && own != nil && (own.Open && !alertedOn || !own.Open && !slices.Contains(own.Values, l.Value)) {
			b.Set(l.Name, catalog.Other)
		}
	})
	return b.Labels()
}

func (ts *tallies) add(t *tally, at int64, amount float64) {
	// A PromQL window is (from, to] and the log's range is [from, to). They agree on a time that is inside its second.
	if at%second == 0 {
		at++
	}
	last := len(t.pending) - 1
	switch {
	case last >= 0 && (t.pending[last].t/second == at/second || ts.pending >= maxPending):
		t.pending[last] = point{max(t.pending[last].t, at), t.pending[last].v + amount}
		return
	case last < 0:
		ts.dirty = append(ts.dirty, t)
	}
	t.pending = append(t.pending, point{at, amount})
	ts.pending++
}

// A taken is a tally's points on their way into the history.
type taken struct {
	*tally
	points []point
}

// take removes the points from before a time.
func (ts *tallies) take(before int64) (all []taken) {
	ts.dirty = slices.DeleteFunc(ts.dirty, func(t *tally) bool {
		slices.SortFunc(t.pending, func(a, b point) int { return cmp.Compare(a.t, b.t) })
		n, _ := slices.BinarySearchFunc(t.pending, before, func(p point, at int64) int { return cmp.Compare(p.t, at) })
		if n > 0 {
			all = append(all, taken{t, t.pending[:n:n]})
			t.pending, ts.pending = append([]point(nil), t.pending[n:]...), ts.pending-n
		}
		return len(t.pending) == 0
	})
	return all
}

func (ts *tallies) putBack(all []taken) {
	for _, one := range all {
		for _, p := range one.points {
			ts.add(one.tally, p.t, p.v)
		}
	}
}

// writeTally gives each point a millisecond of its own, since tsdb keeps only one sample of a series for each.
func (w *Writer) writeTally(ctx context.Context, db *history.Handle, app storage.AppenderV2, one taken) error {
	points := sumBy(one.points, func(t int64) int64 { return t / second })
	for _, tier := range one.tiers {
		// A period that has been rolled up is read from the tier alone.
		if n := countWhile(points, func(p point) bool { return tier.End(p.t) <= w.rolledUp }); n > 0 {
			rolled := labels.NewBuilder(one.labels).Set(model.MetricNameLabel, tier.Name(one.labels.Get(model.MetricNameLabel))).Labels()
			if _, err := insert(ctx, db, app, rolled, sumBy(points[:n], tier.End)); err != nil {
				return err
			}
		}
	}
	last := cmp.Or(one.last, w.newestBefore)
	late := countWhile(points, func(p point) bool { return p.t/second < (last+1)/second || p.t <= last && (last+1)%second == 0 })
	newest, err := insert(ctx, db, app, one.labels, points[:late])
	last = max(last, newest)
	var ref storage.SeriesRef
	for i := late; i < len(points) && err == nil; i++ {
		last = max(points[i].t, last+1)
		ref, err = appendPoint(app, ref, one.labels, point{last, points[i].v})
	}
	one.last, w.newest = last, max(w.newest, last)
	return err
}

// insert puts points among the samples that a series has already, each at the nearest free time.
func insert(ctx context.Context, db storage.Queryable, app storage.AppenderV2, ls labels.Labels, points []point) (newest int64, err error) {
	if len(points) == 0 {
		return math.MinInt64, nil
	}
	used, err := timesOf(ctx, db, ls, points[0].t-second, points[len(points)-1].t+2*second)
	for i := 0; i < len(points) && err == nil; i++ {
		start := points[i].t - points[i].t%second
		at := points[i].t
		for at > start && used[at] {
			at--
		}
		for at%second == 0 || used[at] {
			at++
		}
		used[at], newest = true, max(newest, at)
		_, err = appendPoint(app, 0, ls, point{at, points[i].v})
	}
	return newest, err
}

// appendPoint skips a point that is past the retention.
func appendPoint(app storage.AppenderV2, ref storage.SeriesRef, ls labels.Labels, p point) (storage.SeriesRef, error) {
	ref, err := app.Append(ref, ls, 0, p.t, p.v, nil, nil, storage.AOptions{})
	if errors.Is(err, storage.ErrTooOldSample) {
		return 0, nil
	}
	return ref, err
}

func timesOf(ctx context.Context, db storage.Queryable, ls labels.Labels, from, to int64) (map[int64]bool, error) {
	q, err := db.Querier(from, to)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	var matchers []*labels.Matcher
	ls.Range(func(l labels.Label) {
		matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, l.Name, l.Value))
	})
	times, set := map[int64]bool{}, q.Select(ctx, false, nil, matchers...)
	for set.Next() {
		if !labels.Equal(set.At().Labels(), ls) {
			continue
		}
		for samples := set.At().Iterator(nil); samples.Next() != chunkenc.ValNone; {
			times[samples.AtT()] = true
		}
	}
	return times, set.Err()
}

// sumBy merges neighbours with the same key into the later one.
func sumBy(points []point, key func(t int64) int64) (sums []point) {
	for _, p := range points {
		if last := len(sums) - 1; last >= 0 && key(sums[last].t) == key(p.t) {
			sums[last] = point{p.t, sums[last].v + p.v}
		} else {
			sums = append(sums, p)
		}
	}
	return sums
}

func countWhile(points []point, holds func(point) bool) (n int) {
	for n < len(points) && holds(points[n]) {
		n++
	}
	return n
}
