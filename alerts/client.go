package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
)

func (b *builder) clientAlerts(c calls) {
	failing := func(class string, by labelSet, t traffic) string {
		errors := b.errorsOf(c, class, by)
		return anyOf(ratio{errors, t.attempts}.sustained(b.cfg.ClientErrorShare), b.nothingButFailures(errors, t, ""))
	}
	b.alert(alert{
		name: "ClaudeRateLimited", layer: clientLayer, severity: warning,
		expr: fmt.Sprintf("(%s) unless (%s)", failing("rate_limit", b.perWorkspace(), c.inWorkspace), b.spendLimitSuspected(c)),
		// Long enough to see whether any call still completes.
		after: "10m", linger: "5m",
		summary: "<share> of the attempts of <subject>" + inWorkspace + " are rate limited.",
	})
	b.headroomLow()
	b.alert(alert{
		name: "ClaudeAuthFailing", layer: clientLayer, severity: critical,
		expr: failing("auth", b.perGroup, c.traffic), after: "2m", linger: "5m",
		summary: "<share> of the attempts of <subject> are failing authentication or lack permission.",
	})
	b.alert(alert{
		name: "ClaudeBadRequests", layer: clientLayer, severity: warning,
		expr: failing("request", b.perGroup, c.traffic), after: "5m", linger: "5m",
		summary: "<share> of the attempts of <subject> are rejected as bad requests.",
	})
}

// headroomLow outwaits a single low reading, which a process reports for two
// minutes and the rule sees for two more.
func (b *builder) headroomLow() {
	perLimit := b.perGauge.with(catalog.Workspace.Prom(), catalog.Model.Prom(), catalog.Resource.Prom())
	left := b.record("ratelimit_headroom:ratio", fmt.Sprintf("min by (%s) (last_over_time(%s[2m]) / (last_over_time(%s[2m]) > 0))",
		perLimit, b.series(catalog.RateLimitRemaining), b.series(catalog.RateLimit)))
	b.alert(alert{
		name: "ClaudeRateLimitHeadroomLow", layer: clientLayer, severity: warning,
		expr:  fmt.Sprintf("avg_over_time(%[1]s[5m]) < %[2]s and %[1]s", left, number(b.cfg.Headroom)),
		after: "5m", linger: "5m",
		summary: "<subject> has <share> left of its {{ $labels.resource }} limit for {{ $labels.model }}" + inWorkspace + ".",
	})
}
