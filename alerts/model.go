package alerts

import (
	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
)

const (
	pastRefusalsTemplate = `
# The share of calls refused in the day that ended an hour ago. It starts from 200 imagined calls.
((<refused> or 0 * <calls>) + 200 * <prior>) / (<calls> + 200)`

	refusalBaselineTemplate = `
# The floor keeps a job that is never refused from alerting on a handful among thousands.
clamp_min(
  <past>
  # A new job has no past. Nor has any, until the slow group has run.
  or 0 * <calls> + <prior> and on () <slowGroup>,
  0.005
)`

	// A minute needs more evidence, since there are more of them, and one user's repeats fall into one.
	refusalSpikeTemplate = `
# The value is the last minute's share after a steep rise, and else that of 5 minutes.
(<share:1m> > 1.5 * <share:5m> and <bad:1m> >= 5 or <share:5m>)
  # The last minute is several times the baseline,
  and <share:1m> > <factor> * <baseline>
  # and chance would give it under once in 8 million times, or the last 5 or 15 minutes under once in 20,000.
  and (
    <surprise:1m> > 16
    or (<surprise:5m> > 10 or <surprise:15m> > 10) and <share:5m> > <factor> * <baseline>
  )`

	// This is the Chernoff bound for a Poisson count. Unlike a z-score it holds for small counts too.
	surpriseTemplate = `
# At the baseline, the chance of so many refusals is below e to the minus this.
<k> * ln(<k> / (<m>))
  - <k> + <m>
  and <k> >= 5 and <k> > <factor> * <m>`
)

func (b *builder) refusalSpike(a *alertdef.Alert) string {
	const past, prior = "1d offset 1h", 0.02
	m := b.shareOf(a)
	t := terms{
		"calls":   b.record(b.slow, "completed:past_day", b.events(b.perGroup, catalog.Requests, live, is(catalog.Outcome, "completed"))(past)),
		"refused": b.eventsOf(a)(past),
	}
	t["prior"] = b.overridden(b.slow, threshold.UnrescuedShare, "completed:past_day", prior, "past_refusal_prior").String()
	t["past"] = b.record(b.slow, "refusals:usual", t.fill(pastRefusalsTemplate))

	m["completed"]("5m")
	t["calls"], t["slowGroup"] = b.recorded("completed:count5m", is(catalog.Workspace, "")), b.clock(b.slow, "slow_group:time")
	t["prior"] = b.overridden(b.fast, threshold.UnrescuedShare, "completed:count5m", prior, "refusal_prior").String()
	t["baseline"], t["factor"] = b.record(b.fast, "refusals:baseline", t.fill(refusalBaselineTemplate)), b.threshold(a).String()
	m["surprise"] = b.recording("refusals:surprise", func(window string) string {
		return terms{"k": m["bad"](window), "m": t["baseline"] + " * " + m["completed"](window), "factor": t["factor"]}.fill(surpriseTemplate)
	})
	return m.fill(refusalSpikeTemplate, t)
}

const fallbackTemplate = `
# Three fallbacks could not start in 15 minutes, for over a tenth of the refusals.
<bad:15m> / <all:15m> > <share> and <bad:15m> >= 3
# Or in an hour, since refusals are rare, unless ten recent ones show that it is over.
or <bad:1h> / <all:1h> > <share> and <bad:1h> >= 3
  unless (<all:15m> >= 10 unless <bad:15m> / <all:15m> > <share>)`

func (b *builder) fallbackUnavailable(a *alertdef.Alert) string {
	return measures{
		"bad": b.count(a.Events, b.events(b.perGroup, catalog.Refusals, live, is(catalog.RefusalResult, "fallback_unavailable"))),
		"all": b.shareOf(alertdef.RefusalSpike)["bad"],
	}.fill(fallbackTemplate, terms{"share": number(a.Threshold)})
}

func (b *builder) batchRefusals(a *alertdef.Alert) string {
	items := b.count("batch_items", b.events(b.perGroup, catalog.Requests, is(catalog.Operation, "batch_item")))("30m")
	return terms{
		"refused": b.count(a.Events, b.eventsOf(a))("30m"), "items": items, "share": b.level(b.fast, a.Setting, "batch_items:count30m").String(),
	}.fill("<refused> / <items> > <share> and <refused> >= 5")
}
