package dashboards

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
)

// budgetSection ignores the filters: a budget chooses its own calls, and its job is the exporter's.
func budgetSection(q queries) section {
	gauge := func(m *catalog.Metric) string {
		return "max by (job, budget) (" + q.of(m).anyJob().String() + ")"
	}
	bounded := func(bound, expr string) string {
		return fmt.Sprintf(`(label_join(label_replace(%[1]s and %[2]s, "bound", "(%[3]s)", "", ""), "budget", " ", "budget", "bound") or %[1]s unless %[2]s)`,
			expr, gauge(catalog.BudgetPartial)+" > 0", bound)
	}
	limit, spent, forecast := gauge(catalog.BudgetLimit), gauge(catalog.BudgetSpent), gauge(catalog.BudgetForecast)
	shares := func(title, usd string) panel {
		return ranking(title, unitShare, spendColour, "{{budget}}", bounded("at least", usd+" / "+limit)).fullAt(1)
	}
	// A pushed date stays on show for minutes after it has ceased to apply.
	daysLeft := fmt.Sprintf("(%s - time()) / 86400 and %s > %s and %[3]s >= %s", gauge(catalog.BudgetRunsOut), forecast, limit, spent)
	return titled("Budgets", line(
		shares("Budgets spent", spent).whenEmpty("No budget has known spending").says(
			"The share of each budget that its day or month had spent at the end of the range. The filters do not apply.",
			"Set budgets in the exporter's configuration file. Its Budgets view says why a figure is only a lower bound."),
		shares("Budgets by forecast", forecast).whenEmpty("A forecast needs a day of history").says(
			"The share of each budget that should be spent by the end of its period.", "Above 100%, cut the spending or raise the budget."),
		list("Days until a budget runs out", unitCount, spendColour, "{{budget}}", "sort("+nonZero(bounded("at most", daysLeft))+")").
			whenEmpty("None is forecast to run out").says(
			"The time left to each budget that is not passed yet, and whose forecast passes it.", "Act on the shortest first."),
	))
}
