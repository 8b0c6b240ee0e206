package alerting

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

func sightingOf(alert *rules.Alert) sighting {
	s := sighting{
		labels: alert.Labels.Map(), annotations: alert.Annotations.Map(), value: alert.Value,
		since: alert.ActiveAt, recovering: !alert.KeepFiringSince.IsZero(),
	}
	// A rule keeps its summary short for Prometheus. Slack and the UI show only that, so here it gets the rest too.
	if more := s.annotations["description"]; more != "" {
		s.annotations[episode.SummaryAnnotation] += " " + more
		delete(s.annotations, "description")
	}
	if alert.State == rules.StateFiring {
		s.firedAt = alert.FiredAt
	}
	return s
}

// announce passes on what an evaluation left. down is why there could be none, if so.
func (a *Alerter) announce(ctx context.Context, down error) {
	var sightings []sighting
	for _, alert := range *a.active.Load() {
		sightings = append(sightings, sightingOf(alert))
	}
	if down == nil {
		a.downSince = time.Time{}
	} else {
		if a.downSince.IsZero() {
			a.downSince = time.Now()
		}
		if time.Since(a.downSince) < outageIntervals*a.tick {
			return
		}
		// The watchdog vouches for the evaluation of rules, so it stops. No rule can say why, so this does.
		sightings = append(slices.DeleteFunc(sightings, func(s sighting) bool { return isWatchdog(s.labels) }), sighting{
			labels:      map[string]string{model.AlertNameLabel: "StopscopeBlind", "severity": string(alertdef.Warning), "layer": string(alertdef.Self)},
			annotations: map[string]string{episode.SummaryAnnotation: "No alert can start or end, because " + down.Error() + "."},
			since:       a.downSince, firedAt: a.downSince,
		})
	}

	a.announcing.Lock()
	defer a.announcing.Unlock()
	silenceOn := a.silences.Covering()
	for i := range sightings {
		sightings[i].silence = silenceOn(sightings[i].labels)
	}
	// The wait is so that an alert's first notification has its cause, and its last one its cost.
	a.tracker.await(ctx, a.tracker.observe(ctx, sightings, time.Now()))
	a.notifier.Update(a.tracker.notifications(silenceOn))
}

func byName(x, y notify.Alert) int {
	return strings.Compare(x.Labels[model.AlertNameLabel], y.Labels[model.AlertNameLabel])
}
