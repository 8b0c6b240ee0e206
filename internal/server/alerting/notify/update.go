package notify

import (
	"maps"
	"slices"
	"time"
)

// update queues what is news to this receiver.
func (r *receiver) update(alerts []Alert, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	resend := r.expires && len(r.ledger.Queue) == 0 && now.Sub(r.resentAt) >= resendEvery
	if resend {
		r.resentAt = now
	}
	// Ends come first, since the same alert may have started again.
	for _, a := range alerts {
		if a.resolved() && r.takes(a) {
			r.end(a)
		}
	}
	fires := map[string]bool{}
	for _, a := range alerts {
		if id := a.fingerprint(); !a.resolved() && r.takes(a) && !fires[id] {
			fires[id] = true
			r.fire(a, resend)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.ledger.Firing)) {
		if !fires[id] {
			r.end(vanished(r.ledger.Firing[id].Alert, now))
		}
	}
}

// takes keeps the watchdog from receivers that would show it to people.
func (r *receiver) takes(a Alert) bool {
	if a.isWatchdog() {
		return r.expires
	}
	return !r.heartbeat
}

func (r *receiver) fire(a Alert, resend bool) {
	id := a.fingerprint()
	before, known := r.ledger.Firing[id]
	if known {
		a.StartsAt, a.Explained = before.StartsAt, a.Explained || before.Explained
	}
	next := told{a, before.Unheard}
	switch announce := !known || before.Silenced; {
	case a.Silenced && !known:
		r.report(a, Silenced)
		return
	case a.Recovering && !known:
		return
	case announce && !a.Silenced && !a.Recovering:
		// An alert that finds the queue full stays as it was, so that a later call offers it again.
		if !r.enqueue(a) {
			return
		}
		next.Unheard = !known || before.Unheard
	case announce && !a.Silenced:
		next.Silenced = true // It is announced if it gets worse again.
		fallthrough
	default:
		// An Alertmanager would take silence for the end of an alert that it knows.
		// And no notification waits long for its cause, so one that is found later follows it.
		if resend || !next.Silenced && !a.Recovering && a.Explained && !before.Explained {
			r.enqueue(a)
		}
		if a.Silenced && !before.Silenced {
			r.withdraw(next)
		} else if a.cause() != before.cause() { // The old one may name a user who is no longer to be kept.
			r.changed()
		}
	}
	r.ledger.Firing[id] = next
}

func (r *receiver) end(a Alert) {
	id := a.fingerprint()
	before, known := r.ledger.Firing[id]
	if !known {
		return
	}
	a.StartsAt = before.StartsAt
	switch {
	case r.heartbeat:
	case !r.expires && (a.Silenced || before.Silenced && before.Unheard):
		r.withdraw(before)
		r.report(a, Silenced)
	default:
		if a.Silenced = false; !r.enqueue(closing(a)) {
			return
		}
	}
	delete(r.ledger.Firing, id)
	r.changed()
}

// withdraw marks the queued notifications of a firing alert, for nextBatch to drop. One of them may be on its way.
func (r *receiver) withdraw(alert told) {
	defer r.changed()
	if r.expires {
		return
	}
	for i, queued := range r.ledger.Queue {
		if !queued.resolved() && queued.StartsAt.Equal(alert.StartsAt) && maps.Equal(queued.Labels, alert.Labels) {
			r.ledger.Queue[i].Silenced = true
			r.report(queued, Silenced)
		}
	}
}

func (r *receiver) enqueue(notification Alert) bool {
	if len(r.ledger.Queue) >= maxQueued {
		r.report(notification, Dropped)
		return false
	}
	r.ledger.Queue = append(r.ledger.Queue, notification)
	r.report(notification, Pending)
	r.changed()
	return true
}

// changed has the receiver's goroutine save the ledger and look at the queue.
func (r *receiver) changed() {
	r.unsaved = true
	r.nudge()
}
