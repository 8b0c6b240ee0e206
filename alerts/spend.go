package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/phrase"
)

const inWorkspace = "{{ with $labels.workspace }} in workspace {{ . }}{{ end }}"

const planLimit = "plan_limit"

func (b *builder) spendLimitReached(c calls) {
	const errors = "stopscope:spend_limit_errors:count15m<own>"
	// The cause outlasts the window.
	cause := lookUp(b.perWorkspace(), "topk(1, "+errors+" > 0) or on () topk(1, max_over_time("+errors+"[<age>]) > 0)", " The cause is {{ .Labels.cause }}.")
	b.limitReached(c, "spend_limit_errors", is(catalog.Class, "spend_limit"),
		alert{name: "ClaudeSpendLimitReached", layer: spendLayer, severity: critical}, "A spend limit", cause)
}

func (b *builder) planLimitReached(c calls) {
	b.limitReached(c, "plan_limit_errors", is(catalog.Cause, planLimit),
		alert{name: "ClaudePlanLimitReached", layer: clientLayer, severity: warning}, "A subscription's 5-hour or weekly limit", "")
}

// limitReached fires on one error. Its window leaves room for samples that
// arrive late. A limit also stops the creation of batches, but a batch's items are old news.
func (b *builder) limitReached(c calls, name, matcher string, a alert, limit, more string) {
	own, completed := b.perWorkspace(), c.inWorkspace.completed
	series := b.series(catalog.Errors, matcher, isNot(catalog.Operation, "batch_item"))
	errors := b.record(name+":count"+quarterHour, b.sumRaw(own.with(catalog.Cause.Prom()), b.growth(series, quarterHour, fromLastKnown)))
	b.latch(name, own.sum(errors)+" > 0", completed.seenIn("10m"))
	// It outlasts the latch briefly, to say that calls complete again.
	a.expr = fill("last_over_time(<latch>[<hold>]) > 0 or max_over_time(<latch>[<briefly>]) > 0",
		"latch", b.recorded(name+":latch"), "hold", hold, "briefly", briefly)

	count := "stopscope:" + name + ":count15m<own>"
	// Calls complete, the alert is five minutes old, and those minutes had no such error.
	over := fmt.Sprintf("%s > 0 and on () %s offset 5m > 0 unless on () (stopscope:errors:count5m{<matchers>,%s} > 0 or delta(%[2]s[5m]) > 0)",
		completed.own(fiveMinutes), count, matcher)
	resumed := fmt.Sprintf("%s > 0 unless on () %s > 0", completed.own(fiveMinutes), count)
	a.summary = "{{ if " + query(own, anyOf(over, resumed)) + " }}" + phrase.Recovering + "At its peak: " + limit + " rejected " +
		lookUp(own, "sum(max_over_time("+count+"[<age>]))", `{{ printf "%.0f" .Value }}`) + " of the attempts of <subject>" + inWorkspace + " within 15 minutes." +
		"{{ else if " + query(own, count+" > 0") + " }}" + limit + " has rejected <count> of the attempts of <subject>" + inWorkspace + " within 15 minutes." +
		"{{ else }}" + limit + " rejected attempts of <subject>" + inWorkspace + " over 15 minutes ago, and no call is known to have completed since.{{ end }}" + more
	b.alert(a)
}

// spendLimitSuspected adds the alert, and returns the count of 429s with no retry-after and the alert's condition.
func (b *builder) spendLimitSuspected(c calls) (bare eventCount, suspected string) {
	completed := c.inWorkspace.completed
	bare = b.derive("no_retry_after_errors", b.perWorkspace().sum(c.errors.now(is(catalog.Cause, "no_retry_after"))))
	lastMinute := completed.over(oneMinute)
	suspected = b.latch(bare.name, anyOf(
		// A rate limit would let one of fifteen attempts through in a minute and a half.
		fmt.Sprintf("%s and %s >= 15 unless max_over_time(%s[30s]) > 0", ratio{bare, c.inWorkspace.attempts}.total(), bare.now(), lastMinute),
		fmt.Sprintf("(%s) and %s unless %s", onlyFailures(bare, c.inWorkspace), bare.seenBefore("10m"), completed.seenIn("5m")),
	), lastMinute+" > 0")
	b.alert(alert{
		name: "ClaudeSpendLimitSuspected", layer: spendLayer, severity: warning, expr: suspected, linger: briefly,
		summary: "<subject> <is|was> completing no call" + inWorkspace +
			", and <share> of its attempts <get|got> a 429 with no retry-after header. That may be a spend limit.",
	})
	return bare, suspected
}
