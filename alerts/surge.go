package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

const surgeBarTemplate = `
# The rate that a surge must pass is the highest of these.
max without (_part) (
  # Many times the hour before: a runaway is a step, and a morning is a slope.
  label_replace(6 * <before>, "_part", "before", "", "")
  # Well above what this time of day has brought in the last week.
  or label_replace(2 * <sameTime>, "_part", "same time", "", "")
  # What the job spends in its busy hours, or several times that if it has just been idle, as one that works in bursts is.
  or label_replace(
    quantile_over_time(0.7, <week>) and min_over_time(<hourly>[1h] offset 15m) > 0 and <hourly> offset 75m
    or 4 * quantile_over_time(0.9, <week>),
    "_part", "busy", "", "")
  # A sum that matters.
  or label_replace(0 * <hourly> + <least>, "_part", "least", "", "")
)
  # It needs six hours of history.
  and (<peak> offset 6h or count_over_time(<peak>[7d:2h] offset 6h))`

const surgeTemplate = `
# A runaway soon is its own past, so the bar stays where it was when the surge began, for a day at most.
<earlier> < <hourly> unless <self> offset 1d
or <bar> < min_over_time(<hourly>[10m]) and <hourly> offset 9m`

// spendSurge leaves out batches, whose cost is hours old and all comes when the results are read.
func (b *builder) spendSurge(a *alertdef.Alert) string {
	cost := b.events(b.perGroup, catalog.Cost, live)
	hourly := b.record(b.slow, "cost_usd:hourly", anyOf("12 * "+cost("5m"), "0 * "+cost("2h")))
	// The week is read from this series, a few samples a day.
	peak := b.record(b.slow, "cost_usd:peak2h", "max_over_time("+hourly+"[2h]) > 0")
	var days []string
	for day := 1; day <= 7; day++ {
		days = append(days, fmt.Sprintf(`label_replace(%s offset %dh, "_day", "%d", "", "")`, peak, 24*day-1, day))
	}
	t := terms{"days": anyOf(days...), "hourly": hourly, "peak": peak, "week": peak + "[7d:2h] offset 15m", "before": cost("1h offset 15m")}
	t["sameTime"] = b.record(b.slow, "cost_usd:same_time", t.fill("max without (_day) (\n  <days>\n)"))
	t["least"] = b.level(b.slow, a.Setting, "cost_usd:hourly").String()
	t["bar"] = b.record(b.slow, "cost_usd:bar", t.fill(surgeBarTemplate))
	t["earlier"], t["self"] = b.remembered("cost_usd:surge_bar"), b.recorded("cost_usd:surge_bar")
	return "# Dollars an hour have stayed above cost_usd:bar for 10 minutes.\n" + hourly + " and " + b.record(b.slow, "cost_usd:surge_bar", t.fill(surgeTemplate))
}
