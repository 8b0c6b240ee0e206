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
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

func isIncrease(name string) bool {
	return slices.ContainsFunc(summed.All, func(s summed.Series) bool { return s.Name == name && s.Operation == summed.Increase })
}

// withRollups answers sum_over_time of increases from their rollups.
func withRollups(db storage.Queryable) storage.Queryable {
	return storage.QueryableFunc(func(mint, maxt int64) (storage.Querier, error) {
		q, err := budgetedQueryable(db).Querier(mint, maxt)
		return rollupQuerier{q, db}, err
	})
}

type rollupQuerier struct {
	storage.Querier
	db storage.Queryable
}

func (q rollupQuerier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	budget, _ := ctx.Value(budgetKey{}).(*memoryBudget)
	i := slices.IndexFunc(matchers, func(m *labels.Matcher) bool {
		return m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual && isIncrease(m.Value)
	})
	span := hints.End - hints.Start + 1
	// Inside a subquery, the hints do not say where the windows lie.
	if i < 0 || hints.Func != "sum_over_time" || budget.shape.hasSubquery || hints.Range == 0 || span != hints.Range && hints.Step != hints.Range {
		return q.Querier.Select(ctx, sorted, hints, matchers...)
	}
	windows := rollup.Windows{After: hints.Start - 1, Width: hints.Range, Count: span / hints.Range}
	// Sum holds one series' chunks at a time, so the blocks have nothing to charge.
	unbudgeted := context.WithValue(ctx, budgetKey{}, nil)
	sums, err := windows.Sum(unbudgeted, q.db, matchers[i].Value, slices.Delete(slices.Clone(matchers), i, i+1), func(ls labels.Labels) error {
		return budget.charge(ctx, budget.pointsOf(hints, ls)+float64(windows.Count)*pointBytes)
	})
	if err != nil {
		return storage.ErrSeriesSet(err)
	}
	return &listedSet{rest: sums}
}

type listedSet struct {
	current storage.Series
	rest    promql.Matrix
}

func (s *listedSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = promql.NewStorageSeries(s.rest[0]), s.rest[1:]
	return true
}

func (s *listedSet) At() storage.Series              { return s.current }
func (*listedSet) Err() error                        { return nil }
func (*listedSet) Warnings() annotations.Annotations { return nil }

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
