package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

var (
	errLabels     = fmt.Errorf("a series has more than %d labels or %d bytes of them", limits.MaxLabels, limits.MaxLabelBytes)
	errFuture     = fmt.Errorf("a timestamp is more than %v ahead; check the sender's clock", model.Duration(limits.MaxAhead))
	errTooOld     = errors.New("a timestamp is too far behind the newest sample; check the sender's clock")
	errOutOfOrder = errors.New("a series went back in time; give each process its own service.instance.id")
	// errNoTargetInfo stops the translator, which makes up a target_info sample for
	// every 150 seconds between a request's oldest and newest point, be they years apart.
	errNoTargetInfo = errors.New("target_info is left out")
)

// A sample's times are in milliseconds. Its start is when its counter began, or 0 if that is not known.
type sample struct {
	labels   labels.Labels
	start, t int64
	v        float64
}

// An appender is one write. It skips the samples that break a limit, and keeps the rest.
type appender struct {
	storage.AppenderV2
	writer *Writer
	db     *history.Handle
	from   source
	now    time.Time
	recall func(processID, sample) ([]sample, error)

	result result
	// overLimit is set once a new series has been refused.
	overLimit bool
	touched   []*process
}

func (w *Writer) appender(ctx context.Context, db *history.Handle, from source) *appender {
	return &appender{
		AppenderV2: db.AppenderV2(ctx), writer: w, db: db, from: from, now: time.Now(),
		recall: func(id processID, first sample) ([]sample, error) { return lastSamples(ctx, db, id, first) },
	}
}

func (a *appender) Append(_ storage.SeriesRef, ls labels.Labels, start, t int64, v float64, _ *histogram.Histogram, _ *histogram.FloatHistogram, _ storage.AOptions) (storage.SeriesRef, error) {
	name := ls.Get(model.MetricNameLabel)
	err := a.add(name, sample{ls, start, t, v})
	outOfOrder := errors.Is(err, storage.ErrOutOfOrderSample) || errors.Is(err, storage.ErrDuplicateSampleForTimestamp)
	switch {
	case err == nil:
	case name == "target_info":
		if !outOfOrder {
			return 0, errNoTargetInfo
		}
	case outOfOrder && (v == 0 || a.from != fromSender):
		// A retried request repeats the zero that leads a new series, and this process's next export has its totals.
	case outOfOrder:
		a.result.reject(1, errOutOfOrder)
	case errors.Is(err, storage.ErrOutOfBounds):
		a.result.reject(1, errTooOld)
	default:
		a.overLimit = a.overLimit || errors.Is(err, errSeriesLimit)
		a.result.reject(1, err)
	}
	return 0, nil
}

func (a *appender) add(name string, s sample) error {
	w := a.writer
	switch {
	case s.t > a.now.Add(limits.MaxAhead).UnixMilli():
		return errFuture
	case s.t < a.now.Add(-limits.MaxBehind-w.backfill).UnixMilli():
		return errTooOld
	case a.from == fromRules:
		if a.isOverLimit(s.labels, 2*w.catalogued.Series) && !w.IsOwn(s.labels) {
			return errSeriesLimit
		}
		return a.put(s.labels, s.t, s.v)
	}
	id := processID{s.labels.Get(model.JobLabel), s.labels.Get(model.InstanceLabel)}
	switch own := w.fleet.own[id.anyJob()]; {
	case a.from == fromSelf && !own:
		w.fleet.own[id.anyJob()] = true
		w.ownJobs.Store(id.job, struct{}{})
	case a.from == fromSelf:
	case own:
		return nil // This process's own export has come back, by whatever route.
	case s.labels.ByteSize() > limits.MaxLabelBytes || s.labels.Len() > limits.MaxLabels:
		return errLabels
	}
	if kind, ok := catalogued[name]; ok {
		return a.count(kind, id, s)
	}
	if a.from == fromSender {
		if a.isOverLimit(s.labels, w.foreign.Series) {
			return errSeriesLimit
		}
		if !w.foreignRate.take(a.now, w.foreign.SamplesPerMinute) {
			return errSampleRate
		}
	}
	return a.put(s.labels, s.t, s.v)
}

// isOverLimit says whether a series is new, and the store has that many active series already.
func (a *appender) isOverLimit(ls labels.Labels, series uint64) bool {
	if a.db.Head().NumSeries() < series {
		return false
	}
	ref, _ := a.AppenderV2.(storage.GetRef).GetRef(ls, ls.Hash())
	return ref == 0
}

func (a *appender) put(ls labels.Labels, t int64, v float64) error {
	_, err := a.AppenderV2.Append(0, ls, 0, t, v, nil, nil, storage.AOptions{})
	return err
}

// Commit gives up the handle if it fails: tsdb would go on writing behind a torn record, which a replay drops.
func (a *appender) Commit() error {
	if err := a.AppenderV2.Commit(); err != nil {
		a.db.Fail(err)
		return fmt.Errorf("%w: %w", history.ErrUnavailable, err)
	}
	if a.overLimit {
		a.writer.faults.Note(fault.SeriesLimit, fmt.Sprintf(
			"New series sent by OTLP are being dropped, as the store has reached a limit with %d active series. The proxy's own are still kept.", a.db.Head().NumSeries()))
	}
	if why := a.result.why; why != nil && !errors.Is(why, errSeriesLimit) {
		a.writer.faults.Note(fault.Rejected, fmt.Sprintf("Some samples were not stored: %v.", why))
	}
	return nil
}
