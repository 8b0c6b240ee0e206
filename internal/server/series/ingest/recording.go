package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
)

const (
	// recordsMayLag is how long after a process's first count its first record may come.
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
	weight int
}

func (w *Writer) doubt(id processID, p *process, keys sender.Keys, e event) {
	if e.v == 0 || !e.of.Metric.CountsCalls() || e.t-p.MetAt > recordsMayLag.Milliseconds() || w.doubtedWeight >= maxDoubted {
		return
	}
	if w.doubted[id] == nil {
		w.doubted[id] = &doubted{since: time.Now(), keys: keys}
	}
	w.doubted[id].events = append(w.doubted[id].events, e)
	w.doubted[id].weight += weightOf(e.labels)
	w.doubtedWeight += weightOf(e.labels)
}

// A recording is what is known of a process's records.
type recording struct {
	sender.Delivery
	// SavedAt is when the state file last got it.
	SavedAt time.Time
}

// RecordsFrom notes that the process with this key sends records. Its calls are counted from those, and not from its counters.
func (w *Writer) RecordsFrom(key string, delivery sender.Delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	known, _ := w.senders.Recording.Get(key)
	if known.Delivery = delivery; time.Since(known.SavedAt) > time.Minute {
		known.SavedAt, w.senders.changed = time.Now(), true
	}
	w.senders.Recording.Put(key, known)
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
			w.doubtedWeight -= d.weight
		}
		return done
	})
}

// isRecording takes the time at which the process started. Under an id that outlives a process, records may have been turned off since.
func (w *Writer) isRecording(keys sender.Keys, started int64) bool {
	return slices.ContainsFunc([]string{keys.Process, keys.Host}, func(key string) bool {
		known, ok := w.senders.Recording.Get(key)
		return ok && (strings.HasPrefix(key, catalog.RandomInstance) || known.At.UnixMilli() >= started)
	})
}

// startOfCounters is when the oldest of them began, in milliseconds, or 0.
func startOfCounters(rm pmetric.ResourceMetrics) (start int64) {
	for _, scope := range rm.ScopeMetrics().All() {
		for _, m := range scope.Metrics().All() {
			if m.Type() == pmetric.MetricTypeSum && m.Sum().DataPoints().Len() > 0 {
				began := m.Sum().DataPoints().At(0).StartTimestamp().AsTime().UnixMilli()
				start = min(cmp.Or(start, began), began)
			}
		}
	}
	return start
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
		isRecording := w.isRecording(keys, startOfCounters(rm))
		// An export of several processes comes from a Collector, which would only log the warning.
		known, _ := w.senders.Recording.Get(keys.Process)
		if a.result.countersNotNeeded = isRecording && known.Numbered && len(a.keys) == 1; isRecording {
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
