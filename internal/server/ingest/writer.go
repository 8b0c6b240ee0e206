// Package ingest writes metrics to the history, within limits: those of OTLP senders, of this process and of the rules.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stopscope/stopscope/internal/server/history"
	"github.com/stopscope/stopscope/internal/server/limits"
	"github.com/stopscope/stopscope/internal/server/trouble"
)

// A source is who writes. They differ in how many series they may add.
type source int

const (
	fromSender source = iota
	fromRules
	// fromSelf is this process, whose series the transport has bounded already.
	fromSelf
)

var (
	errLabels      = fmt.Errorf("a series has more than %d labels or %d bytes of them", limits.MaxLabels, limits.MaxLabelBytes)
	errFuture      = fmt.Errorf("a timestamp is more than %v ahead; check the sender's clock", model.Duration(limits.MaxAhead))
	errTooOld      = errors.New("a timestamp is too far behind the newest sample; check the sender's clock")
	errOutOfOrder  = errors.New("a series went back in time; give each process its own service.instance.id")
	errDelta       = errors.New("delta temporality is not stored; send cumulative metrics")
	errExponential = errors.New("exponential histograms are not stored; send explicit buckets")
)

// A result says what became of one write.
type result struct {
	stored, rejected int
	// why is the first reason for a rejection.
	why error
}

func (r *result) reject(n int, why error) {
	r.rejected += n
	if r.why == nil {
		r.why = why
	}
}

// A Writer puts samples in the database, within the limits.
type Writer struct {
	backfill            time.Duration
	db                  *history.History
	faults              *trouble.Board
	catalogued, foreign allowance
	// ownJobs has as keys the job labels that this process writes.
	ownJobs sync.Map
}

// New takes samples up to backfill older than it otherwise would.
func New(db *history.History, backfill time.Duration, catalogued, foreign Quota, f *trouble.Board) *Writer {
	return &Writer{backfill: backfill, db: db, faults: f, catalogued: allowance{Quota: catalogued}, foreign: allowance{Quota: foreign}}
}

// ForRules takes the results of rules.
func (w *Writer) ForRules(ctx context.Context, db *history.Handle) storage.AppenderV2 {
	return w.appender(ctx, db, fromRules)
}

// IsOwn says whether a series belongs to one of this process's jobs.
func (w *Writer) IsOwn(ls labels.Labels) bool {
	_, own := w.ownJobs.Load(ls.Get(model.JobLabel))
	return own
}

// write stores what it can of md. An error means that nothing was stored.
func (w *Writer) write(ctx context.Context, from source, md pmetric.Metrics) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.WriteTimeout)
	defer cancel()
	var got result
	err := w.db.Write(ctx, func(s *history.Handle) error {
		app := w.appender(ctx, s, from)
		dropUnsupported(md, &app.result)
		// A panic in the translator is the request's fault, and no reason to reopen the database.
		err := trouble.Guard(func() error {
			// These are the defaults of Prometheus's OTLP receiver.
			_, err := prometheusremotewrite.NewPrometheusConverter(app).FromMetrics(ctx, md, prometheusremotewrite.Settings{
				AddMetricSuffixes: true, LabelNameUnderscoreSanitization: true, LabelNamePreserveMultipleUnderscores: true,
			})
			return err
		})
		if ctx.Err() != nil {
			return errors.Join(ctx.Err(), app.Rollback())
		}
		if err = firstError(err); err != nil && !errors.Is(err, errNoTargetInfo) && app.result.why == nil {
			app.result.reject(1, fmt.Errorf("%.200s", err.Error()))
		}
		got = app.result
		return app.Commit()
	})
	return got, err
}

// firstError picks one cause. The translator nests a join per metric, whose text takes quadratic time to build.
func firstError(err error) error {
	for {
		joined, ok := err.(interface{ Unwrap() []error })
		if !ok {
			return err
		}
		err = joined.Unwrap()[0]
	}
}

func dropUnsupported(md pmetric.Metrics, r *result) {
	unsupported := func(m pmetric.Metric) bool {
		const delta = pmetric.AggregationTemporalityDelta
		switch kind := m.Type(); {
		case kind == pmetric.MetricTypeExponentialHistogram:
			r.reject(m.ExponentialHistogram().DataPoints().Len(), errExponential)
		case kind == pmetric.MetricTypeSum && m.Sum().AggregationTemporality() == delta:
			r.reject(m.Sum().DataPoints().Len(), errDelta)
		case kind == pmetric.MetricTypeHistogram && m.Histogram().AggregationTemporality() == delta:
			r.reject(m.Histogram().DataPoints().Len(), errDelta)
		default:
			return false
		}
		return true
	}
	for _, resource := range md.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			scope.Metrics().RemoveIf(unsupported)
		}
	}
}

// errNoTargetInfo stops the translator, which makes up a target_info sample for
// every 150 seconds between a request's oldest and newest point, be they years apart.
var errNoTargetInfo = errors.New("target_info is left out")

// A limitedAppender skips the samples that break a limit, and keeps the rest.
type limitedAppender struct {
	storage.AppenderV2
	writer *Writer
	handle *history.Handle
	from   source
	now    time.Time
	result result
	// overLimit is set once a new series has been refused.
	overLimit bool
}

func (w *Writer) appender(ctx context.Context, s *history.Handle, from source) *limitedAppender {
	return &limitedAppender{AppenderV2: s.AppenderV2(ctx), writer: w, handle: s, from: from, now: time.Now()}
}

func (a *limitedAppender) Append(_ storage.SeriesRef, ls labels.Labels, _, t int64, v float64, _ *histogram.Histogram, _ *histogram.FloatHistogram, _ storage.AOptions) (storage.SeriesRef, error) {
	ref, err := a.admit(ls, t)
	if err == nil {
		ref, err = a.AppenderV2.Append(ref, ls, 0, t, v, nil, nil, storage.AOptions{})
	}
	outOfOrder := errors.Is(err, storage.ErrOutOfOrderSample) || errors.Is(err, storage.ErrDuplicateSampleForTimestamp)
	switch {
	case err == nil:
		a.result.stored++
	case ls.Get(model.MetricNameLabel) == "target_info":
		if !outOfOrder {
			return 0, errNoTargetInfo
		}
	case outOfOrder && (v == 0 || a.from == fromRules):
		// A retried request repeats the zero that leads a new series. Nothing is lost.
	case outOfOrder:
		a.result.reject(1, errOutOfOrder)
	case errors.Is(err, storage.ErrOutOfBounds):
		a.result.reject(1, errTooOld)
	default:
		a.overLimit = a.overLimit || errors.Is(err, errSeriesLimit)
		a.result.reject(1, err)
	}
	return ref, nil
}

// admit checks a sample before it can create a series, and returns the series if it exists.
func (a *limitedAppender) admit(ls labels.Labels, t int64) (storage.SeriesRef, error) {
	switch {
	case t > a.now.Add(limits.MaxAhead).UnixMilli():
		return 0, errFuture
	case t < a.now.Add(-limits.MaxBehind-a.writer.backfill).UnixMilli():
		return 0, errTooOld
	case a.from == fromSender && (ls.ByteSize() > limits.MaxLabelBytes || ls.Len() > limits.MaxLabels):
		return 0, errLabels
	}
	ref, _ := a.AppenderV2.(storage.GetRef).GetRef(ls, ls.Hash())
	full := func(limit uint64) bool { return ref == 0 && a.handle.Head().NumSeries() >= limit }
	switch a.from {
	case fromSelf:
		if ref == 0 {
			a.writer.ownJobs.LoadOrStore(ls.Get(model.JobLabel), struct{}{})
		}
	case fromRules:
		if full(2*a.writer.catalogued.Series) && !a.writer.IsOwn(ls) {
			return 0, errSeriesLimit
		}
	case fromSender:
		allowed := &a.writer.foreign
		if catalogued[ls.Get(model.MetricNameLabel)] {
			allowed = &a.writer.catalogued
		}
		if full(allowed.Series) {
			return 0, errSeriesLimit
		}
		return ref, allowed.takeSample(a.now)
	}
	return ref, nil
}

// Commit ends the handle if it fails: tsdb would go on writing behind a torn record, which a replay drops.
func (a *limitedAppender) Commit() error {
	if err := a.AppenderV2.Commit(); err != nil {
		a.handle.Fail(err)
		return fmt.Errorf("%w: %w", history.ErrUnavailable, err)
	}
	if a.overLimit {
		a.writer.faults.Note(trouble.SeriesLimit, fmt.Sprintf(
			"New series sent by OTLP are being dropped, as the store has reached a limit with %d active series. The proxy's own are still kept.", a.handle.Head().NumSeries()))
	}
	if why := a.result.why; why != nil && !errors.Is(why, errSeriesLimit) {
		a.writer.faults.Note(trouble.Rejected, fmt.Sprintf("Some samples were not stored: %v.", why))
	}
	return nil
}
