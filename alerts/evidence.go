package alerts

import "fmt"

const (
	// fewest is the number of events below which a share means nothing.
	fewest = 5
	// outageShare is the share of attempts at which one kind of failure is an
	// outage. Stray errors of another class, during that outage, stay far below it.
	outageShare = 0.25
	// hold is how long an alert waits for a completed call when there are no calls at all.
	hold = "3h"
)

// A ratio holds bad events against all. The value of each of its conditions is the share.
type ratio struct{ bad, all eventCount }

func (r ratio) above(share float64, window string) string {
	return fmt.Sprintf("%s / (%s > 0) > %s", r.bad.over(window), r.all.over(window), number(share))
}

// aboveWith also asks for a number of bad events.
func (r ratio) aboveWith(events int, share float64, window string) string {
	return fmt.Sprintf("%s and %s >= %d", r.above(share, window), r.bad.over(window), events)
}

// clearlyAbove asks for two standard deviations more than the share would give
// on average. That is a wide margin on thin traffic and next to none on heavy traffic.
func (r ratio) clearlyAbove(share float64, window string) string {
	return fill("<above> and <bad> > <expected> + 2 * sqrt(<expected>)",
		"above", r.aboveWith(fewest, share, window),
		"bad", r.bad.over(window),
		"expected", number(share)+" * "+r.all.over(window))
}

// sustained takes its evidence from a quarter of an hour, and ends when the last five minutes are good.
func (r ratio) sustained(share float64) string {
	return r.above(share, fiveMinutes) + " and " + r.clearlyAbove(share, quarterHour)
}

// latch records the last news: the value of raise, which must be above 0, or 0
// for lower. Its condition goes on holding while there is no news, so that an
// alert does not flap between sparse calls.
func (b *builder) latch(name, raise, lower string) string {
	state := b.record(name+":latch", fmt.Sprintf("%s or 0 * (%s)", raise, lower))
	return fmt.Sprintf("last_over_time(%s[%s]) > 0", state, hold)
}

// nothingButFailures is the condition that serves traffic too thin for a ratio:
// five failures within an hour, and no completed call beside them or since. One
// of them must come two minutes or more after the last completed call, so that
// the calls which fail as a job shuts down do not count. The text of also is a
// further condition for the start, beginning with its operator.
func (b *builder) nothingButFailures(failures eventCount, t traffic, also string) string {
	r := ratio{failures, t.attempts}
	without := func(window string) string {
		return fmt.Sprintf("%s unless %s > 0", r.aboveWith(fewest, outageShare, window), t.completed.over(window))
	}
	return b.latch(failures.name,
		fmt.Sprintf("(%s) and %s > 0 unless %s %s",
			anyOf(r.aboveWith(fewest, outageShare, fiveMinutes), without(quarterHour), without(halfHour), without(oneHour)),
			failures.now(), t.completed.seenIn("2m"), also),
		t.completed.now()+" > 0")
}
