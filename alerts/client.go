package alerts

import (
	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

const rateLimitedTemplate = `
(
  <outage>
    unless <bare:1m> > <bad:1m> / 2
  or
  <lasting>
)
  # What may be a spend limit has its own alert.
  unless (<bare:5m> unless <completed:5m>)
  unless on (<by>) <suspected>`

func (b *builder) rateLimited(a *alertdef.Alert) string {
	m := b.shareOf(a)
	m["bare"] = b.shareOf(alertdef.SpendLimitSuspected)["bad"]
	return m.fill(rateLimitedTemplate, terms{
		"outage": b.outage(a, m), "lasting": b.lasting(a, m) + b.thinTraffic(a, m),
		"by": b.by(a).String(), "suspected": b.active(alertdef.SpendLimitSuspected),
	})
}

// "for" outwaits a single low reading, which a process reports for two minutes and the rule sees for two more.
const headroomTemplate = `
# Little was left on average over 5 minutes, and at some time in the last two.
avg_over_time(<left>[5m]) < <least> and min_over_time(<left>[90s]) < <least> and <left>`

func (b *builder) headroomLow(a *alertdef.Alert) string {
	// A plan's gauges are those of whichever subscriber called last, and say nothing of the job.
	shared := catalog.Resource.Prom() + `!~"plan_.*"`
	left := b.record(b.fast, "ratelimit_headroom:ratio", terms{
		"by":        b.perGauge.with(a.By...).with(catalog.Resource.Prom()).String(),
		"remaining": b.summed(catalog.RateLimitRemaining, shared), "limit": gauge(b.summed(catalog.RateLimit)),
	}.fill("min by (<by>) (\n  <remaining>\n  / ((<limit>) > 0)\n)"))
	return terms{"left": left, "least": b.level(b.fast, a.Setting, "ratelimit_headroom:ratio").String()}.fill(headroomTemplate)
}

const toolLoopTemplate = `
# Calls that repeated a turn cost this much within an hour,
<cost:1h> > <dollars>
  # there were twenty of them, and they have not stopped.
  and <loops:1h> >= 20
  and <loops:2m> > 0`

func (b *builder) toolLoop(a *alertdef.Alert) string {
	_, matchers := counterOf(a.Calls)
	m := measures{"loops": b.eventsOf(a), "cost": b.events(b.by(a), catalog.MistakeCost, matchers...)}
	return m.fill(toolLoopTemplate, terms{"dollars": number(a.Threshold)})
}
