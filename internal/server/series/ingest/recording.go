package ingest

import (
	"maps"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
)

const (
	// recordsMayLag is how long after a process's first count its first record may come. A sender gives up on one sooner.
	recordsMayLag = 15 * time.Minute
	maxDoubted    = 500_000
	// recordingSenders are remembered, which is weeks of a cron job that runs each minute.
	recordingSenders = 50_000
)

// doubted is what a new process's counters have added, which is taken back if it turns out to send records too.
type doubted struct {
	since  time.Time
	keys   sender.Keys
	events []event
}

func (w *Writer) doubt(id processID, p *process, keys sender.Keys, e event) {
	if e.v == 0 || !e.of.Metric.CountsCalls() || e.t-p.MetAt > recordsMayLag.Milliseconds() || w.doubtedEvents >= maxDoubted {
		return
	}
	if w.doubted[id] == nil {
		w.doubted[id] = &doubted{since: time.Now(), keys: keys}
	}
	w.doubted[id].events = append(w.doubted[id].events, e)
	w.doubtedEvents++
}

// RecordsFrom notes that the process with this key sends records. Its calls are counted from those, and not from its counters.
// A sender that numbers them can also be told so.
func (w *Writer) RecordsFrom(key string, numbered bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.senders.Recording.Has(key)
	if w.senders.Recording.Put(key, numbered); known {
		return
	}
	w.senders.changed = true
	w.takeBack(key)
}

func (w *Writer) takeBack(key string) {
	w.settleDoubts(func(d *doubted) bool {
		if d.keys.Process != key && d.keys.Host != key {
			return false
		}
		for _, e := range d.events {
			e.v = -e.v
			w.addEvent(e)
		}
		return true
	})
}

func (w *Writer) settleDoubts(settled func(*doubted) bool) {
	maps.DeleteFunc(w.doubted, func(_ processID, d *doubted) bool {
		done := settled(d)
		if done {
			w.doubtedEvents -= len(d.events)
		}
		return done
	})
}

func (w *Writer) isRecording(keys sender.Keys) bool {
	return w.senders.Recording.Has(keys.Process) || w.senders.Recording.Has(keys.Host)
}

// dropCounted removes what the store has by another route: the counters of processes that send records,
// and this process's own export if it comes back. It notes the keys of the other processes.
func (a *appender) dropCounted(md pmetric.Metrics) {
	w, from := a.writer, a.from
	w.mu.Lock()
	defer w.mu.Unlock()
	a.keys = map[processID]sender.Keys{}
	md.ResourceMetrics().RemoveIf(func(rm pmetric.ResourceMetrics) bool {
		keys := sender.KeysOf(rm.Resource())
		a.keys[idOf(rm.Resource())] = keys
		// An export of several processes comes from a Collector, which would only log the warning.
		numbered, _ := w.senders.Recording.Get(keys.Process)
		a.result.countersNotNeeded = numbered && len(a.keys) == 1
		if w.isRecording(keys) {
			for _, scope := range rm.ScopeMetrics().All() {
				scope.Metrics().RemoveIf(func(m pmetric.Metric) bool { return catalog.MadeOfRecords(m.Name()) })
			}
		}
		if from == fromSelf {
			w.own[keys.Process] = true
			w.takeBack(keys.Process)
			w.ownJobs.Store(sender.JobOf(rm.Resource()), struct{}{})
		}
		return from == fromSender && w.own[keys.Process]
	})
}

func idOf(resource pcommon.Resource) processID {
	return processID{strings.Clone(sender.JobOf(resource)), strings.Clone(sender.InstanceOf(resource))}
}
