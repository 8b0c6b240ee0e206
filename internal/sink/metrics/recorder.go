// Package metrics is the sink that turns records into OpenTelemetry measurements. It alone caps values.
package metrics

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/stopscope/stopscope/internal/buildinfo"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// A Recorder holds the instruments of one MeterProvider and the label values that they have taken.
type Recorder struct {
	requests, errors, stopReasons, refusals, fallbacks counter
	anomalies, retries, unpriced, serverToolUse        counter
	tokens, cost                                       *seriesSet
	duration, firstChunk                               histogram
	tokenUsage                                         intHistogram
	labelOverflow, readLimits, unread                  metric.Int64Counter

	provider, workspace, errorType, status, stopReason, category, tool openLabel
	families, modelIDs                                                 *valueSet

	// meterProvider is set on a recorder in the registry.
	meterProvider metric.MeterProvider
	origins       origins
	thinner       thinner
	rateLimits    rateLimits
}

type instrument[I any] struct {
	instrument I
	series     *seriesSet
}

type (
	counter      = instrument[metric.Int64Counter]
	histogram    = instrument[metric.Float64Histogram]
	intHistogram = instrument[metric.Int64Histogram]
)

// Config sets up a Recorder. Every field may be left out.
type Config struct {
	// SeriesLimit is the MeterProvider's limit on the series of one metric.
	SeriesLimit int
	// SeriesInProcess is a count that the recorders of one process share.
	SeriesInProcess *atomic.Int64
	// Now is the clock by which rate limits go stale.
	Now func() time.Time
}

// New creates the instruments. A failure goes to OpenTelemetry's error handler, and nothing is then recorded.
func New(provider metric.MeterProvider, config Config) *Recorder {
	config.SeriesLimit = cmp.Or(config.SeriesLimit, DefaultSeriesLimit)
	config.SeriesInProcess = cmp.Or(config.SeriesInProcess, new(atomic.Int64))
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
	r := &Recorder{
		provider:   newOpenLabel(catalog.Provider, catalog.MaxAPIValues),
		workspace:  newOpenLabel(catalog.Workspace, catalog.MaxWorkspaces),
		errorType:  newOpenLabel(catalog.ErrorType, catalog.MaxAPIValues),
		status:     newOpenLabel(catalog.Status, catalog.MaxAPIValues),
		stopReason: newOpenLabel(catalog.StopReason, catalog.MaxAPIValues),
		category:   newOpenLabel(catalog.Category, catalog.MaxAPIValues),
		tool:       newOpenLabel(catalog.Tool, catalog.MaxAPIValues),
		families:   newValueSet(),
		modelIDs:   newValueSet(),
		origins:    origins{byKey: map[string]*origin{}, userLabels: map[string]openLabel{}},
		rateLimits: rateLimits{now: config.Now, maxKeys: config.SeriesLimit / maxResources, latest: map[limitKey]*[]limitReading{}},
	}
	r.thinner = thinner{recorder: r, limit: config.SeriesLimit, inProcess: config.SeriesInProcess}
	meter := provider.Meter(catalog.Scope)
	b := &builder{thinner: &r.thinner}
	for target, m := range map[*counter]*catalog.Metric{
		&r.requests: catalog.Requests, &r.errors: catalog.Errors, &r.stopReasons: catalog.StopReasons,
		&r.refusals: catalog.Refusals, &r.fallbacks: catalog.Fallbacks,
		&r.anomalies: catalog.Anomalies, &r.retries: catalog.Retries, &r.unpriced: catalog.UnpricedTokens,
		&r.serverToolUse: catalog.ServerToolRequests,
	} {
		*target = build(b, m, meter.Int64Counter)
	}
	r.duration = build(b, catalog.Duration, meter.Float64Histogram)
	r.firstChunk = build(b, catalog.TimeToFirstChunk, meter.Float64Histogram)
	r.tokenUsage = build(b, catalog.TokenUsage, meter.Int64Histogram)
	r.labelOverflow = build(b, catalog.LabelOverflow, meter.Int64Counter).instrument
	r.readLimits = build(b, catalog.ReadLimits, meter.Int64Counter).instrument
	r.unread = build(b, catalog.UnreadRequests, meter.Int64Counter).instrument

	tokens, cost := build(b, catalog.Tokens, meter.Int64ObservableCounter), build(b, catalog.Cost, meter.Float64ObservableCounter)
	r.tokens, r.cost = tokens.series, cost.series
	active := build(b, catalog.ActiveRequests, meter.Int64ObservableUpDownCounter).instrument
	limit := build(b, catalog.RateLimit, meter.Int64ObservableGauge).instrument
	remaining := build(b, catalog.RateLimitRemaining, meter.Int64ObservableGauge).instrument
	info := build(b, catalog.BuildInfo, meter.Int64ObservableGauge).instrument
	if b.missing {
		return nil, b.err
	}
	version := metric.WithAttributes(
		attribute.String(catalog.Version.Name, buildinfo.Version()), attribute.String(catalog.GoVersion.Name, runtime.Version()))
	_, err := meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		o.ObserveInt64(info, 1, version)
		r.tokens.eachTotal(func(s *series, total float64) { o.ObserveInt64(tokens.instrument, int64(total), s.observe...) })
		r.cost.eachTotal(func(s *series, total float64) { o.ObserveFloat64(cost.instrument, total, s.observe...) })
		r.observeInFlight(o, active)
		r.rateLimits.observe(o, limit, remaining)
		return nil
	}, tokens.instrument, cost.instrument, active, limit, remaining, info)
	return r, errors.Join(b.err, err)
}

type builder struct {
	thinner *thinner
	err     error
	missing bool
}

// build calls one of a Meter's constructors with what the catalogue says.
func build[I, Option any](b *builder, m *catalog.Metric, create func(string, ...Option) (I, error)) instrument[I] {
	// Each constructor has an option type of its own, which these options all satisfy.
	options := []Option{any(metric.WithDescription(m.Help)).(Option), any(metric.WithUnit(m.Unit)).(Option)}
	if m.Kind == catalog.Histogram {
		options = append(options, any(metric.WithExplicitBucketBoundaries(m.Buckets...)).(Option))
	}
	made, err := create(m.Name, options...)
	b.err, b.missing = errors.Join(b.err, err), b.missing || any(made) == nil
	return instrument[I]{made, newSeriesSet(m, b.thinner)}
}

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

// Overflowed counts a value that was recorded as other.
func (r *Recorder) Overflowed(label string) {
	r.labelOverflow.Add(context.Background(), 1, metric.WithAttributes(attribute.String(catalog.Overflowed.Name, label)))
}

// StoppedReading implements call.Monitor.
func (r *Recorder) StoppedReading(reason string) {
	r.readLimits.Add(context.Background(), 1, metric.WithAttributes(attribute.String(catalog.ReadLimit.Name, reason)))
}

// PassedUnread implements call.Monitor.
func (r *Recorder) PassedUnread(reason string) {
	r.unread.Add(context.Background(), 1, metric.WithAttributes(attribute.String(catalog.UnreadReason.Name, reason)))
}
