package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
)

func (b *builder) modelAlerts(c calls) {
	// A call counts once, however many models declined it.
	byCause := b.count("declines_by_cause", b.perGroup.with(catalog.Category.Prom(), catalog.Model.Prom()),
		b.series(catalog.Refusals, live, is(catalog.FallbackIteration, "0")))
	declines := b.derive("declines", b.perGroup.sum(byCause.now()))

	b.refusalSpike(ratio{declines, c.completed})
	b.refusalsUnrescued(declines, c.completed)
	b.fallbackUnavailable(declines)
	b.batchRefusals()

	cutOff := catalog.StopReason.Prom() + `=~"max_tokens|model_context_window_exceeded"`
	truncated := b.count("truncated", b.perGroup, b.series(catalog.StopReasons, live, cutOff))
	b.alert(ratio{truncated, c.completed}.onShare(c.completed.level(threshold.TruncationShare), alert{
		name: "ClaudeTruncationHigh", layer: modelLayer, severity: warning, after: "5m", linger: "10m",
		summary: "<share> of the answers to <subject> <are|were> cut off by max_tokens or the context window.",
	}))
}

// baselineTemplate is the share of calls declined in the day that ended an hour
// ago. It starts from 200 imagined calls, of which 2% were declined, or the job's
// own share of unrescued refusals. It moves to the job's rate as calls add up. The floor keeps a job
// that is never refused from alerting on a handful among thousands.
const baselineTemplate = `clamp_min(((<declines> or 0 * <current>) + 200 * <prior>) / ((<calls> or 0 * <current>) + 200), 0.005)`

// spikeTemplate tests k declines against the m that the baseline predicts. The
// chance of k or more is below exp(-(k ln(k/m) - k + m)), the Chernoff bound for
// a Poisson count, and unlike a z-score that holds for small counts too.
const spikeTemplate = `<k> >= <fewest> and <k> > <factor> * <m> and <k> * ln(<k> / (<m>)) - <k> + <m> > <bound>`

func (b *builder) refusalSpike(r ratio) {
	prior := b.overridden(threshold.UnrescuedShare, r.all.name+":count"+fiveMinutes, 0.02, "declines_prior")
	baseline := b.record("declines:baseline", fill(baselineTemplate, "prior", prior.String(),
		"declines", r.bad.tiled("1d", "offset 1h"), "calls", r.all.tiled("1d", "offset 1h"), "current", r.all.now()))
	factor := r.all.level(threshold.RefusalSpikeFactor).String()
	spike := func(window string, bound float64) string {
		return fill(spikeTemplate, "k", r.bad.over(window), "m", baseline+" * "+r.all.over(window),
			"factor", factor, "fewest", number(fewest), "bound", number(bound))
	}
	b.alert(alert{
		name: "ClaudeRefusalSpike", layer: modelLayer, severity: warning,
		// A minute needs more evidence, since there are more of them, and one user's repeats fall into one.
		expr: fmt.Sprintf("%s and (%s or %s > %s * %s and (%s))", r.current(), spike(oneMinute, 14),
			r.share(fiveMinutes), factor, baseline, anyOf(spike(fiveMinutes, 10), spike(quarterHour, 10))),
		linger: "10m", ongoing: r.ongoing(1, fixed(0)), shareOf: &r,
		summary: "<share> of the calls of <subject> <are|were> declined" +
			lookUp(b.perGroup, "stopscope:declines:baseline<own>", ", against a baseline of "+percentOf(".Value")) + "." +
			lookUp(b.perGroup, "topk(1, sum_over_time(stopscope:declines_by_cause:count5m<own>[<age>]) > 0)",
				" The leading category <is|was> {{ .Labels.category }}, on {{ .Labels.model }}."),
	})
}

// refusalsUnrescued lets a five-minute count be negative: a rescue by the
// client ends later than its refusal, and the two must cancel in a longer window.
func (b *builder) refusalsUnrescued(declines, completed eventCount) {
	rescues := b.count("rescues", b.perGroup, b.series(catalog.Fallbacks, live, is(catalog.FallbackResult, "rescued")))
	unrescued := b.derive("unrescued", fmt.Sprintf("%[1]s - %[2]s or %[1]s or -%[2]s", declines.now(), rescues.now()))
	b.alert(ratio{unrescued, completed}.onShare(completed.level(threshold.UnrescuedShare), alert{
		name: "ClaudeRefusalsUnrescued", layer: modelLayer, severity: warning, after: "5m", linger: "10m",
		summary: "<share> of the calls of <subject> <end|ended> in a refusal that no fallback <rescues|rescued>.",
	}))
}

// fallbackUnavailable looks back an hour, since declines are rare, unless enough recent ones show that it is over.
func (b *builder) fallbackUnavailable(declines eventCount) {
	const events, enough = 3, 10
	share := fixed(0.1)
	r := ratio{b.count("fallbacks_unavailable", b.perGroup, b.series(catalog.Refusals, live, is(catalog.RefusalResult, "fallback_unavailable"))), declines}
	b.alert(alert{
		name: "ClaudeFallbackUnavailable", layer: modelLayer, severity: warning,
		expr: anyOf(
			r.aboveWith(events, share, quarterHour),
			fmt.Sprintf("%s unless (%s >= %d unless %s)", r.aboveWith(events, share, oneHour), declines.over(quarterHour), enough, r.above(share, quarterHour)),
		),
		linger: "10m", ongoing: r.bad.over(oneMinute) + " > 0",
		summary: "For <share> of the declined calls of <subject> the fallback model could not start.",
	})
}

func (b *builder) batchRefusals() {
	items := func(name string, m *catalog.Metric, matcher string) string {
		series := b.series(m, is(catalog.Operation, "batch_item"), matcher)
		return b.record(name+":count"+halfHour, b.sumRaw(b.perGroup, b.growth(series, halfHour, fromLastKnown)))
	}
	b.alert(alert{
		name: "ClaudeBatchRefusals", layer: modelLayer, severity: warning,
		expr: fmt.Sprintf("%[1]s / (%[2]s > 0) > %[3]s and %[1]s >= %[4]d",
			items("batch_refusals", catalog.StopReasons, is(catalog.StopReason, "refusal")), items("batch_items", catalog.Requests, ""),
			b.level(threshold.BatchRefusalShare, "batch_items:count"+halfHour), fewest),
		summary: "<share> of the batch items that <subject> read within 30 minutes were refused. The batch counts them as succeeded.",
	})
}
