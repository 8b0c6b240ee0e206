package notify

import (
	"testing"
	"time"
)

func TestAClosingNotificationIsInThePast(t *testing.T) {
	const recovering = "Recovering. At its peak: 41% were declined. In all it hit about 90 attempts."
	for _, c := range []struct {
		lasted             time.Duration
		last, impact, want string
	}{
		{12 * time.Minute, recovering, "It hit 88 calls.", "Ended after 12 min. It hit 88 calls. At its peak: 41% were declined."},
		{time.Hour, recovering, "", "Ended after 1 h 0 min. At its peak: 41% were declined. In all it hit about 90 attempts."},
		{40 * time.Second, "7.93% are declined.", "", "Ended after 40 s. It last said: 7.93% are declined."},
	} {
		began := time.Unix(1000, 0)
		firing := Alert{Annotations: map[string]string{"summary": c.last}, StartsAt: began}
		equal(t, "summary", closing(firing, c.impact, began.Add(c.lasted)).Annotations["summary"], c.want)
		equal(t, "the firing alert's summary", firing.Annotations["summary"], c.last)
	}
}
