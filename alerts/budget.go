package alerts

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/threshold"
)

var costLayer = layer{spendLayer.name, "cost"}

// remembered selects what a rule recorded at its last evaluation, or up to 15 minutes before.
func (b *builder) remembered(name string) string {
	return "last_over_time(" + b.recorded(name) + "[15m] offset 1ms)"
}

// budgetAlerts go by the last known figures while the log cannot be read, and for an hour after the exporter has gone.
func (b *builder) budgetAlerts() {
	perBudget := b.perJob.with(catalog.Budget.Prom())
	gauge := func(m *catalog.Metric) string {
		// A pushed series gets no stale marker.
		return fmt.Sprintf("max by (%s) (%[2]s and last_over_time(%[2]s[2m]))", perBudget, b.series(m))
	}
	unreadable := b.record("budget:unreadable", gauge(catalog.BudgetPartial)+" == "+number(catalog.BudgetUnreadable))
	away := b.record("budget:away", fmt.Sprintf("group by (%s) (last_over_time(%s[1h])) unless on (%s) (%[4]s and last_over_time(%[4]s[2m]))",
		perBudget, b.series(catalog.BudgetLimit), b.perJob, b.series(catalog.BuildInfo)))
	known := func(name string, m *catalog.Metric, template string) string {
		return b.record(name, fill(template+" or <before> and <away>", "now", gauge(m), "before", b.remembered(name), "unreadable", unreadable, "away", away))
	}
	limit := known("budget:limit_usd", catalog.BudgetLimit, "<now>")
	spent := known("budget:spent_usd", catalog.BudgetSpent, "<before> and <unreadable> or <now>")
	forecast := known("budget:forecast_usd", catalog.BudgetForecast, "<before> and <unreadable> or <now>")
	// A forecast that hovers at the limit must not flap, and keep_firing_for would outlast the start of ClaudeBudgetExceeded.
	overrun := b.record("budget:overrun_usd", fill("<forecast> > <limit> or <forecast> > 0.95 * <limit> and <before>",
		"forecast", forecast, "limit", limit, "before", b.remembered("budget:overrun_usd")))

	dollars := func(name string) string {
		return lookUp(perBudget, "stopscope:budget:"+name+"<own>", dollarsOf(".Value"))
	}
	standing := "Budget {{ $labels.budget }} has spent " + lookUp(perBudget, catalog.BudgetPartial.Prom()+"<own> > 0", "at least ") +
		dollars("spent_usd") + " of its " + dollars("limit_usd") + " (<share>)."
	share, exceeded := spent+" / "+limit, spent+" > "+limit
	b.alert(alert{
		name: "ClaudeBudgetAtRisk", layer: costLayer, severity: warning, wholeDashboard: true,
		expr: fmt.Sprintf("(%[1]s >= %[2]s or %[1]s and %[3]s) unless %[4]s", share, number(b.cfg.BudgetShare), overrun, exceeded),
		summary: standing + lookUp(perBudget, "stopscope:budget:forecast_usd<own>", " The forecast for the period is "+dollarsOf(".Value")+".") +
			lookUp(perBudget, fmt.Sprintf("%s<own> and on (%s) stopscope:budget:overrun_usd", catalog.BudgetRunsOut.Prom(), perBudget),
				` It runs out on {{ (toTime .Value).Format "2006-01-02 at about 15:04" }} UTC.`),
	})
	b.alert(alert{
		name: "ClaudeBudgetExceeded", layer: costLayer, severity: critical, wholeDashboard: true,
		expr: share + " and " + exceeded, summary: standing + " No call is blocked.",
	})
	b.alert(alert{
		name: "StopscopeBlind", layer: selfLayer, severity: warning, labels: map[string]string{threshold.BlindLabel: "budgets"},
		expr: fmt.Sprintf("count by (%s) (%s)", b.perJob, unreadable), after: "10m",
		summary: "<subject> cannot read the call log, so <count> of its budgets stand still.",
	})
}

func dollarsOf(value string) string { return `${{ printf "%.2f" ` + value + ` }}` }
