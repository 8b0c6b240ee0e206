package alerts

import (
	"fmt"
	"strconv"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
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
	allowed := c.attempts.level(threshold.Objective)
	burn := func(rate float64, long, short string, events int) string {
		share := allowed.times(rate, outageShare)
		return errors.aboveWith(events, share, short) + " and " + errors.clearlyAbove(share, long)
	}
	thin := b.nothingButFailures(errors.bad, c.traffic, allowed, "")
	fastBurn := b.record("infrastructure_errors:fast_burn", anyOf(errors.current()+" and ("+anyOf(
		// Two calls that fail with both of their retries are six errors, and no outage yet.
		errors.aboveWith(8, fixed(outageShare), fiveMinutes),
		burn(14.4, oneHour, fiveMinutes, 3),
		burn(6, sixHours, quarterHour, fewest)+" and "+errors.above(allowed, fiveMinutes),
	)+")", thin))
	models := modelsHit("infrastructure", b.perGroup)
	b.alert(alert{
		name: name, layer: infrastructureLayer, severity: critical,
		expr: fastBurn, after: "30s", linger: "5m", shareOf: &errors,
		ongoing: anyOf(errors.ongoing(2, allowed)+" and "+errors.noBlip(allowed.times(2, outageShare/10)), thin),
		summary: "<share> of the attempts of <subject> <are|were> failing with infrastructure errors." + models,
	})
	objective := number(100*allowed.value) + "%"
	if allowed.record != "" {
		objective = lookUp(b.perGroup, "last_over_time(stopscope:"+allowed.record+"<own>[<age>])", percentOf(".Value"))
	}
	b.alert(alert{
		name: name, layer: infrastructureLayer, severity: warning,
		// An outage that has paged stays in the long windows, and is no news.
		expr:  fmt.Sprintf("%s unless last_over_time(%s[1h])", burn(2, sixHours, oneHour, fewest), fastBurn),
		after: "15m", linger: "15m", ongoing: errors.ongoing(1, allowed), shareOf: &errors,
		summary: "<share> of the attempts of <subject> failed with infrastructure errors within an hour. The objective allows " + objective + "." + models,
	})
}

// stuckTemplate finds calls that have been in flight for some time in which none completed.
const stuckTemplate = `min_over_time(<active>[<time>]) >= <calls> and <active> offset <time> >= <calls> unless on (<job>) <completing>`

func (b *builder) callsStalled(c calls) {
	canceled := b.derive("canceled", b.perGroup.sum(c.requests.now(is(catalog.Outcome, "canceled"))))
	// One wave of cancellations is someone pressing Ctrl-C.
	abandoned := b.nothingButFailures(canceled, c.traffic, fixed(0), "and "+canceled.seenBefore("5m"))

	stuck := func(calls, minutes int) string {
		return fill(stuckTemplate, "active", c.inFlight, "calls", strconv.Itoa(calls), "time", fmt.Sprint(minutes, "m"),
			"job", b.perGauge.String(), "completing", c.completed.seenIn(fmt.Sprint(minutes-5, "m")))
	}
	// Ten quiet minutes are odd only in a job that was completing calls briskly.
	// Calls that fail fast also keep some in flight, but many more of them end.
	hanging := fmt.Sprintf("%s > 0 and (%s) unless %s >= %[1]s", c.inFlight,
		anyOf(stuck(3, 10)+" and "+b.perGauge.sum(c.completed.over(oneHour))+" >= 50", stuck(2, 30)), b.perGauge.sum(c.errors.now()))

	stopped := b.suddenStall(c, canceled)
	b.alert(alert{
		name: "ClaudeCallsStalled", layer: infrastructureLayer, severity: critical,
		// The middle term keeps the alert up, with a count of 0, between sparse calls.
		expr:  anyOf(canceled.over(oneHour)+" and "+abandoned, "0 * ("+abandoned+")", hanging, stopped),
		after: "1m", sudden: stopped, linger: briefly,
		summary: "Calls of <subject> <are|were> not completing, with <count> of its attempts hanging or given up within an hour.",
	})
}

// suddenStallTemplate finds a job that completed ten calls in five minutes, and then next to none for three, while
// five or more wait. Long calls that start together look the same, so calls must still be piling up, or the job
// must be one that has completed calls without a break for half an hour.
const suddenStallTemplate = `
  <waiting> >= 5 and <inFlight> > 0 and <completed> and <before> >= 10 and max_over_time(<completed>[2m]) <= 0.01 * <before>
  and (<waiting> > <inFlight> offset 2m or min_over_time(<completed>[30m] offset 3m) > 0 and <completed> offset 33m)
  unless <errors> >= <waiting>`

// suddenStall is the condition that a busy job's calls have stopped completing. Its value is how many wait or were just given up.
func (b *builder) suddenStall(c calls, canceled eventCount) string {
	// A process that was killed leaves its gauge behind for five minutes.
	inFlight := b.record("requests_active:fresh", b.perGauge.sum("last_over_time("+b.series(catalog.ActiveRequests, live)+"[90s])"))
	givenUp := b.perGauge.sum(canceled.over(oneMinute) + " + " + canceled.over(oneMinute) + " offset 1m")
	waiting := b.record("requests_active:waiting", anyOf(inFlight+" + "+givenUp, inFlight))
	completed := b.record("job_completed:count"+oneMinute, b.perGauge.sum(c.completed.over(oneMinute)))
	return waiting + " > 0 and " + b.latch("stall", fill(suddenStallTemplate, "waiting", waiting, "inFlight", inFlight, "completed", completed,
		"before", b.perGauge.sum(c.completed.now()+" offset 3m"), "errors", b.perGauge.sum(c.errors.now())), completed+" > 0")
}
