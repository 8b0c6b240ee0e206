package app

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/store"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// jobName is the exporter's job unless OTEL_SERVICE_NAME is set.
const jobName = "stopscope"

// meters is the process's MeterProvider and its three ways out: /metrics, OTLP and the embedded store.
// The store reports its failures here and is also a reader, so meters is made in two steps.
type meters struct {
	registry     *prometheus.Registry
	options      []sdkmetric.Option
	storeOptions []sdkmetric.PeriodicReaderOption
	provider     *sdkmetric.MeterProvider
	started      atomic.Pointer[sdkmetric.MeterProvider]
}

func prepareMeters(ctx context.Context, mayExport bool, log zerolog.Logger) (*meters, error) {
	sampled := log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { sampled.Warn().Err(err).Msg("metrics were not exported") }))

	m := &meters{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	resource, err := otlp.Resource(ctx, jobName)
	if err != nil {
		return nil, err
	}
	m.options = []sdkmetric.Option{sdkmetric.WithResource(resource)}
	// Without scope labels, a scraped series is the same as a pushed one.
	scrapeOptions := []otelprom.Option{otelprom.WithRegisterer(m.registry), otelprom.WithoutScopeInfo()}
	if mayExport {
		otlp, err := otlp.Reader(ctx)
		if err != nil {
			return nil, err
		}
		// The count of failed exports must also take the routes that are not failing.
		if failures, ok := otlp.(sdkmetric.Producer); ok {
			m.options = append(m.options, sdkmetric.WithReader(otlp))
			m.storeOptions = append(m.storeOptions, sdkmetric.WithProducer(failures))
			scrapeOptions = append(scrapeOptions, otelprom.WithProducer(failures))
		}
	}
	scrape, err := otelprom.New(scrapeOptions...)
	m.options = append(m.options, sdkmetric.WithReader(scrape))
	return m, err
}

// start takes a nil store when storage is off.
func (m *meters) start(ctx context.Context, s *store.Store) error {
	options := m.options
	if s != nil {
		exporter, err := s.Exporter(ctx)
		if err != nil {
			return err
		}
		reader := sdkmetric.NewPeriodicReader(quiet{otlp.WithZeros(exporter)},
			append(m.storeOptions, sdkmetric.WithInterval(min(otlp.Interval(), storeInterval)))...)
		options = append(options, sdkmetric.WithReader(reader))
	}
	m.provider = sdkmetric.NewMeterProvider(options...)
	m.started.Store(m.provider)
	return nil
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

func (m *meters) scrapeHandler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		EnableOpenMetrics:   true, // For exemplars.
		ErrorHandling:       promhttp.ContinueOnError,
		MaxRequestsInFlight: 8,
	})
}

func (m *meters) shutdown() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return m.provider.Shutdown(ctx)
}
