package alerting

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
)

// unreachableFor outlasts a restart or a rescheduling of the server.
const unreachableFor = 3 * time.Minute

// WatchServer is the one alert of a proxy that has no storage, since its server cannot tell of its own absence.
// failingSince is when the proxy last began to fail to reach the server, or zero. It runs until ctx ends.
func WatchServer(ctx context.Context, notifier *notify.Notifier, job, instance string, failingSince func() time.Time) {
	alert := notify.Alert{Labels: map[string]string{
		model.AlertNameLabel: "StopscopeServerUnreachable", "severity": string(alertdef.Critical), "layer": string(alertdef.Self), "job": job, "instance": instance,
	}}
	tick := time.NewTicker(defaultInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		since, firing := failingSince(), alert.Annotations != nil
		switch {
		case !firing && !since.IsZero() && time.Since(since) >= unreachableFor:
			alert.StartsAt, alert.Annotations = since, map[string]string{episode.SummaryAnnotation: fmt.Sprintf(
				"The proxy %s has not reached its server since %s. It still passes calls on, but they raise no alert, and their records may be lost.",
				instance, since.UTC().Format("Jan 2 15:04 MST"))}
		case !firing:
			continue
		case since.IsZero():
			ended := alert
			ended.EndsAt, ended.Annotations = time.Now(), map[string]string{episode.SummaryAnnotation: "The proxy " + instance + " reaches its server again."}
			alert.Annotations = nil
			notifier.Update([]notify.Alert{ended})
			continue
		}
		notifier.Update([]notify.Alert{alert})
	}
}
