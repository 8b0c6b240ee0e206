// Package ingest writes metrics to the history, within limits: those of OTLP senders, of this process and of the rules.
// As Stopscope's own metrics come in, it also writes their summed series.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

// A source is who writes. They differ in how many series they may add.
type source int

const (
	fromSender source = iota
	fromRules
	// fromSelf is this process, whose series the metrics sink has bounded already.
	fromSelf
)

var (
	errDelta       = errors.New("delta temporality is not stored; send cumulative metrics")
	errExponential = errors.New("exponential histograms are not stored; send explicit buckets")
)

// A result says what one write left out.
type result struct {
	rejected int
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
	db       *history.History
	faults   *fault.Board
	backfill time.Duration
	// ownJobs has as keys the job labels that this process writes.
	ownJobs sync.Map

	// turn admits one write, and guards the rest.
	turn       chan struct{}
	catalogued Quota
	foreign    Quota
	// foreignRate counts the samples of metrics that are not Stopscope's.
	foreignRate minuteCount
	fleet       *fleet
}

// New takes samples up to backfill older than it otherwise would.
func New(db *history.History, backfill time.Duration, catalogued, foreign Quota, faults *fault.Board) *Writer {
	return &Writer{
		db: db, faults: faults, backfill: backfill, turn: make(chan struct{}, 1),
		catalogued: catalogued, foreign: foreign, fleet: newFleet(time.Now().Add(-backfill)),
	}
}

// ForRules takes the results of rules. They do not wait for a turn, so that no sender can hold up an alert.
func (w *Writer) ForRules(ctx context.Context, db *history.Handle) storage.AppenderV2 {
	return w.appender(ctx, db, fromRules)
}

// IsOwn says whether a series belongs to one of this process's jobs.
func (w *Writer) IsOwn(ls labels.Labels) bool {
	_, own := w.ownJobs.Load(ls.Get(model.JobLabel))
	return own
}

// inTurn runs f alone among the writes. Only the wait can time out: f has counted what it has read, so it must finish.
func (w *Writer) inTurn(ctx context.Context, f func(context.Context, *history.Handle) error) error {
	ctx, cancel := context.WithTimeout(ctx, limits.WriteTimeout)
	defer cancel()
	err := w.db.Write(ctx, func(db *history.Handle) error {
		select {
		case w.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		defer func() { <-w.turn }()
		return f(context.WithoutCancel(ctx), db)
	})
	// A write that waits for the history to load is no fault: the next one has its totals.
	if errors.Is(err, context.DeadlineExceeded) {
		w.faults.Note(fault.Write, fmt.Sprintf("A write of metrics timed out after %v behind others. A process that goes on running makes up for it.", limits.WriteTimeout))
	}
	return err
}

// write stores what it can of md. An error means that nothing was stored.
func (w *Writer) write(ctx context.Context, from source, md pmetric.Metrics) (result, error) {
	var got result
	err := w.inTurn(ctx, func(ctx context.Context, db *history.Handle) error {
		app := w.appender(ctx, db, from)
		committed := false
		defer func() {
			if !committed {
				w.fleet.forget(app.touched...)
			}
		}()
		dropUnsupported(md, &app.result)
		// A panic in the translator is the request's fault, and no reason to reopen the database.
		err := fault.Guard(func() error {
			// These are the defaults of Prometheus's OTLP receiver.
			_, err := prometheusremotewrite.NewPrometheusConverter(app).FromMetrics(ctx, md, prometheusremotewrite.Settings{
				AddMetricSuffixes: true, LabelNameUnderscoreSanitization: true, LabelNamePreserveMultipleUnderscores: true,
			})
			return err
		})
		if err = firstError(err); err != nil && !errors.Is(err, errNoTargetInfo) && app.result.why == nil {
			app.result.reject(1, fmt.Errorf("%.200s", err.Error()))
		}
		got, err = app.result, app.Commit()
		committed = err == nil
		return err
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
		r := r
		// Claude Code sends deltas beside the logs that Stopscope reads, so nothing is lost with them.
		if strings.HasPrefix(m.Name(), "claude_code.") {
			r = &result{}
		}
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
