package query

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

func isIncrease(name string) bool { return summed.ByName[name].Operation == summed.Increase }

// ByJob is the history as rules read it: without the declared labels that no alert names.
func ByJob(db storage.Queryable) storage.Queryable { return withSums(db, db, rollup.JobView) }

func forAPI(db storage.Queryable) storage.Queryable {
	return withSums(budgetedQueryable(db), db, rollup.LabelView)
}

func withSums(others, db storage.Queryable, view rollup.View) storage.Queryable {
	return storage.QueryableFunc(func(mint, maxt int64) (storage.Querier, error) {
		q, err := others.Querier(mint, maxt)
		return sumQuerier{q, db, view}, err
	})
}

// A sumQuerier puts Stopscope's series together from their parts and rollups, and gives the metrics' own names an answer too.
type sumQuerier struct {
	storage.Querier
	db   storage.Queryable
	view rollup.View
}

func (q sumQuerier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, all ...*labels.Matcher) storage.SeriesSet {
	name, matchers := cutEqual(all, model.MetricNameLabel)
	if marked, rest := cutEqual(matchers, byJobMark); marked != "" {
		q.view, matchers = rollup.JobView, rest
	}
	if label, rest := cutEqual(matchers, byOneLabelMark); label != "" {
		ofLabel, err := rollup.OneLabelMatchers(label)
		if err != nil {
			return storage.ErrSeriesSet(err)
		}
		q.view, matchers = rollup.OneLabelView, append(rest, ofLabel...)
	}
	var sums promql.Matrix
	var err error
	switch source, isSource := summed.BySource[name]; {
	case isIncrease(name):
		sums, err = q.sum(ctx, hints, windowsOf(ctx, hints), summed.ByName[name], matchers)
	case name == "":
		return q.selectByPattern(ctx, sorted, hints, all)
	case !isSource:
		return q.Querier.Select(ctx, sorted, hints, all...)
	case source.Operation == summed.Increase:
		sums, err = q.totals(ctx, hints, source, matchers)
	default:
		return renamedSet{q.Querier.Select(ctx, sorted, hints, append(matchers, isNamed(source.Name))...), name}
	}
	if err != nil {
		return storage.ErrSeriesSet(err)
	}
	return &listedSet{rest: sums}
}

// selectByPattern adds the metrics whose own names match, which are not stored under them.
func (q sumQuerier) selectByPattern(ctx context.Context, sorted bool, hints *storage.SelectHints, all []*labels.Matcher) storage.SeriesSet {
	i := slices.IndexFunc(all, func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel && m.Type == labels.MatchRegexp })
	var sets chainedSet
	stored := slices.Clone(all)
	for _, s := range summed.Stored {
		if i >= 0 && all[i].Matches(s.Source) {
			sets = append(sets, q.Select(ctx, sorted, hints, slices.Replace(slices.Clone(all), i, i+1, isNamed(s.Source))...))
			// An older history has each process's series under that name, and the totals have those in them.
			stored = append(stored, labels.MustNewMatcher(labels.MatchNotEqual, model.MetricNameLabel, s.Source))
		}
	}
	sets = append(sets, q.Querier.Select(ctx, sorted, hints, stored...))
	return &sets
}

func isNamed(name string) *labels.Matcher {
	return labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, name)
}

// cutEqual takes out the matcher that fixes a label's value, if there is one.
func cutEqual(matchers []*labels.Matcher, label string) (value string, rest []*labels.Matcher) {
	i := slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Name == label && m.Type == labels.MatchEqual })
	if i < 0 {
		return "", matchers
	}
	return matchers[i].Value, slices.Delete(slices.Clone(matchers), i, i+1)
}

// windowsOf are those of a sum_over_time that rollups can answer. Otherwise they are a millisecond wide, and give the samples themselves.
func windowsOf(ctx context.Context, hints *storage.SelectHints) rollup.Windows {
	budget, _ := ctx.Value(budgetKey{}).(*memoryBudget)
	span := hints.End - hints.Start + 1
	// Inside a subquery, the hints do not say where the windows lie.
	endToEnd := span == hints.Range || hints.Step == hints.Range && budget != nil && !budget.shape.hasSubquery
	if hints.Func != "sum_over_time" || hints.Range == 0 || !endToEnd {
		return rollup.Windows{After: hints.Start - 1, Width: 1, Count: span}
	}
	return rollup.Windows{After: hints.Start - 1, Width: hints.Range, Count: span / hints.Range}
}

func (q sumQuerier) sum(ctx context.Context, hints *storage.SelectHints, windows rollup.Windows, of summed.Series, matchers []*labels.Matcher) (promql.Matrix, error) {
	budget, _ := ctx.Value(budgetKey{}).(*memoryBudget)
	// Sum holds one series' chunks at a time, so the blocks have nothing to charge.
	return windows.Sum(context.WithValue(ctx, budgetKey{}, nil), q.db, of, q.view, matchers, func(first labels.Labels, points int) error {
		switch {
		case budget == nil:
			return nil
		case first.IsEmpty():
			return budget.charge(ctx, float64(points)*pointBytes)
		}
		return budget.charge(ctx, float64(points)*pointBytes+budget.pointsOf(hints, first))
	})
}

// lead says how much earlier to start a range query of increases, so that its windows hold whole rollups.
// It is under half a step, and nothing for one that starts on a round five minutes. Points carry their true times.
func lead(expr parser.Expr, start time.Time, step time.Duration) time.Duration {
	counts := slices.ContainsFunc(parser.ExtractSelectors(expr), func(matchers []*labels.Matcher) bool {
		return slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return isIncrease(m.Value) })
	})
	if !counts || start.UnixMilli()%int64(rollup.FiveMinutes) == 0 {
		return 0
	}
	for _, tier := range slices.Backward(rollup.Tiers) {
		if period := time.Duration(tier) * time.Millisecond; step >= 2*period && step%period == 0 {
			return start.Sub(start.Truncate(period))
		}
	}
	return 0
}
