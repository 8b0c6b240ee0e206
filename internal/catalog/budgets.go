package catalog

// MaxBudgets stays below the number of series at which the OpenTelemetry SDK folds a metric.
const MaxBudgets = 1000

// The labels of the claude.budget.* gauges.
var (
	Budget    = &Label{Name: "budget", Open: true, Help: "The budget's name in the configuration file."}
	BudgetGap = &Label{Name: "reason",
		Help:   "The first that holds: the call log cannot be read, does not cover the period, dropped calls, merged values, or has tokens with no price.",
		Values: []string{"unreadable", "uncovered", "dropped", "folded", "unpriced"}}
)

const budgetPrefix = "claude.budget."

func budgetGauge(name, unit, help string, own ...*Label) *Metric {
	return &Metric{Name: budgetPrefix + name, Kind: Gauge, Unit: unit, Help: help, Labels: append([]*Label{Budget}, own...)}
}

// Budgets, from the exporter that reads the call log.
var (
	BudgetLimit    = budgetGauge("limit.usd", "{USD}", "What a budget allows for its day or month.")
	BudgetSpent    = budgetGauge("spent.usd", "{USD}", "What its calls have cost in this period. Absent while nothing is known.")
	BudgetForecast = budgetGauge("forecast.usd", "{USD}", "What they are expected to cost by the end of the period. Absent until there is a day of history.")
	BudgetRunsOut  = budgetGauge("runs_out.timestamp", "s", "When the forecast passes the limit. Absent if it does not, or the limit is passed already.")
	BudgetPartial  = budgetGauge("partial", "", "1 while what is spent and the forecast are only lower bounds. Absent otherwise.", BudgetGap)
)
