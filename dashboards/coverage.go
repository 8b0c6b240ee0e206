package dashboards

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

const unitCoverage = "suffix:% of this range is in the history, so the figures are partial"

// banners stand above every dashboard, and say what its figures lack.
func (q queries) banners() [][]panel {
	if len(q.labels) == 0 {
		return [][]panel{line(coverageBanner())}
	}
	return [][]panel{line(coverageBanner()), line(q.overflowBanner())}
}

// overflowBanner names each declared label that had too many values. The job that counts this may be the exporter's own.
func (q queries) overflowBanner() panel {
	overflow := q.of(catalog.LabelOverflow, like(catalog.Overflowed, q.labels...)).anyJob()
	return sentences("Labels", "{{label}} had too many values, so some calls count under other here. The call log keeps them all.",
		nonZero(overflow.total(catalog.Overflowed.Prom()))).whenEmpty("Every value of the declared labels is kept").says(
		"Totals stay exact, but a filter or a group on that label lacks the calls that count under other.",
		"Ask the UI's Breakdown view instead, or declare fewer labels.")
}

// coverageBanner has a value only when the range begins before the history does.
func coverageBanner() panel {
	expr := fmt.Sprintf("(floor(100 * (time() - min(min_over_time(%[1]s[$__range]))) / $__range_s) or vector(0))"+
		" unless on () last_over_time(%[1]s[7d] offset $__range)", summed.Clock)
	return banner("History", unitCoverage, expr).whenEmpty("The history reaches back to the start of this range").says(
		"Figures count what the history holds, and nothing from before its oldest sample.",
		"Choose a shorter range, or keep history for longer.")
}
