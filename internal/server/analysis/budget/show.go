package budget

import (
	"context"
	"encoding/json"
	"net/http"

	"go.opentelemetry.io/otel/metric"

	"github.com/stopscope/stopscope/internal/catalog"
)

// ServeHTTP answers with every budget's status.
func (t *Tracker) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(map[string][]Status{"budgets": append([]Status{}, t.Statuses()...)})
}

// Observe publishes the statuses as gauges.
func (t *Tracker) Observe(meter metric.Meter) error {
	gauges := map[*catalog.Metric]metric.Float64ObservableGauge{}
	var all []metric.Observable
	for _, m := range []*catalog.Metric{catalog.BudgetLimit, catalog.BudgetSpent, catalog.BudgetForecast, catalog.BudgetRunsOut, catalog.BudgetPartial} {
		gauge, err := meter.Float64ObservableGauge(m.Name, metric.WithDescription(m.Help), metric.WithUnit(m.Unit))
		if err != nil {
			return err
		}
		gauges[m], all = gauge, append(all, gauge)
	}
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for _, s := range t.Statuses() {
			labels := metric.WithAttributeSet(s.labels())
			show := func(m *catalog.Metric, value *float64) {
				if value != nil {
					o.ObserveFloat64(gauges[m], *value, labels)
				}
			}
			show(catalog.BudgetLimit, &s.LimitUSD)
			show(catalog.BudgetSpent, s.SpentUSD)
			show(catalog.BudgetForecast, s.ForecastUSD)
			if s.RunsOut != nil {
				show(catalog.BudgetRunsOut, new(float64(s.RunsOut.Unix())))
			}
			show(catalog.BudgetPartial, new(s.gaps.level()))
		}
		return nil
	}, all...)
	return err
}
