package catalog

// MaxBudgets stays below the number of series at which the OpenTelemetry SDK folds a metric.
const MaxBudgets = 1000

// Budget is the label that every claude.budget.* gauge has. The others are what the budget matches.
var Budget = &Label{Name: "budget", Open: true, Help: "The budget's name in the configuration file. What it matches is in further labels: label.team as team, and job as match_job."}

// The values of [BudgetPartial] other than 0. It is always sent, since a pushed series that stops stays on show for minutes.
const (
	BudgetLowerBound = 1
	BudgetUnreadable = 2
)

const budgetPrefix = "claude.budget."

func budgetGauge(name, unit, help string) *Metric {
	return &Metric{Name: budgetPrefix + name, Kind: Gauge, Unit: unit, Help: help, Labels: []*Label{Budget}}
}

// Budgets, from the exporter that reads the call log.
var (
	BudgetLimit    = budgetGauge("limit.usd", "{USD}", "What a budget allows for its day or month.")
	BudgetSpent    = budgetGauge("spent.usd", "{USD}", "What its calls have cost in this period. Absent while nothing is known.")
	BudgetForecast = budgetGauge("forecast.usd", "{USD}", "What they are expected to cost by the end of the period. Absent until there is a day of history.")
	BudgetRunsOut  = budgetGauge("runs_out.timestamp", "s", "When the forecast passes the limit. Absent if it does not, or the limit is passed already.")
	BudgetPartial  = budgetGauge("partial", "", "0 while those figures are whole, 1 while they are only lower bounds, and 2 while the call log cannot be read.")
)
