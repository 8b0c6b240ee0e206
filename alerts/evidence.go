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

func (r ratio) share(window string) string {
	return fmt.Sprintf("%s / (%s > 0)", r.bad.over(window), r.all.over(window))
}

func (r ratio) above(share level, window string) string {
	return fmt.Sprintf("%s > %s", r.share(window), share)
}

// aboveWith also asks for a number of bad events.
func (r ratio) aboveWith(events int, share level, window string) string {
	return fmt.Sprintf("%s and %s >= %d", r.above(share, window), r.bad.over(window), events)
}

// clearlyAbove asks for two standard deviations more than the share would give
// on average. That is a wide margin on thin traffic and next to none on heavy traffic.
func (r ratio) clearlyAbove(share level, window string) string {
	return fill("<above> and <bad> > <expected> + 2 * sqrt(<expected>)",
		"above", r.aboveWith(fewest, share, window),
		"bad", r.bad.over(window),
		"expected", share.String()+" * "+r.all.over(window))
}

// current is the share of five minutes or, just after a steep rise, which they would understate, of the last one.
func (r ratio) current() string {
	return fmt.Sprintf("(%s > 1.5 * %[2]s and %s >= %d or %[2]s)", r.share(oneMinute), r.share(fiveMinutes), r.bad.over(oneMinute), fewest)
}

// sustained takes its evidence from a quarter of an hour, and ends when the last five minutes are good.
func (r ratio) sustained(share level) string {
	return r.current() + " and " + r.above(share, fiveMinutes) + " and " + r.clearlyAbove(share, quarterHour)
}

// ongoing is the condition that the last minute is bad too, and not much better than the last five.
// On heavy traffic it fails within half a minute of the cause's end.
func (r ratio) ongoing(events int, share level) string {
	return fmt.Sprintf("%s >= 0.75 * %s and %s", r.share(oneMinute), r.share(fiveMinutes), r.aboveWith(events, share, oneMinute))
}

// noBlip is the condition that the failures had begun almost two minutes ago. Those of a blip
// of half a minute have left the last minute by then, so it never holds together with ongoing.
func (r ratio) noBlip(share level) string {
	return fill("<bad> >= 3 and <bad> > <share> * <all>", "share", share.String(),
		"bad", r.bad.now()+" offset 110s", "all", r.all.now()+" offset 110s")
}

// total is the condition that nearly every attempt is failing, and that it is no blip.
func (r ratio) total() string {
	return r.aboveWith(3, fixed(0.75), oneMinute) + " and " + r.noBlip(fixed(0.02))
}

// onShare completes an alert on a share that lasts.
func (r ratio) onShare(share level, a alert) alert {
	a.expr, a.ongoing, a.shareOf = r.sustained(share), r.ongoing(1, share), &r
	return a
}

// onFailures completes an alert on a share of failures, which need not last if it is nearly all, and may be of thin traffic.
func (b *builder) onFailures(failures eventCount, t traffic, share level, a alert) alert {
	r := ratio{failures, t.attempts}
	thin := b.nothingButFailures(failures, t, share, "")
	a = r.onShare(share, a)
	a.expr, a.ongoing, a.sudden = anyOf(a.expr, thin), anyOf(a.ongoing, thin), r.total()
	return a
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
// the calls which fail as a job shuts down do not count. Their share must be above
// tolerated. The text of also is a further condition for the start, beginning with its operator.
func (b *builder) nothingButFailures(failures eventCount, t traffic, tolerated level, also string) string {
	return b.latch(failures.name, fmt.Sprintf("(%s) > %s %s", onlyFailures(failures, t), tolerated, also), t.completed.now()+" > 0")
}

func onlyFailures(failures eventCount, t traffic) string {
	r, most := ratio{failures, t.attempts}, fixed(outageShare)
	without := func(window string) string {
		return fmt.Sprintf("%s unless %s > 0", r.aboveWith(fewest, most, window), t.completed.over(window))
	}
	return fmt.Sprintf("(%s) and %s > 0 unless %s",
		anyOf(r.aboveWith(fewest, most, fiveMinutes), without(quarterHour), without(halfHour), without(oneHour)),
		failures.now(), t.completed.seenIn("2m"))
}
