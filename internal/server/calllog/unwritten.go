package calllog

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/stopscope/stopscope/internal/call"
)

const stateInterval = time.Second

// unwritten follows what the store has yet to hear of.
type unwritten struct {
	// earliest is the time of the earliest record that has come since the last look at the queue.
	earliest atomic.Int64

	mu sync.Mutex
	// since is the time from which calls may be unwritten.
	since time.Time
	// inherited are the losses of the log's last run.
	inherited []call.Drop
	// lock is nil until the state file has been taken over.
	lock *flock.Flock
}

func (u *unwritten) note(at time.Time) {
	for was := u.earliest.Load(); at.UnixNano() < was && !u.earliest.CompareAndSwap(was, at.UnixNano()); {
		was = u.earliest.Load()
	}
}

// state counts the whole queue as waiting if it is known to be stuck.
func (l *Log) state(stuck bool) state {
	drops, waiting := l.queue.Unwritten()
	if stuck {
		waiting = l.queue.Backlog()
	}
	u := &l.unwritten
	u.mu.Lock()
	defer u.mu.Unlock()
	since := time.Unix(0, min(u.since.UnixNano(), u.earliest.Load())).UTC()
	return state{Running: true, Since: since, Waiting: waiting, Drops: slices.Concat(u.inherited, drops)}
}

// saveState first takes over what the last run left. A failure is left to show as an unclean stop.
func (l *Log) saveState(stuck, running bool) {
	if l.config.Folder == "" || l.config.Held == nil || !l.config.Held() {
		return
	}
	u := &l.unwritten
	first := u.lock == nil
	if first {
		u.lock = lockState(l.config.Folder)
		inherited := readState(l.config.Folder).losses(time.Now())
		u.mu.Lock()
		u.inherited = inherited
		u.mu.Unlock()
	}
	s := l.state(stuck)
	s.Running = running
	_ = writeState(l.config.Folder, s, first || !running)
}

// keepState runs until the log is closed.
func (l *Log) keepState(ctx context.Context) {
	for tick := time.Tick(stateInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		l.writeInherited(ctx)
		l.saveState(!l.advance(ctx), true)
	}
}

func (l *Log) writeInherited(ctx context.Context) {
	u := &l.unwritten
	ctx, cancel := context.WithTimeout(ctx, stateInterval)
	defer cancel()
	if len(u.inherited) > 0 && l.config.Store.Write(ctx, call.Batch{Drops: u.inherited}) == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.inherited = nil
	}
}

// advance moves since up if all that has come gets written, and reports whether it did.
func (l *Log) advance(ctx context.Context) bool {
	u := &l.unwritten
	u.mu.Lock()
	// Records that are late now are likely to be as late in the next moment.
	next := time.Unix(0, min(time.Now().Add(-inTransit).UnixNano(), u.earliest.Swap(math.MaxInt64)))
	if next.Before(u.since) {
		u.since = next
	}
	u.mu.Unlock()
	written := l.settle(ctx)
	if written {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.since = next
	}
	return written
}

// settle gives the records that have come a moment to be written, and reports whether they were.
func (l *Log) settle(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	err := l.Flush(ctx)
	_, heldUp := l.queue.Unwritten()
	return err == nil && heldUp == 0
}

// lacking is what the store cannot know that it lacks. Taken before a query, it misses nothing that is written during it.
func (l *Log) lacking(stuck bool) state {
	now := l.state(stuck)
	if l.config.Folder != "" && l.config.Held == nil {
		now = observe(l.config.Folder)
	}
	if l.config.Missing != nil {
		now.Drops = append(now.Drops, l.config.Missing()...)
	}
	return now
}

func (s state) addTo(c *Coverage, sel Selection) {
	for _, d := range s.Drops {
		c.Lose(sel, d)
	}
	if from, to := sel.Bounds(); s.Waiting > 0 && to > s.Since.UnixNano() && from <= time.Now().UnixNano() {
		c.Waiting, c.Partial = s.Waiting, true
	}
}

// StateForBackup writes what is waiting, and returns the [StateFile] for a copy of the store that is made next.
// Restored, that copy says that the calls since are missing.
func (l *Log) StateForBackup(ctx context.Context) ([]byte, error) {
	if err := l.Flush(ctx); err != nil {
		return nil, err
	}
	return l.state(false).encode(), nil
}
