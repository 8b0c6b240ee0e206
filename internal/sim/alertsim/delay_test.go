package alertsim

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

// firstAlert runs until the alert fires, and returns how long that took.
func (w *world) firstAlert(t *testing.T, name string) time.Duration {
	for start := w.now; w.now < start+halfHour; {
		must(t, w.run(t.Context(), 5*time.Minute, tick))
		if i := slices.IndexFunc(w.episodes, func(e *episode) bool { return e.labels.Get(labels.AlertName) == name && e.fired > start }); i >= 0 {
			return w.episodes[i].fired - start
		}
	}
	t.Fatalf("%s did not fire in half an hour", name)
	return 0
}

// At six in the morning the traffic is at its mean.
const atTheMean = 6 * time.Hour

func runs(few, many int) int {
	if *full {
		return many
	}
	return few
}

// TestOutagesAreFoundInTime repeats the trials in which no call succeeds, at exactly 10 calls a minute.
func TestOutagesAreFoundInTime(t *testing.T) {
	for n, tr := range trials {
		if len(tr.chances) != 1 || tr.chances[0].share < 1 {
			continue
		}
		t.Run(tr.name, func(t *testing.T) {
			t.Parallel()
			var delays []time.Duration
			for i := range runs(1, 20) {
				w := healthyFor(t, atTheMean, tr.rules(t), moderate, *seed<<20+uint64(100*n+i))
				w.begin(tr.incident, time.Hour)
				delays = append(delays, w.firstAlert(t, tr.alert))
			}
			t.Logf("%s minutes in %d runs", minutes(delays), len(delays))
			if slices.Max(delays) > tr.within {
				t.Errorf("want %s within %s, got %v", tr.alert, tr.within, delays)
			}
		})
	}
}

// Calls that began before the rollback are still ending, and the last minute's count still has them.
const lastStart = 2 * time.Minute

func TestNoAlertStartsAfterARollback(t *testing.T) {
	t.Parallel()
	var latest time.Duration
	var fired int
	badRelease := incident{chances: []chance{{refused, 0.3}, {cutOff, 0.2}, {invalid, 0.15}, {rateLimited, 0.15}, {unreadable, 0.05}}}
	for n, i := range []incident{badRelease, share(overloaded, 0.5), share(unauthorized, 0.3), {headroom: 0.02}} {
		for _, rate := range []float64{moderate, heavy} {
			for _, minutes := range []int{3, 1, 2, 5, 8, 12}[:runs(1, 6)] {
				w := healthyFor(t, atTheMean, committedRules(t), rate, *seed<<20+uint64(100*n+minutes))
				w.begin(i, time.Duration(minutes)*time.Minute)
				must(t, w.run(t.Context(), halfHour, tick))
				for _, e := range notifications(w.episodes) {
					late := e.fired - atTheMean - time.Duration(minutes)*time.Minute
					if fired, latest = fired+1, max(latest, late); late > lastStart {
						t.Errorf("%v calls a minute, rolled back after %d minutes: %s began %s later", rate, minutes, e, late)
					}
				}
			}
		}
	}
	t.Logf("of %d alerts, the latest began %s after the rollback", fired, latest)
	if fired == 0 {
		t.Error("nothing fired")
	}
}
