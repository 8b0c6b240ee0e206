package queue

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A Rejection is the error of a write that must not be repeated. What it turned away counts as dropped.
type Rejection struct {
	// Records is how many of the batch's calls and drops were not taken.
	Records int64
	Cause   error
}

func (r Rejection) Error() string { return r.Cause.Error() }

// A Throttle is the error of a write that is not to be repeated for a while.
type Throttle struct {
	Cause error
	Delay time.Duration
	// Outage is set if the receiver is down or busy, which cannot be the batch's fault.
	Outage bool
}

func (t Throttle) Error() string { return t.Cause.Error() }

func (t Throttle) Unwrap() error { return t.Cause }

// reject settles the batch in hand. The receiver does not say which calls it left, so the drop spans them all.
func (q *Queue) reject(r Rejection) {
	calls := int64(len(q.inHand.Calls))
	if calls == 0 {
		return // A count of drops that is itself rejected would go round for ever.
	}
	if r.Records >= calls+int64(len(q.inHand.Drops)) {
		q.dropInHand()
	} else {
		lost := call.Drop{ID: rand.Text()}
		for _, record := range q.inHand.Calls {
			lost.Add(record.Time)
		}
		lost.Calls = min(r.Records, calls)
		q.drops = slices.Insert(q.drops, 0, lost)
		q.settled, q.untold = q.settled+calls, q.untold+lost.Calls
	}
	q.rejection = r.Cause
}

func (q *Queue) dropInHand() {
	q.drops = slices.Concat(q.inHand.Drops, q.drops)
	for _, r := range q.inHand.Calls {
		q.drop(r)
	}
}
