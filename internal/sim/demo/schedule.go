package demo

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// An episode is one playing of an incident.
type episode struct {
	*incident
	from time.Time
}

func (e episode) until() time.Time { return e.from.Add(e.lasts) }

func (e episode) covers(t time.Time) bool { return !t.Before(e.from) && t.Before(e.until()) }

// A schedule says which incidents are played when.
type schedule struct {
	mu       sync.Mutex
	episodes []episode
	// played is how far the services have been told to go.
	played time.Time
	// nextCycle is when the first cycle that is not in episodes begins.
	nextCycle time.Time
}

func (s *schedule) begin(start time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextCycle = start.Add(-headStart)
	s.plan(past, start)
}

func (s *schedule) plan(cues []cue, origin time.Time) {
	for _, c := range cues {
		s.episodes = append(s.episodes, episode{c.incident, origin.Add(c.at)})
	}
}

// advance returns the episodes that may touch the time since the last call. It reports false if the clock was set back.
func (s *schedule) advance(until time.Time) ([]episode, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !until.After(s.played) {
		return nil, false
	}
	for ; !s.nextCycle.After(until); s.nextCycle = s.nextCycle.Add(cycleLength) {
		s.plan(cycle, s.nextCycle)
	}
	s.episodes = slices.DeleteFunc(s.episodes, func(e episode) bool { return e.until().Before(s.played) })
	s.played = until
	return slices.Clone(s.episodes), true
}

func (s *schedule) playing(i *incident, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.covers(i, now)
}

func (s *schedule) covers(i *incident, t time.Time) bool {
	return slices.ContainsFunc(s.episodes, func(e episode) bool { return e.incident == i && e.covers(t) })
}

func (s *schedule) add(i *incident, now time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Before(s.played) {
		now = s.played
	}
	if s.covers(i, now) {
		return errors.New("that incident is being played already")
	}
	s.episodes = append(s.episodes, episode{i, now})
	return nil
}
