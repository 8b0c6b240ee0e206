package alerting

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
)

// seekCauses comes before announce, so that an alert's first notification has its cause.
func (a *Alerter) seekCauses(ctx context.Context) {
	if a.cfg.Causes == nil {
		return
	}
	var active []explain.Alert
	for _, alert := range a.active() {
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

// withEnded adds the alerts that no longer fire, each with its impact. One whose calls are still being added up goes on firing until they are.
func (a *Alerter) withEnded(firing []notify.Alert) []notify.Alert {
	if a.cfg.Causes == nil {
		return firing
	}
	fires := map[uint64]bool{}
	for _, alert := range firing {
		fires[model.LabelsToSignature(alert.Labels)] = true
	}
	var ended []notify.Alert
	for _, alert := range a.told {
		if fires[model.LabelsToSignature(alert.Labels)] {
			continue
		}
		if alert.Impact, alert.Over = a.cfg.Causes.Impact(alert.Labels); alert.Over {
			ended = append(ended, alert)
		} else {
			firing = append(firing, alert)
		}
	}
	a.told = firing
	return slices.Concat(firing, ended)
}
