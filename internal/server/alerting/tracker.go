package alerting

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/alerting/silence"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
)

// A sighting is a pending or firing alert as one evaluation left it.
type sighting struct {
	labels, annotations map[string]string
	value               float64
	// since is when its condition began to hold. firedAt is zero while it is pending.
	since, firedAt time.Time
	// recovering is set while only keep_firing_for holds it.
	recovering bool
	// silence may be nil.
	silence *silence.Silence
}

func fingerprint(labels map[string]string) model.Fingerprint {
	return model.Fingerprint(model.LabelsToSignature(labels))
}

// A tracked alert is followed from when it is pending, so that its cause is known by the time that it fires.
// It is an episode only from then on.
type tracked struct {
	episode.Episode
	// def is nil for an alert that is not in the table.
	def    *alertdef.Alert
	latest sighting
	// earlier spans the same alert's recent episodes, which have counted the calls until its end.
	earlier explain.Span

	lastSearch time.Time
	searching  bool
	// searched is closed when the first search for its cause ends, and counted when its calls have been added up.
	searched, counted chan struct{}
	// closed is set once its closing notification is made.
	closed bool
}

func (a *tracked) fired() bool { return !a.Start.IsZero() }

// A tracker follows each alert from pending to resolved, and keeps its episode.
type tracker struct {
	cfg *Config
	// turns bounds the reads of the call log, and working waits for them.
	turns   chan struct{}
	working sync.WaitGroup
	// storing orders the uses of the episodes' file. It is taken before mu.
	storing   sync.Mutex
	expiredAt time.Time

	mu     sync.Mutex
	active map[model.Fingerprint]*tracked
	// ended holds those that are still to be counted or closed.
	ended []*tracked
	// earlier is as in tracked.
	earlier map[model.Fingerprint]explain.Span
	unsaved map[string]*tracked
	// storeErr is why the latest use of the file failed.
	storeErr error
	// apart holds, by label, the values that have alerts of their own.
	apart map[string][]string
	// slow is set while the latest read of the log failed or outlasted the grace. No notification then waits at all.
	slow bool
	// erasures lets a search see that a user whom it may name has been erased meanwhile.
	erasures int
}

func newTracker(cfg *Config) *tracker {
	return &tracker{
		cfg: cfg, turns: make(chan struct{}, readsAtOnce),
		active: map[model.Fingerprint]*tracked{}, earlier: map[model.Fingerprint]explain.Span{}, unsaved: map[string]*tracked{},
	}
}

func (t *tracker) track(e episode.Episode) *tracked {
	id := fingerprint(e.Labels)
	t.active[id] = &tracked{Episode: e, def: alertdef.Find(e.Labels), earlier: t.earlier[id], searched: make(chan struct{})}
	return t.active[id]
}

// longestLead is as far as any alert looks back.
const longestLead = 6 * time.Hour

// remember takes the episodes that have ended, oldest first.
func (t *tracker) remember(e *episode.Episode) {
	id, from := fingerprint(e.Labels), e.Since
	if e.Calls != nil {
		from = e.Calls.From
	}
	t.earlier[id] = explain.Span{From: cmp.Or(t.earlier[id].From, from), To: e.End}
}

// observe takes every active alert after an evaluation, and starts the reads of the log that are due.
// It returns those that the next notifications should wait for.
func (t *tracker) observe(ctx context.Context, sightings []sighting, now time.Time) (awaited []chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := map[model.Fingerprint]sighting{}
	for _, s := range sightings {
		current[fingerprint(s.labels)] = s
	}
	for id, a := range t.active {
		if s, still := current[id]; still && (!a.fired() || !s.firedAt.IsZero()) {
			continue
		}
		if delete(t.active, id); a.fired() {
			a.End, t.ended = now, append(t.ended, a)
			t.remember(&a.Episode)
			t.changed(a)
			awaited = append(awaited, t.startCount(ctx, a))
		}
	}
	for id, s := range current {
		a := t.active[id]
		if a == nil {
			a = t.track(episode.Episode{Labels: s.labels, Since: s.since})
		}
		starts := !a.fired() && !s.firedAt.IsZero()
		if starts {
			a.ID, a.Start = fmt.Sprintf("%s-%d", id, s.firedAt.UnixMilli()), s.firedAt
		}
		if changed := a.see(s, now); changed || starts {
			t.changed(a)
		}
		if t.startSearch(ctx, a, now) && starts {
			awaited = append(awaited, a.searched)
		}
	}
	maps.DeleteFunc(t.earlier, func(_ model.Fingerprint, span explain.Span) bool { return now.Sub(span.To) > longestLead })
	if t.slow {
		return nil
	}
	return awaited
}

// see reports whether the sighting changed the episode.
func (a *tracked) see(s sighting, now time.Time) (changed bool) {
	a.latest = s
	switch hasValue := a.def != nil && !math.IsNaN(s.value) && !math.IsInf(s.value, 0); {
	case hasValue && (a.Peak == nil || a.def.LowIsBad && s.value < *a.Peak || !a.def.LowIsBad && s.value > *a.Peak):
		a.Peak, a.Annotations, changed = &s.value, s.annotations, true
	case a.Peak == nil && !maps.Equal(a.Annotations, s.annotations):
		a.Annotations, changed = s.annotations, true
	}
	if s.silence == nil {
		for i, was := range a.Silences {
			if was.Until.After(now) { // It has been ended early.
				a.Silences[i].Until, changed = now.UTC(), true
			}
		}
	} else if a.fired() && !slices.ContainsFunc(a.Silences, func(known episode.Silence) bool { return known.ID == s.silence.ID }) {
		by := s.silence
		a.Silences, changed = append(a.Silences, episode.Silence{ID: by.ID, Author: by.Author, Reason: by.Reason, Since: by.Since, Until: by.Until}), true
	}
	return changed
}

// isWatchdog picks the alert that always fires, and so is no episode.
func isWatchdog(labels map[string]string) bool { return labels["severity"] == string(alertdef.None) }

// changed has the episode saved at the next flush. t.mu is held.
func (t *tracker) changed(a *tracked) {
	if a.fired() && !isWatchdog(a.Labels) {
		t.unsaved[a.ID] = a
	}
}

// notifications lists what fires, and what has just ended.
func (t *tracker) notifications(silenceOn func(labels map[string]string) *silence.Silence) (alerts []notify.Alert) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var waiting []*tracked
	for _, a := range t.ended {
		counted := isClosed(a.counted)
		if !counted {
			waiting = append(waiting, a)
		}
		switch silenced := silenceOn(a.Labels) != nil; {
		case a.closed:
		case counted || t.active[fingerprint(a.Labels)] != nil:
			closing := a.notification(a.Closing(t.cfg.UIURL), silenced, false)
			a.closed, closing.EndsAt = true, a.End
			alerts = append(alerts, closing)
		default:
			// To the receivers it goes on firing until its calls are added up, or it starts again.
			alerts = append(alerts, a.notification(a.Firing(a.Annotations, 0, true, t.cfg.UIURL), silenced, true))
		}
	}
	t.ended = waiting
	for _, id := range slices.Sorted(maps.Keys(t.active)) {
		if a := t.active[id]; a.fired() {
			alerts = append(alerts, a.notification(t.describe(a, a.latest), silenceOn(a.Labels) != nil, a.latest.recovering))
		}
	}
	// A receiver puts neighbours of one name into one message.
	slices.SortStableFunc(alerts, byName)
	return alerts
}

func isClosed(done chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (a *tracked) notification(annotations map[string]string, silenced, recovering bool) notify.Alert {
	return notify.Alert{
		Labels: a.Labels, Annotations: annotations, StartsAt: a.Start, Episode: a.ID,
		Silenced: silenced, Explained: a.Diagnosis.Found(), Recovering: recovering,
	}
}

// annotations adds to the rule's what is known of the alert's peak and cause. It never waits for the log.
func (t *tracker) annotations(s sighting) map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.describe(t.active[fingerprint(s.labels)], s)
}

func (t *tracker) describe(a *tracked, s sighting) map[string]string {
	if a == nil || isWatchdog(s.labels) {
		return s.annotations
	}
	return a.Firing(s.annotations, s.value, s.recovering, t.cfg.UIURL)
}
