package alerting

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/internal/server/explain"
)

// seekCauses comes before announce, so that an alert's first notice has its cause.
func (a *Alerter) seekCauses(ctx context.Context) {
	if a.cfg.Causes == nil {
		return
	}
	var active []explain.Alert
	for _, alert := range a.Active() {
		active = append(active, explain.Alert{Labels: alert.Labels.Map(), Since: alert.ActiveAt, Firing: alert.State == rules.StateFiring})
	}
	a.cfg.Causes.Watch(ctx, active)
}

// withCauses adds to copies of the rules' alerts.
func (a *Alerter) withCauses(alerts []*rules.Alert) []*rules.Alert {
	if a.cfg.Causes == nil {
		return alerts
	}
	for _, alert := range alerts {
		annotations := labels.NewBuilder(alert.Annotations)
		for name, text := range a.cfg.Causes.Annotations(alert.Labels.Map()) {
			annotations.Set(name, text)
		}
		alert.Annotations = annotations.Labels()
	}
	return alerts
}
