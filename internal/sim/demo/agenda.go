package demo

import (
	"slices"
	"sort"
	"sync/atomic"
	"time"
)

// An agenda runs actions in order of time, on a clock that jumps from each to the next.
type agenda struct {
	// clock is also read by the goroutine with which the transport reads an error's body.
	clock   atomic.Int64
	pending []action
}

type action struct {
	at time.Time
	do func()
}

func (a *agenda) now() time.Time { return time.Unix(0, a.clock.Load()) }

func (a *agenda) after(wait time.Duration, do func()) {
	at := a.now().Add(wait)
	place := sort.Search(len(a.pending), func(i int) bool { return a.pending[i].at.After(at) })
	a.pending = slices.Insert(a.pending, place, action{at, do})
}

func (a *agenda) runUntil(until time.Time) {
	for len(a.pending) > 0 && a.pending[0].at.Before(until) {
		next := a.pending[0]
		a.pending = slices.Delete(a.pending, 0, 1)
		a.clock.Store(next.at.UnixNano())
		next.do()
	}
	a.clock.Store(until.UnixNano())
}

// skip moves the clock and all that is pending.
func (a *agenda) skip(gap time.Duration) {
	a.clock.Add(int64(gap))
	for i := range a.pending {
		a.pending[i].at = a.pending[i].at.Add(gap)
	}
}
