package alerting

import (
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

// withSilences says on copies of the rules' alerts which are silenced.
func (a *Alerter) withSilences(alerts []*rules.Alert) []*rules.Alert {
	covering := a.silences.Covering()
	for _, alert := range alerts {
		if s := covering(alert.Labels.Map()); s != nil {
			alert.Annotations = labels.NewBuilder(alert.Annotations).
				Set("silence_id", s.ID).Set("silence_reason", s.Reason).Set("silenced_until", s.Until.Format(time.RFC3339)).Labels()
		}
	}
	return alerts
}

// tell passes on the silenced alerts too, since the notifier takes one that is missing to have ended.
func (a *Alerter) tell(firing []notify.Alert) {
	firing = a.withEnded(firing)
	covering := a.silences.Covering()
	for i := range firing {
		firing[i].Silenced = covering(firing[i].Labels) != nil
	}
	a.cfg.Notifier.Update(firing)
}
