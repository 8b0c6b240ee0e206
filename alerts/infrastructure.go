package alerts

import (
	"fmt"
	"strconv"

	"github.com/stopscope/stopscope/internal/catalog"
)

func (b *builder) infrastructureAlerts(c calls) {
	b.errorBudget(c)
	b.callsStalled(c)
}

// errorBudget alerts on how fast the errors that the objective allows in 30
// days are being used. A burn rate of 1 uses them up on the last day. At 14.4 an
// hour takes 2% of them; at 6, six hours take 5%; at 2, they last 15 days. Each
// long window has a short one, which ends the alert soon after the errors.
func (b *builder) errorBudget(c calls) {
	const name = "ClaudeInfrastructureErrors"
	errors := ratio{b.errorsOf(c, "infrastructure", b.perGroup), c.attempts}
	burn := func(rate float64, long, short string, events int) string {
		share := min(rate*(1-b.cfg.Objective), outageShare)
		return errors.aboveWith(events, share, short) + " and " + errors.clearlyAbove(share, long)
	}
	fastBurn := b.record("infrastructure_errors:fast_burn", anyOf(
		// Two calls that fail with both of their retries are six errors, and no outage yet.
		errors.aboveWith(8, outageShare, fiveMinutes),
		burn(14.4, oneHour, fiveMinutes, 3),
		burn(6, sixHours, quarterHour, fewest)+" and "+errors.above(1-b.cfg.Objective, fiveMinutes),
		b.nothingButFailures(errors.bad, c.traffic, ""),
	))
	b.alert(alert{
		name: name, layer: infrastructureLayer, severity: critical,
		expr: fastBurn, after: "30s", linger: "5m",
		summary: "<share> of the attempts of <subject> are failing with infrastructure errors.",
	})
	b.alert(alert{
		name: name, layer: infrastructureLayer, severity: warning,
		// An outage that has paged stays in the long windows, and is no news.
		expr:  fmt.Sprintf("%s unless last_over_time(%s[1h])", burn(2, sixHours, oneHour, fewest), fastBurn),
		after: "15m", linger: "15m",
		summary: "<share> of the attempts of <subject> failed with infrastructure errors in the last hour. The objective allows " +
			number(100*(1-b.cfg.Objective)) + "%.",
	})
}

// stuckTemplate finds calls that have been in flight for some time in which none completed.
const stuckTemplate = `min_over_time(<active>[<time>]) >= <calls> and <active> offset <time> >= <calls> unless on (<job>) <completing>`

func (b *builder) callsStalled(c calls) {
	canceled := b.derive("canceled", b.perGroup.sum(c.requests.now(is(catalog.Outcome, "canceled"))))
	// One wave of cancellations is someone pressing Ctrl-C.
	abandoned := b.nothingButFailures(canceled, c.traffic, "and "+canceled.seenBefore("5m"))

	stuck := func(calls, minutes int) string {
		return fill(stuckTemplate, "active", c.inFlight, "calls", strconv.Itoa(calls), "time", fmt.Sprint(minutes, "m"),
			"job", b.perGauge.String(), "completing", c.completed.seenIn(fmt.Sprint(minutes-5, "m")))
	}
	// Ten quiet minutes are odd only in a job that was completing calls briskly.
	// Calls that fail fast also keep some in flight, but many more of them end.
	hanging := fmt.Sprintf("%s > 0 and (%s) unless %s >= %[1]s", c.inFlight,
		anyOf(stuck(3, 10)+" and "+b.perGauge.sum(c.completed.over(oneHour))+" >= 50", stuck(2, 30)), b.perGauge.sum(c.errors.now()))

	b.alert(alert{
		name: "ClaudeCallsStalled", layer: infrastructureLayer, severity: critical,
		// The middle term keeps the alert up, with a count of 0, between sparse calls.
		expr: anyOf(canceled.over(oneHour)+" and "+abandoned, "0 * ("+abandoned+")", hanging), after: "1m",
		summary: "No call of <subject> is completing: <count> are hanging or were given up in the last hour.",
	})
}
