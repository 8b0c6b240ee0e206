package alerts

import (
	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

const suspectedTemplate = `
<outage>
  # A rate limit would let some of fifteen requests through. Calls that began earlier may still be ending.
  and <bad:5m> >= 15 unless <completed:1m> > 0.005 * <bad:1m>
# Or, on thin traffic, nothing but such failures for over 10 minutes: see the latch above.
or <thin>`

func (b *builder) spendLimitSuspected(a *alertdef.Alert) string {
	m := b.shareOf(a)
	lasted := m.fill("\n\n  unless <completed:15m>\n  and last_over_time(<bad:5m>[1h] offset 10m)", nil)
	return m.fill(suspectedTemplate, terms{"outage": b.outage(a, m), "thin": b.latch(a.Events, b.onlyFailures(a, m)+lasted, m["completed"]("1m"))})
}

// A new prompt costs each open conversation one miss, which is over before "for" has passed.
const cacheTemplate = `
# Dollars an hour: the tokens that usually are read from the cache, at what they now cost less a tenth for reading.
12 * 0.9 * <paid:5m> * (<usual> - <hit:5m>) / (1 - <hit:5m>) > <dollars>
  # The hit ratio is 30 points below its usual,
  and <hit:5m> < <usual> - 0.3
  # calls come often enough to keep a cache warm,
  and <completed:5m> >= 10
  # and the last minute was not good again.
  unless <hit:1m> > <usual> - 0.15`

func (b *builder) cacheBroken(a *alertdef.Alert) string {
	const uncached = "input|cache_write_5m|cache_write_1h"
	ofType := func(m *catalog.Metric, types string) measure {
		return b.events(b.perGroup, m, live, catalog.TokenType.Prom()+`=~"`+types+`"`)
	}
	prompts, read := ofType(catalog.Tokens, uncached+"|cache_read"), ofType(catalog.Tokens, "cache_read")
	recent := b.count("prompt_tokens", prompts)
	m := measures{
		"paid": b.recording("uncached_usd:sum", ofType(catalog.Cost, uncached)), "completed": b.completed(),
		"hit": b.recording("cache_hits:share", func(window string) string { return anyOf(read(window)+" / "+recent(window), "0 * "+recent(window)) }),
	}
	usual := b.usual(a, "cache_hits", read(pastDay)+"\n  / ("+prompts(pastDay)+" > 0)\n  # The job is not in its first minutes.\n  and "+b.events(b.perGroup, catalog.Requests, live)("1d offset 45m"))
	return m.fill(cacheTemplate, terms{"usual": usual, "dollars": number(a.Threshold)})
}
