// Package claudecode makes records of the calls that Claude Code reports in its telemetry.
package claudecode

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/recent"
)

const (
	checkEvery = 500 * time.Millisecond
	// Past maxWaiting, calls are recorded with the events that they have.
	maxWaiting = 20_000
	// remembered is how many calls of each kind are known again when they are reported twice.
	remembered = 100_000
)

// Config says how calls are judged and where their records go.
type Config struct {
	Rules assess.Rules
	// Labels names the resource attributes to take as labels.
	Labels []string
	Sink   call.Sink
}

// A Reader puts events together into records.
type Reader struct {
	config Config

	mu       sync.Mutex
	waiting  map[string]*exchange
	recorded recent.Map[struct{}]
	// refusedAt holds when each conversation was refused, until a call answers it.
	refusedAt recent.Map[time.Time]
	timer     *time.Timer
}

// New returns a reader. Close it before its sink.
func New(config Config) *Reader {
	r := &Reader{config: config, waiting: map[string]*exchange{}}
	r.recorded.Size, r.refusedAt.Size = remembered, remembered
	return r
}

// Read takes any log record, and keeps no reference to it.
func (r *Reader) Read(_ context.Context, resource pcommon.Resource, log plog.LogRecord) {
	now := time.Now()
	e := readEvent(resource, log, r.config.Labels, now)
	if e == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	id := e.record.ID
	if r.recorded.Has(id) {
		return
	}
	if r.waiting[id] == nil {
		if len(r.waiting) >= maxWaiting {
			// Those that have ended go first. If that frees too little, the next event would be here again.
			if r.settle(now.Add(afterEnd)); len(r.waiting) >= maxWaiting/2 {
				r.settle(now.Add(afterHandover))
			}
		}
		r.waiting[id] = &exchange{}
	}
	r.waiting[id].add(e, now)
	if r.timer == nil {
		r.timer = time.AfterFunc(checkEvery, r.check)
	}
}

func (r *Reader) check() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(time.Now())
	if r.timer = nil; len(r.waiting) > 0 {
		r.timer = time.AfterFunc(checkEvery, r.check)
	}
}

// Close records the calls that are still waiting.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(time.Now().Add(afterHandover))
	if r.timer != nil {
		r.timer.Stop()
	}
	return nil
}

// settle records the calls that are due by the given time, in the order in which they were made.
func (r *Reader) settle(by time.Time) {
	var due []*exchange
	latest := map[string]time.Time{}
	for _, x := range r.waiting {
		if last := x.last(); !x.due.After(by) && last.conversation != "" && last.record.Time.After(latest[last.conversation]) {
			latest[last.conversation] = last.record.Time
		}
	}
	for id, x := range r.waiting {
		// A call that another has followed is over, and that one may be its retry.
		if last := x.last(); !x.due.After(by) || !last.handover && last.record.Time.Before(latest[last.conversation]) {
			due = append(due, x)
			delete(r.waiting, id)
			r.recorded.Put(id, struct{}{})
		}
	}
	slices.SortFunc(due, func(a, b *exchange) int {
		return cmp.Or(a.last().record.Time.Compare(b.last().record.Time), cmp.Compare(a.last().sequence, b.last().sequence))
	})
	for _, x := range due {
		r.config.Sink.Record(context.Background(), r.judge(x))
	}
}

func (r *Reader) judge(x *exchange) *call.Record {
	last := x.last()
	refusedAt, refused := r.refusedAt.Get(last.conversation)
	retry := refused && !last.record.Time.Before(refusedAt)
	record := x.record(r.config.Rules, retry)
	switch {
	case last.conversation == "":
	case record.StopReason == call.StopRefusal:
		r.refusedAt.Put(last.conversation, record.Time)
	case retry && record.Outcome == call.Completed:
		r.refusedAt.Delete(last.conversation)
	}
	return record
}
