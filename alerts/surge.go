package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
)

// surgeBarTemplate is the highest of the rates that a job must pass. All are in dollars an hour.
//
//  1. Many times the hour before: a runaway is a step, and a morning is a slope.
//  2. Well above what this time of day has brought in the last week, for a morning or a schedule that starts at once.
//  3. What the job spends in its busy hours, or several times that if it has just been idle, as a job that works in bursts is.
//  4. A sum that matters.
const surgeBarTemplate = `max without (_part) (
    label_replace(6 * <before>, "_part", "before", "", "")
    or label_replace(2 * <sameTime>, "_part", "same time", "", "")
    or label_replace(<busy> and min_over_time(<hourly>[1h] offset 15m) > 0 and <hourly> offset 75m or 4 * <busiest>, "_part", "busy", "", "")
    or label_replace(0 * <hourly> + <least>, "_part", "least", "", "")
  ) and <old>`

// spendSurge leaves out batches, whose cost is hours old and all comes when the results are read.
func (b *builder) spendSurge() {
	hourly := b.record("cost_usd:hourly", "12 * "+b.sumRaw(b.perGroup, b.growth(b.series(catalog.Cost, live), fiveMinutes, fromFirstSample)))
	// The week is read from this series, a few samples a day.
	peak := b.record("cost_usd:peak2h", "max_over_time("+hourly+"[2h])")
	var days []string
	for day := 1; day <= 7; day++ {
		days = append(days, fmt.Sprintf(`label_replace(%s offset %dh, "_day", "%d", "", "")`, peak, 24*day-1, day))
	}
	before, week := "avg_over_time("+hourly+"[1h] offset 15m)", peak+"[7d:2h] offset 15m"
	bar := fill(surgeBarTemplate, "before", before, "hourly", hourly, "least", b.level(threshold.SurgeUSD, "cost_usd:hourly").String(),
		"sameTime", "max without (_day) ("+anyOf(days...)+")",
		"busy", "quantile_over_time(0.7, "+week+")", "busiest", "quantile_over_time(0.9, "+week+")",
		"old", fmt.Sprintf("(%[1]s offset 6h or count_over_time(%[1]s[7d:2h] offset 6h))", peak))

	// A runaway soon is its own past, so the bar stays where it was when the surge began, for a day at most.
	passed := b.record("cost_usd:surge_bar", fill(
		"<earlier> < <hourly> unless <self> offset 1d or (<bar>) < min_over_time(<hourly>[10m]) and <hourly> offset 9m",
		"earlier", b.remembered("cost_usd:surge_bar"), "self", b.recorded("cost_usd:surge_bar"), "hourly", hourly, "bar", bar))
	usual := b.record("cost_usd:before_surge", fmt.Sprintf("(%s or %s or 0 * %s) and %s", b.remembered("cost_usd:before_surge"), before, hourly, passed))
	b.alert(alert{
		name: "ClaudeSpendSurge", layer: costLayer, severity: warning,
		expr: hourly + " and " + usual, linger: "15m",
		summary: "<subject> <is|was> spending " + dollarsOf("$value") + " an hour" +
			lookUp(b.perGroup, "last_over_time(stopscope:cost_usd:before_surge<own>[20m])", ", against "+dollarsOf(".Value")+" before the surge") + ".",
	})
}
