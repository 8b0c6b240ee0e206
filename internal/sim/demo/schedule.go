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
	// asked is set if it was started by hand.
	asked bool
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
		s.episodes = append(s.episodes, episode{incident: c.incident, from: origin.Add(c.at)})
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

// state says whether a cue's incident is being played, whether only by the script, and when the script next plays it.
func (s *schedule) state(c cue, now time.Time) (active, scripted bool, next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, asked := s.nextCycle.Add(c.at), false
	for _, e := range s.episodes {
		if e.incident == c.incident && e.covers(now) {
			active, asked = true, asked || e.asked
		} else if e.incident == c.incident && !e.asked && e.from.After(now) {
			next = e.from
		}
	}
	return active, active && !asked, next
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
	s.episodes = append(s.episodes, episode{i, now, true})
	return nil
}
