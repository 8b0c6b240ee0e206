package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

// maxTotalSamples is how many samples a total has before they are spaced further apart.
const maxTotalSamples = 1000

// totals makes up a counter such as claude_errors_total from its increases: all that the history has, up to each
// sample. It is as if one process had been scraped for ever, and had every series at 0 from the start.
func (q sumQuerier) totals(ctx context.Context, hints *storage.SelectHints, of summed.Series, matchers []*labels.Matcher) (promql.Matrix, error) {
	span, window := hints.End-hints.Start+1, cmp.Or(hints.Range, lookback.Milliseconds())
	// A rate needs several samples in its window.
	spacing := min(max(usualInterval.Milliseconds(), span/maxTotalSamples), max(window/4, 1))
	if hints.Range == 0 && span <= window {
		spacing = span
	}
	count := (span + spacing - 1) / spacing
	steps := rollup.Windows{After: hints.End - count*spacing, Width: spacing, Count: count}
	totals, err := q.sum(ctx, hints, steps, of, matchers)
	if err != nil {
		return nil, err
	}
	before, err := q.sum(ctx, hints, rollup.Windows{Width: max(steps.After, 0), Count: 1}, of, matchers)
	if err != nil {
		return nil, err
	}
	bases := map[uint64]float64{}
	for _, s := range before {
		bases[s.Metric.Hash()] = s.Floats[0].F
	}
	seen := map[uint64]bool{}
	for _, s := range totals {
		seen[s.Metric.Hash()] = true
	}
	for _, s := range slices.DeleteFunc(before, func(s promql.Series) bool { return seen[s.Metric.Hash()] }) {
		totals = append(totals, promql.Series{Metric: s.Metric})
	}
	if budget, _ := ctx.Value(budgetKey{}).(*memoryBudget); budget != nil {
		if err := budget.charge(ctx, float64(len(totals))*float64(count)*pointBytes); err != nil {
			return nil, err
		}
	}
	for i, s := range totals {
		totals[i].Floats = accumulate(bases[s.Metric.Hash()], s.Floats, steps)
		totals[i].Metric = labels.NewBuilder(s.Metric).Set(model.MetricNameLabel, of.Source).Labels()
	}
	return totals, nil
}

func accumulate(total float64, increases []promql.FPoint, steps rollup.Windows) []promql.FPoint {
	points := make([]promql.FPoint, steps.Count)
	for i := range points {
		at := steps.After + int64(i+1)*steps.Width
		if len(increases) > 0 && increases[0].T == at {
			total, increases = total+increases[0].F, increases[1:]
		}
		points[i] = promql.FPoint{T: at, F: total}
	}
	return points
}
