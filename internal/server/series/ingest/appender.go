package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/summed"
)

var (
	errLabels      = fmt.Errorf("a series has more than %d labels or %d bytes of them", limits.MaxLabels, limits.MaxLabelBytes)
	errFuture      = fmt.Errorf("a timestamp is more than %v ahead; check the sender's clock", model.Duration(limits.MaxAhead))
	errTooOld      = errors.New("a timestamp is too far behind the newest sample; check the sender's clock")
	errSeriesLimit = errors.New("the limit on active series is reached")
	errSampleRate  = errors.New("the limit on samples a minute is reached; export less often")
	errNotACount   = errors.New("a value is negative or not finite")
	errOutOfOrder  = errors.New("a series went back in time; give each process its own service.instance.id")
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
	keys   map[processID]sender.Keys

	result result
	// overLimit is set once a new series has been refused.
	overLimit bool
}

func (w *Writer) appender(ctx context.Context, db *history.Handle, from source) *appender {
	return &appender{AppenderV2: db.AppenderV2(ctx), writer: w, db: db, from: from, now: time.Now()}
}

func (a *appender) Append(_ storage.SeriesRef, ls labels.Labels, start, t int64, v float64, _ *histogram.Histogram, _ *histogram.FloatHistogram, _ storage.AOptions) (storage.SeriesRef, error) {
	name := ls.Get(model.MetricNameLabel)
	err := a.add(name, sample{ls, start, t, v})
	outOfOrder := isOutOfOrder(err)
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
	case errors.Is(err, storage.ErrTooOldSample):
		a.result.reject(1, errTooOld)
	default:
		a.overLimit = a.overLimit || errors.Is(err, errSeriesLimit)
		a.result.reject(1, err)
	}
	return 0, nil
}

func isOutOfOrder(err error) bool {
	return errors.Is(err, storage.ErrOutOfOrderSample) || errors.Is(err, storage.ErrDuplicateSampleForTimestamp)
}

func (a *appender) add(name string, s sample) error {
	w, limit := a.writer, a.writer.config.Limits
	switch {
	case s.t > a.now.Add(limits.MaxAhead).UnixMilli():
		return errFuture
	case a.from == fromRules:
		if a.isOverLimit(s.labels, 4*limit.Series) && !w.IsOwn(s.labels) {
			return errSeriesLimit
		}
		return a.put(s.labels, s.t, s.v)
	case a.from == fromSelf:
	case s.t < a.now.Add(-limits.MaxBehind).UnixMilli():
		return errTooOld
	case s.labels.ByteSize() > limits.MaxLabelBytes || s.labels.Len() > limits.MaxLabels:
		return errLabels
	}
	of, isSummed := summed.BySource[name]
	switch {
	case isSummed && value.IsStaleNaN(s.v):
		return nil
	case isSummed && (!(s.v >= 0) || math.IsInf(s.v, 0)):
		return errNotACount
	case isSummed && of.Operation == summed.Increase:
		return a.countCounter(of, s)
	case isSummed:
		return a.combineGauge(of, s)
	case name == catalog.BuildInfo.Prom() || name == catalog.ConfigReloaded.Prom():
		// These say how each process fares, so they keep its instance.
		if a.from == fromSender && a.isOverLimit(s.labels, 2*limit.Series) {
			return errSeriesLimit
		}
		return errors.Join(a.put(s.labels, s.t, s.v), a.tick(s.t))
	case a.from == fromSelf:
	case a.isOverLimit(s.labels, limit.OtherSeries):
		return errSeriesLimit
	case !w.otherRate.take(a.now, limit.OtherSamplesPerMinute):
		return errSampleRate
	}
	return a.put(s.labels, s.t, s.v)
}

// A minuteCount counts samples in the current minute.
type minuteCount struct {
	minute time.Time
	used   int
}

func (c *minuteCount) take(now time.Time, limit int) bool {
	if now.Sub(c.minute) >= time.Minute {
		c.minute, c.used = now, 0
	}
	c.used++
	return c.used <= limit
}

// isOverLimit says whether a series is new, and the store has that many active series already.
func (a *appender) isOverLimit(ls labels.Labels, series int) bool {
	if int(a.db.Head().NumSeries()) < series {
		return false
	}
	ref, _ := a.AppenderV2.(storage.GetRef).GetRef(ls, ls.Hash())
	return ref == 0
}

func (a *appender) put(ls labels.Labels, t int64, v float64) error {
	_, err := a.AppenderV2.Append(0, ls, 0, t, v, nil, nil, storage.AOptions{RejectOutOfOrder: a.from != fromSelf})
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
			"New series sent by OTLP are being dropped, as the store has reached a limit with %d active series. Calls that have records are still counted.", a.db.Head().NumSeries()))
	}
	if why := a.result.why; why != nil && !errors.Is(why, errSeriesLimit) {
		a.writer.faults.Note(fault.Rejected, fmt.Sprintf("Some samples were not stored: %v.", why))
	}
	return nil
}
