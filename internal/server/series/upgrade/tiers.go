package upgrade

import (
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

// isWhole says whether the period that ends at end lies inside a block.
func isWhole(tier rollup.Tier, end, first, last int64) bool {
	return end-int64(tier) >= first && rollup.Stamp(end) <= last
}

// writeTiers writes a summed series and, if it holds increases, its rollups.
func writeTiers(s summed.Series, ls labels.Labels, points []point, first, last int64, write writer) error {
	if s.Operation != summed.Increase {
		return write(ls, points)
	}
	// A block's first millisecond ends a period of the block before, which has been rolled up.
	if len(points) > 0 && points[0].t == first && first < last {
		if points[0].t++; len(points) > 1 && points[1].t == points[0].t {
			points[1].v += points[0].v
			points = points[1:]
		}
	}
	for _, tier := range rollup.Tiers {
		var sums []point
		for _, p := range points {
			end := tier.End(p.t)
			if i := len(sums) - 1; i >= 0 && sums[i].t == rollup.Stamp(end) {
				sums[i].v += p.v
			} else if isWhole(tier, end, first, last) {
				sums = append(sums, point{rollup.Stamp(end), p.v})
			}
		}
		if err := write(labels.NewBuilder(ls).Set(model.MetricNameLabel, tier.Name(s.Name)).Labels(), sums); err != nil {
			return err
		}
	}
	return write(ls, points)
}

// writeMarks says which minutes were summed and which periods rolled up.
func writeMarks(clock []point, first, last int64, write writer) error {
	if len(clock) == 0 {
		return nil
	}
	for _, tier := range rollup.Tiers {
		var marks []point
		for end := tier.End(first) + int64(tier); isWhole(tier, end, first, last); end += int64(tier) {
			marks = append(marks, point{rollup.Stamp(end), 1})
		}
		if err := write(tier.Mark(), marks); err != nil {
			return err
		}
	}
	for i, p := range clock {
		clock[i].v = float64(p.t) / 1000
	}
	return write(labels.FromStrings(model.MetricNameLabel, summed.Clock), clock)
}
