package dashboards_test

import (
	"testing"

	"github.com/stopscope/stopscope/dashboards"
)

func TestBudgetsShowTheirSharesAndDaysLeft(t *testing.T) {
	const day = 86400
	h := history{}
	for name, b := range map[string]struct{ spent, forecast, daysLeft, partial float64 }{
		"calm": {spent: 10, forecast: 50}, "soon": {75, 200, 2, 1}, "later": {50, 125, 9, 0}, "passed": {150, 300, -1, 0},
	} {
		gauges := map[string]float64{"limit_usd": 100, "spent_usd": b.spent, "forecast_usd": b.forecast, "partial": b.partial}
		if b.daysLeft != 0 {
			gauges["runs_out_timestamp_seconds"] = float64(at(3600).Unix()) + b.daysLeft*day
		}
		for gauge, value := range gauges {
			h["claude_budget_"+gauge+"{"+pushed+`, budget="`+name+`"}`] = steady(3000, 3600, value)
		}
	}
	db, b, otherJob := load(t, h), generate(t, dashboards.Config{})["cost"], map[string]string{"job": "other"}
	db.expect(b, "Budgets spent", otherJob, map[string]float64{"calm": 0.1, "soon (at least)": 0.75, "later": 0.5, "passed": 1.5})
	db.expect(b, "Budgets by forecast", otherJob, map[string]float64{"calm": 0.5, "soon (at least)": 2, "later": 1.25, "passed": 3})
	db.expect(b, "Days until a budget runs out", otherJob, map[string]float64{"soon (at most)": 2, "later": 9})
	if got := db.firstRow(b, "Days until a budget runs out").Get("budget"); got != "soon (at most)" {
		t.Errorf("%s comes first, want the most urgent", got)
	}
}
