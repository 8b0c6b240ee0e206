package ingest

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/recent"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

const (
	// stateFile keeps the counters' last values across a restart.
	stateFile = "counters.gob"
	// oneExport is how far apart, in milliseconds, the points of one export may be.
	oneExport = 2000
	// A process that began this long before it is first heard of has totals from before the history.
	newFor = limits.MaxBehind
	// A silent process is remembered for a week, as a laptop may sleep that long.
	// When room is short, it is remembered only until it could not be taken for new.
	keptFor, keptAtLeast = 7 * 24 * time.Hour, newFor + limits.MaxAhead
)

// senders is what is remembered of the processes that send cumulative counters.
type senders struct {
	Processes map[processID]*process
	// Recording holds the keys of the processes that also send records, whose counters of calls are left out.
	Recording recent.Map[recording]
	// Since is when this memory began, if the history is older. A process from before then may have been counted already.
	Since    time.Time
	readings int
	// changed is set when the file is out of date.
	changed bool
}

type processID struct{ Job, Instance string }

type process struct {
	// Readings is by the hash of the series' labels.
	Readings map[uint64]summed.Reading
	// JoinedLate is set if its first totals are not news. They came at MetAt.
	JoinedLate bool
	MetAt      int64
	HeardAt    time.Time
}

// countCounter adds what a counter has gained to its job's series.
func (a *appender) countCounter(of summed.Series, s sample) error {
	w, id, hash := a.writer, processID{s.labels.Get(model.JobLabel), s.labels.Get(model.InstanceLabel)}, s.labels.Hash()
	w.mu.Lock()
	defer w.mu.Unlock()
	if of.Metric.CountsCalls() && w.isRecording(a.keys[id], s.start) {
		return nil // Its first record came while this export was being read.
	}
	p := w.senders.Processes[id]
	if p == nil {
		began := time.UnixMilli(s.start)
		p = &process{Readings: map[uint64]summed.Reading{}}
		p.JoinedLate = a.from == fromSender && s.start > 0 && (s.t-s.start > newFor.Milliseconds() || began.Before(w.senders.Since))
	}
	reading, known := p.Readings[hash]
	if !known && a.from == fromSender && w.senders.readings >= w.config.Limits.Counters {
		return errSeriesLimit
	}
	if p.MetAt > 0 && p.MetAt < s.start && s.start < s.t { // It has restarted under the same id.
		p.MetAt, p.JoinedLate = 0, false
	}
	if p.MetAt == 0 && s.v > 0 {
		p.MetAt = s.t
	}
	resent := reading == summed.Reading{Time: s.t, Value: s.v}
	increase, taken := reading.Advance(s.start, s.t, s.v)
	switch {
	case resent:
		return nil
	case !taken:
		return storage.ErrOutOfOrderSample
	case !known && p.JoinedLate && s.t <= p.MetAt+oneExport:
		increase = 0
	}
	if !known {
		w.senders.readings++
	}
	p.Readings[hash], p.HeardAt, w.senders.Processes[id] = reading, a.now, p
	w.senders.changed = w.senders.changed || !known || increase > 0
	if increase > 0 || of.KeepsZeros() {
		// A clock that is ahead must not hold back an alert.
		e := event{of, s.labels, point{min(s.t, a.now.UnixMilli()), increase}}
		w.addEvent(e)
		w.doubt(id, p, a.keys[id], e)
	}
	return nil
}

// An event is what one process's counter gained.
type event struct {
	of     summed.Series
	labels labels.Labels
	point
}

func (w *Writer) addEvent(e event) {
	ls := labels.NewBuilder(e.labels).Del(model.InstanceLabel).Set(model.JobLabel, w.jobOf(e.labels.Get(model.JobLabel), e.t).name)
	var declared []labels.Label
	var optional []string
	ls.Range(func(l labels.Label) {
		if !e.of.Metric.UserLabels || !e.of.IsDeclared(l.Name) {
			return
		}
		if declared = append(declared, l); !slices.Contains(w.alerted, l.Name) {
			optional = append(optional, l.Name)
		}
	})
	if len(optional) == 0 {
		w.day.add(w.day.find(e.of, rollup.Plain, ls), e.t, e.v)
		return
	}
	w.day.add(w.day.find(e.of, rollup.ByLabel, ls), e.t, e.v)
	w.day.add(w.day.find(e.of, rollup.ByJob, ls.Del(optional...)), e.t, e.v)
	if slices.Contains(rollup.OneLabelled[:], e.of) {
		w.day.addToEach(e.of, rollup.OneLabelSeries(declared), e.point)
	}
}

func (s *senders) forgetSilent(now time.Time, room int) {
	silence := keptFor
	if s.readings > room/4 {
		silence = keptAtLeast
	}
	maps.DeleteFunc(s.Processes, func(_ processID, p *process) bool { return now.Sub(p.HeardAt) > silence })
	s.readings = 0
	for _, p := range s.Processes {
		s.readings += len(p.Readings)
	}
}
