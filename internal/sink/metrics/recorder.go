package metrics

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/stopscope/stopscope/internal/buildinfo"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// A Recorder counts in the instruments of one MeterProvider.
type Recorder struct {
	*Counter
	labelOverflow, readLimits, unread metric.Int64Counter

	// meterProvider is set on a recorder in the registry.
	meterProvider metric.MeterProvider
	rateLimits    rateLimits
}

// Config sets up a Recorder. Every field may be left out.
type Config struct {
	// SeriesLimit is the MeterProvider's limit on the series of one metric.
	SeriesLimit int
	// Budget is shared by the recorders of one process.
	Budget *Budget
	// Now is the clock by which rate limits go stale.
	Now func() time.Time
}

// New creates the instruments. A failure goes to OpenTelemetry's error handler, and nothing is then recorded.
func New(provider metric.MeterProvider, config Config) *Recorder {
	config.SeriesLimit = cmp.Or(config.SeriesLimit, DefaultSeriesLimit)
	config.Budget = cmp.Or(config.Budget, new(Budget))
	if config.Now == nil {
		config.Now = time.Now
	}
	r, err := newRecorder(provider, config)
	if err != nil {
		otel.Handle(err)
		// The SDK returns a working instrument with most errors, such as a view that does not fit.
		if r == nil {
			r, _ = newRecorder(noop.NewMeterProvider(), config)
		}
	}
	return r
}

func newRecorder(provider metric.MeterProvider, config Config) (*Recorder, error) {
	meter, b := provider.Meter(catalog.Scope), &builder{}
	calls := newInstruments(b, meter)
	r := &Recorder{
		labelOverflow: build(b, catalog.LabelOverflow, meter.Int64Counter),
		readLimits:    build(b, catalog.ReadLimits, meter.Int64Counter),
		unread:        build(b, catalog.UnreadRequests, meter.Int64Counter),
		rateLimits:    rateLimits{now: config.Now, maxKeys: config.SeriesLimit / maxResources, latest: map[limitKey]*[]limitReading{}},
	}
	r.Counter = NewCounter(CounterConfig{Open: calls.open, SeriesLimit: config.SeriesLimit, Budget: config.Budget, OnOverflow: func(label string) {
		countUnder(r.labelOverflow, catalog.Overflowed, label)
	}})
	active := build(b, catalog.ActiveRequests, meter.Int64ObservableUpDownCounter)
	limit := build(b, catalog.RateLimit, meter.Int64ObservableGauge)
	remaining := build(b, catalog.RateLimitRemaining, meter.Int64ObservableGauge)
	info := build(b, catalog.BuildInfo, meter.Int64ObservableGauge)
	if b.missing {
		return nil, b.err
	}
	version := metric.WithAttributes(
		attribute.String(catalog.Version.Name, buildinfo.Version()), attribute.String(catalog.GoVersion.Name, runtime.Version()))
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(info, 1, version)
		calls.observe(o)
		r.observeInFlight(o, active)
		r.rateLimits.observe(o, limit, remaining)
		return nil
	}, calls.tokens, calls.cost, active, limit, remaining, info)
	return r, errors.Join(b.err, err)
}

// Declaring returns a monitor that puts the named labels of each record on the counters.
// The names must have passed catalog.CheckUserLabels.
func (r *Recorder) Declaring(labels []string) call.Monitor { return &monitor{r, labels} }

type monitor struct {
	*Recorder
	declared []string
}

// Record implements call.Sink. The context gives the exemplars their trace.
func (m *monitor) Record(ctx context.Context, r *call.Record) { m.Count(ctx, r, m.declared) }

func (r *Recorder) observeInFlight(o metric.Observer, active metric.Int64Observable) {
	r.origins.mu.RLock()
	defer r.origins.mu.RUnlock()
	for _, origin := range r.origins.byKey {
		if origin.bare == origin && origin.operation != call.OpBatchItem {
			o.ObserveInt64(active, origin.inFlight.Load(), metric.WithAttributes(
				attribute.String(catalog.Provider.Name, origin.provider), attribute.String(catalog.Operation.Name, origin.operation)))
		}
	}
}

// StoppedReading implements call.Monitor.
func (r *Recorder) StoppedReading(reason string) { countUnder(r.readLimits, catalog.ReadLimit, reason) }

// PassedUnread implements call.Monitor.
func (r *Recorder) PassedUnread(reason string) { countUnder(r.unread, catalog.UnreadReason, reason) }

func countUnder(counter metric.Int64Counter, label *catalog.Label, value string) {
	counter.Add(context.Background(), 1, metric.WithAttributes(attribute.String(label.Name, value)))
}
