package alerting

import (
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

// announce gives the notifier all that fires. While the store is down no rule can say so, so it does.
func (a *Alerter) announce(down error) {
	var firing []notify.Alert
	for _, alert := range a.active() {
		// The watchdog vouches for the evaluation of rules.
		if alert.State == rules.StateFiring && (down == nil || alert.Labels.Get("severity") != "none") {
			firing = append(firing, notify.Alert{Labels: alert.Labels.Map(), Annotations: alert.Annotations.Map(), StartsAt: alert.FiredAt})
		}
	}
	if down == nil {
		a.downSince = time.Time{}
		a.tell(firing)
		return
	}
	if a.downSince.IsZero() {
		a.downSince = time.Now()
	}
	if time.Since(a.downSince) >= outageIntervals*a.tick {
		a.tell(append(firing, notify.Alert{
			Labels:      map[string]string{model.AlertNameLabel: "StopscopeBlind", "severity": "warning", "layer": "self"},
			Annotations: map[string]string{"summary": "No alert can start or end, because " + down.Error() + "."},
			StartsAt:    a.downSince,
		}))
	}
}
