// Package link finds the call that each one follows, and judges it by that: whether it read the
// cache, and whether it is a way of calling that is known to fail. It sees only hashes of messages.
package link

import (
	"container/heap"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
)

const (
	// transit is how long a record may take to come from another process. Senders export twice a second.
	transit = 1500 * time.Millisecond
	// patience is how long a call waits for a parent that it is known to have.
	patience = 3 * time.Second
	// fleetMemory is how long after another process's last record more are expected.
	fleetMemory = time.Hour
	// maxHeld bounds the memory of waiting records. Past it they wait less.
	maxHeld = 20_000
	tick    = 100 * time.Millisecond
)

// Config sets up a Linker. It needs only Next.
type Config struct {
	// Next gets each record, one at a time, and owns it.
	Next func(*call.Record)
	// Path is the file in which open conversations outlast a restart. With none, they do not.
	Path string
	// Held, if set, says whether this process may use that file.
	Held func() bool
	// OnFault, if set, is shown each record in which this Linker is the first to find a mistake or a cache miss.
	OnFault func(*call.Record)
	// Prices returns the table in force.
	Prices func() *pricing.Table
	Logger zerolog.Logger
}

// A Linker fills in the [call.Turn] of each record on its way to Next.
type Linker struct {
	config Config

	mu      sync.Mutex
	index   index
	prompts promptWatch
	held    heldCalls
	journal *journal
	// lastRelayed is when a record last came from another process.
	lastRelayed time.Time
	closed      bool

	stop, stopped chan struct{}
}

// New starts a Linker. A file that cannot be read costs only the links to earlier calls.
func New(config Config) *Linker {
	if config.Prices == nil {
		config.Prices = pricing.Default
	}
	if config.Held == nil {
		config.Held = func() bool { return true }
	}
	l := &Linker{config: config, index: newIndex(), stop: make(chan struct{}), stopped: make(chan struct{})}
	if config.Path != "" {
		l.journal = openJournal(config, &l.index)
	}
	go l.run()
	return l
}

// Add takes a record, and owns it. It passes it on at once unless an earlier call may still be on its way.
func (l *Linker) Add(r *call.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Clues == nil {
		l.config.Next(r)
		return
	}
	now := time.Now()
	if r.Clues.Relayed {
		l.lastRelayed = now
	}
	h := &heldCall{record: r, entry: newEntry(r)}
	h.due, h.deadline = l.waitOf(r, now)
	h.entry.held = h
	l.index.add(h.entry)
	heap.Push(&l.held, h)
	l.release(now)
}

// waitOf says until when a call waits, and until when if a parent is then missing. A parent
// ended before its child began, so its record has had all the child's duration to arrive.
func (l *Linker) waitOf(r *call.Record, now time.Time) (due, deadline time.Time) {
	due = now.Add(max(0, transit-r.Duration))
	switch late := now.Sub(r.Time) > transit; {
	case now.Sub(l.lastRelayed) > fleetMemory && late:
		return now, now
	case now.Sub(l.lastRelayed) > fleetMemory:
		return now, due
	case late: // After an outage, senders come back one by one.
		return now.Add(patience), now.Add(patience)
	default:
		return due, now.Add(patience)
	}
}

// release passes on the calls that have waited long enough.
func (l *Linker) release(now time.Time) {
	for len(l.held) > 0 && (!l.held[0].due.After(now) || len(l.held) > maxHeld || l.closed) {
		h := l.held[0]
		kin := l.index.kinOf(h.entry, h.record)
		if until := kin.waitUntil(h); until.After(h.due) || kin.held() != nil {
			h.due = until
			heap.Fix(&l.held, 0)
			continue
		}
		heap.Pop(&l.held)
		l.settle(h.record, h.entry, kin)
		l.config.Next(h.record)
	}
}

func (l *Linker) settle(r *call.Record, e *entry, k kin) {
	e.held, e.conversation = nil, e.id
	parent := k.parent()
	if parent != nil {
		e.conversation = parent.conversation
		l.index.markFollowed(parent)
	}
	// A sender that keeps a log of its own has linked the call too, but may not have seen the whole conversation.
	known := r.Mistake != "" || r.CacheMiss != ""
	r.Turn = call.Turn{Conversation: e.conversation}
	k.describe(r, e)
	l.judgeCache(r, e, k)
	if l.config.OnFault != nil && !known && (r.Mistake != "" || r.CacheMiss != "") {
		l.config.OnFault(r)
	}
	l.journal.write(e, parent)
	l.index.keep(e)
}

func (l *Linker) run() {
	defer close(l.stopped)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-ticker.C:
			l.mu.Lock()
			l.release(time.Now())
			l.journal.flush(&l.index)
			l.mu.Unlock()
		}
	}
}

// Close passes on every waiting record, linked as well as it now can be. Later ones do not wait.
func (l *Linker) Close() error {
	close(l.stop)
	<-l.stopped
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.release(time.Now())
	return l.journal.close()
}

// A heldCall is a record that has not been passed on. Others can already find it as their parent.
type heldCall struct {
	record        *call.Record
	entry         *entry
	due, deadline time.Time
}

// heldCalls is a heap. Of two that are due at once the earlier call comes first, so a parent precedes its child.
type heldCalls []*heldCall

func (h heldCalls) Len() int      { return len(h) }
func (h heldCalls) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *heldCalls) Push(x any)   { *h = append(*h, x.(*heldCall)) }

func (h heldCalls) Less(i, j int) bool {
	if a, b := h[i].due, h[j].due; !a.Equal(b) {
		return a.Before(b)
	}
	return h[i].entry.End < h[j].entry.End
}

func (h *heldCalls) Pop() any {
	last := len(*h) - 1
	call := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return call
}
