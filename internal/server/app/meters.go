package app

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/panics"
	"github.com/stopscope/stopscope/internal/server/series/store"
	"github.com/stopscope/stopscope/internal/sink/jobs"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// jobName is the exporter's job unless OTEL_SERVICE_NAME is set.
const jobName = "stopscope"

// meters gives each job's MeterProvider its three ways out: /metrics, OTLP and the embedded store.
// The store reports its failures here and is also a reader, so meters is made in two steps.
type meters struct {
	*jobs.Set
	resource *resource.Resource
	// job and version are the exporter's own.
	job, version string
	page         *scrapePage
	// connection is nil unless OTLP export is on.
	connection *otlp.Connection
	started    atomic.Pointer[sdkmetric.MeterProvider]
}

func prepareMeters(ctx context.Context, mayExport bool, log zerolog.Logger) (_ *meters, err error) {
	otel.SetErrorHandler(logErrors(log))

	m := &meters{page: newScrapePage()}
	if m.resource, err = otlp.Resource(ctx, jobName); err != nil {
		return nil, err
	}
	m.job, m.version = otlp.JobOf(m.resource)
	if mayExport {
		m.connection, err = otlp.Connect(ctx)
	}
	return m, err
}

// start takes a nil store when storage is off.
func (m *meters) start(ctx context.Context, s *store.Store, labels []string) (err error) {
	ctx = context.WithoutCancel(ctx) // A job may make its first call while the proxy drains.
	m.Set, err = jobs.New(jobs.Config{Own: m.job, Labels: labels, Open: func(job string) ([]sdkmetric.Option, func(), error) {
		return m.open(ctx, s, job)
	}})
	if err == nil {
		m.started.Store(m.Provider())
	}
	return err
}

func (m *meters) open(ctx context.Context, s *store.Store, job string) (options []sdkmetric.Option, closed func(), err error) {
	var (
		res           = m.resource
		scrapeLabels  prometheus.Labels // The exporter's own series take the job of the scrape.
		scrapeOptions []otelprom.Option
		storeOptions  = []sdkmetric.PeriodicReaderOption{sdkmetric.WithInterval(min(otlp.Interval(), storeInterval))}
	)
	if job != m.job {
		res, scrapeLabels = otlp.CallerResource(res, job), prometheus.Labels{"job": job}
	}
	switch {
	case m.connection == nil:
	case job != m.job:
		options = append(options, sdkmetric.WithReader(m.connection.CallerReader()))
	default:
		// The count of failed exports must also take the routes that are not failing.
		own := m.connection.OwnReader()
		options = append(options, sdkmetric.WithReader(own))
		storeOptions, scrapeOptions = append(storeOptions, sdkmetric.WithProducer(own)), append(scrapeOptions, otelprom.WithProducer(own))
	}
	if s != nil {
		exporter, err := s.Exporter(ctx)
		if err != nil {
			return nil, nil, err
		}
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(quiet{otlp.WithZeros(exporter)}, storeOptions...)))
	}
	scrape, closed, err := m.page.reader(scrapeLabels, scrapeOptions...)
	return append(options, sdkmetric.WithResource(res), sdkmetric.WithReader(scrape)), closed, err
}

// storeInterval keeps the embedded alerts prompt when OTLP export is set to be slow.
const storeInterval = 10 * time.Second

// quiet hides the store's failures from the OTel error handler, since the store reports them itself.
type quiet struct{ sdkmetric.Exporter }

func (q quiet) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	_ = q.Exporter.Export(ctx, metrics)
	return nil
}

// failureCounter counts under the metric's one label. Before start it does nothing; a lasting fault is reported again.
func (m *meters) failureCounter(of *catalog.Metric) func(value string) {
	return func(value string) {
		provider := m.started.Load()
		if provider == nil {
			return
		}
		counter, err := provider.Meter(catalog.Scope).Int64Counter(of.Name, metric.WithDescription(of.Help), metric.WithUnit(of.Unit))
		if err == nil {
			counter.Add(context.Background(), 1, metric.WithAttributes(attribute.String(of.Labels[0].Name, value)))
		}
	}
}

func (m *meters) shutdown() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return m.Shutdown(ctx)
}

// logErrors takes what the packages that are shared with the library have no logger for.
func logErrors(log zerolog.Logger) otel.ErrorHandlerFunc {
	sampled := log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	return func(err error) {
		if trace, ok := errors.AsType[panics.Trace](err); ok {
			log.Error().Err(trace.Err).Str("stack", trace.Stack).Msg("recovered from a panic")
		} else {
			sampled.Warn().Err(err).Msg("the OTLP export failed")
		}
	}
}
