package notify

import (
	"fmt"
	"maps"
	"strings"
	"time"
)

// closing completes the notification that an alert has ended.
func closing(a Alert) Alert {
	return a.withSummary(strings.TrimSpace(fmt.Sprintf("Ended after %s. %s", inWords(a.EndsAt.Sub(a.StartsAt)), a.Annotations["summary"])))
}

// vanished is the end of an alert that was given no last words.
func vanished(a Alert, now time.Time) Alert {
	if a.EndsAt = now; a.Annotations["summary"] == "" {
		return a
	}
	return a.withSummary("It last said: " + a.Annotations["summary"])
}

func (a Alert) withSummary(summary string) Alert {
	annotations := map[string]string{}
	maps.Copy(annotations, a.Annotations)
	annotations["summary"], a.Annotations = summary, annotations
	return a
}

func inWords(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.0f s", d.Seconds())
	}
	minutes := int(d.Round(time.Minute).Minutes())
	if minutes < 60 {
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}
