package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
)

func (b *builder) clientAlerts(c calls) {
	b.rateLimited(c)
	b.headroomLow()
	share := c.attempts.level(threshold.ClientErrorShare)
	b.alert(b.onFailures(b.errorsOf(c, "auth", b.perGroup), c.traffic, share, alert{
		name: "ClaudeAuthFailing", layer: clientLayer, severity: critical, after: "2m", linger: "5m",
		summary: "<share> of the attempts of <subject> <are|were> failing authentication or <lack|lacked> permission." + modelsHit("auth", b.perGroup),
	}))
	b.alert(b.onFailures(b.errorsOf(c, "request", b.perGroup), c.traffic, share, alert{
		name: "ClaudeBadRequests", layer: clientLayer, severity: warning, after: "5m", linger: "5m",
		summary: "<share> of the attempts of <subject> <are|were> rejected as bad requests." + modelsHit("request", b.perGroup),
	}))
}

// rateLimited leaves a subscription's limit, and what may be a spend limit, to their own alerts.
func (b *builder) rateLimited(c calls) {
	errors := b.errorsOf(c, "rate_limit", b.perWorkspace(), isNot(catalog.Cause, planLimit))
	bare, suspected := b.spendLimitSuspected(c)
	a := b.onFailures(errors, c.inWorkspace, c.inWorkspace.attempts.level(threshold.ClientErrorShare), alert{
		name: "ClaudeRateLimited", layer: clientLayer, severity: warning,
		// Long enough to see whether any call still completes.
		after: "10m", linger: "5m",
		summary: "<share> of the attempts of <subject>" + inWorkspace + " <are|were> rate limited." + modelsHit("rate_limit", b.perWorkspace()),
	})
	a.expr = fmt.Sprintf("(%s) unless (%s or %s > 0 unless %s > 0)", a.expr, suspected, bare.now(), c.inWorkspace.completed.now())
	a.sudden += fmt.Sprintf(" unless %s > %s / 2", bare.over(oneMinute), errors.over(oneMinute))
	b.alert(a)
}

// headroomLow outwaits a single low reading, which a process reports for two
// minutes and the rule sees for two more.
func (b *builder) headroomLow() {
	perLimit := b.perGauge.with(catalog.Workspace.Prom(), catalog.Model.Prom(), catalog.Resource.Prom())
	// A plan's gauges are those of whichever subscriber called last, and say nothing of the job.
	shared := catalog.Resource.Prom() + `!~"plan_.*"`
	left := b.record("ratelimit_headroom:ratio", fmt.Sprintf("min by (%s) (last_over_time(%s[2m]) / (last_over_time(%s[2m]) > 0))",
		perLimit, b.series(catalog.RateLimitRemaining, shared), b.series(catalog.RateLimit, shared)))
	least := b.level(threshold.Headroom, "ratelimit_headroom:ratio")
	b.alert(alert{
		name: "ClaudeRateLimitHeadroomLow", layer: clientLayer, severity: warning,
		expr:    fmt.Sprintf("avg_over_time(%[1]s[5m]) < %[2]s and %[1]s", left, least),
		ongoing: fmt.Sprintf("%s < %s", left, least), lowIsBad: true,
		after: "5m", linger: "5m",
		summary: "<subject> <has|had> <share> left of its {{ $labels.resource }} limit for {{ $labels.model }}" + inWorkspace + ".",
	})
}
