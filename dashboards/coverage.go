package dashboards

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/summed"
)

const unitCoverage = "suffix:% of this range is in the history, so the figures are partial"

// coverageNotification has a value only when the range begins before the history does.
func coverageNotification() panel {
	expr := fmt.Sprintf("(floor(100 * (time() - min(min_over_time(%[1]s[$__range]))) / $__range_s) or vector(0))"+
		" unless on () last_over_time(%[1]s[7d] offset $__range)", summed.Clock)
	return notification("History", unitCoverage, expr).whenEmpty("The history reaches back to the start of this range").says(
		"Figures count what the history holds, and nothing from before its oldest sample.",
		"Choose a shorter range, or keep history for longer. After an upgrade of your own Prometheus, run the backfill.")
}
