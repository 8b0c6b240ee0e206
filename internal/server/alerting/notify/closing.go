package notify

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/phrase"
)

// closing is the notification that an alert has ended. Its summary is all in the past.
func closing(a Alert, impact string, now time.Time) Alert {
	last, past := strings.CutPrefix(a.Annotations["summary"], phrase.Recovering)
	if !past && last != "" {
		last = "It last said: " + last
	}
	if estimate := strings.LastIndex(last, phrase.InAll); past && impact != "" && estimate >= 0 {
		last = last[:estimate]
	}
	annotations := map[string]string{}
	maps.Copy(annotations, a.Annotations)
	annotations["summary"] = strings.Join(strings.Fields(fmt.Sprintf("Ended after %s. %s %s", inWords(now.Sub(a.StartsAt)), impact, last)), " ")
	a.Annotations, a.EndsAt = annotations, now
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
