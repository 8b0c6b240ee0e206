// Package ingest writes the history. It counts the calls' records into series by job, and takes within limits
// the metrics of OTLP senders, of this process and of the rules.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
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
	why               error
	countersNotNeeded bool
}

func (r *result) reject(n int, why error) {
	r.rejected += n
	if r.why == nil {
		r.why = why
	}
}

// Limits keep senders from taking the memory.
type Limits struct {
	// Series is how many series of increases a day may bring before new ones lose labels.
	Series int
	// Counters is how many cumulative series are followed, of the senders that have no records.
	Counters int
	// Other programs' metrics are stored while the store has fewer active series than OtherSeries.
	OtherSeries, OtherSamplesPerMinute int
}

// Config sets up a [Writer].
type Config struct {
	Folder *folder.Folder
	// Labels names those that the user declared.
	Labels []string
	Limits Limits
}

// A Writer puts samples in the database, within the limits.
type Writer struct {
	config Config
	db     *history.History
	faults *fault.Board
	// ownJobs has as keys the job labels that this process writes.
	ownJobs sync.Map

	// mu is never held while the disk is waited for.
	mu      sync.Mutex
	day     *counting
	alerted []string
	senders senders
	// own holds the keys that this process exports under.
	own           map[string]bool
	doubted       map[processID]*doubted
	doubtedWeight int

	// stuckSince is when a write first timed out, and nil once one has had its turn.
	stuckSince atomic.Pointer[time.Time]

	// turn admits one write, and guards the rest.
	turn                chan struct{}
	otherRate           minuteCount
	gauges              map[uint64]*gauge
	resumed, mustRecall bool
	// newest is the time of the newest increase, and newestBefore what it was when the day's counting began.
	newest, newestBefore int64
	// rolledUp is the end of the last period that was rolled up, and clock the time of the last sample of summed.Clock.
	rolledUp, clock int64
}

// New writes nothing until the history is open.
func New(db *history.History, faults *fault.Board, config Config) *Writer {
	w := &Writer{
		config: config, db: db, faults: faults, day: newCounting(config.Limits.Series), turn: make(chan struct{}, 1),
		own: map[string]bool{}, doubted: map[processID]*doubted{}, gauges: map[uint64]*gauge{},
	}
	w.senders.Processes, w.senders.Recording.Size = map[processID]*process{}, recordingSenders
	return w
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
		w.stuckSince.Store(nil)
		ctx := context.WithoutCancel(ctx)
		if err := w.resume(ctx, db); err != nil {
			return err
		}
		return f(ctx, db)
	})
	// A write that times out is tried again, so a burst loses nothing. Only a long jam is a fault.
	if now := time.Now(); errors.Is(err, context.DeadlineExceeded) {
		w.stuckSince.CompareAndSwap(nil, &now)
		if since := w.stuckSince.Load(); since != nil && now.Sub(*since) >= time.Minute {
			w.faults.Note(fault.Write, "Every write of metrics has timed out for a minute. A process that goes on running makes up for it.")
		}
	}
	return err
}

// write stores what it can of md. After an error it can be given md again, and counts nothing twice.
func (w *Writer) write(ctx context.Context, from source, md pmetric.Metrics) (result, error) {
	var got result
	err := w.inTurn(ctx, func(ctx context.Context, db *history.Handle) error {
		app := w.appender(ctx, db, from)
		app.dropCounted(md)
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
