package link

import (
	"math/bits"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/recent"
)

// A call with no parent has nothing to be compared with, yet a timestamp in its system prompt breaks the
// cache just the same. It shows in the job: nearly every call writes a prefix that is new, and of much the same length.
const (
	churnWindow = 20
	churnAbove  = 17
	// alikeWithin tells one template from documents, which are new each time for good reason.
	alikeWithin = 0.05

	maxWatched  = 10_000
	maxPrefixes = 50_000
)

// A promptWatch follows each job's use of the cache. The zero value is ready.
type promptWatch struct {
	jobs     recent.Map[*churn]
	prefixes recent.Map[struct{}]
}

type churn struct {
	// fresh has a bit for each recent call that used the cache, set if it wrote such a prefix.
	fresh uint32
	// start and cached are of the last of them with no parent.
	start  int64
	cached uint32
}

func (c *churn) note(fresh bool) {
	if c.fresh = c.fresh << 1 & (1<<churnWindow - 1); fresh {
		c.fresh |= 1
	}
}

func watchKey(r *call.Record) string { return r.Job + "\n" + r.ServedModel.Name }

// noteReuse takes a turn that read what its conversation wrote. A prefix for each conversation is no fault.
func (w *promptWatch) noteReuse(r *call.Record) {
	if c, ok := w.jobs.Get(watchKey(r)); ok {
		c.note(false)
	}
}

func (w *promptWatch) judge(r *call.Record, e *entry) (reason string, missed int64) {
	if e.Cached == 0 || e.is(summed) {
		return "", 0
	}
	w.jobs.Size, w.prefixes.Size = maxWatched, maxPrefixes
	job := watchKey(r)
	c, ok := w.jobs.Get(job)
	if !ok {
		c = &churn{}
	}
	w.jobs.Put(job, c)

	if w.isNew(job + "\nprompt " + r.Prompt) {
		reason = call.MissSystemChanged
	}
	if w.isNew(job + "\ntools " + r.Tools) {
		reason = call.MissToolsChanged
	}
	shorter, read := min(c.cached, e.Cached), lastRun(r).Tokens[call.CacheRead]
	fresh := reason != "" && float64(read) < hitShare*float64(shorter) &&
		float64(shorter) >= (1-alikeWithin)*float64(max(c.cached, e.Cached)) && time.Duration(e.Start-c.start) < lifetime(e, e)
	c.note(fresh)
	c.start, c.cached = e.Start, e.Cached
	if !fresh || bits.OnesCount32(c.fresh) <= churnAbove {
		return "", 0
	}
	return reason, int64(shorter) - read
}

func (w *promptWatch) isNew(prefix string) bool {
	known := w.prefixes.Has(prefix)
	w.prefixes.Put(prefix, struct{}{})
	return !known
}
