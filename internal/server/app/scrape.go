package app

import (
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// A scrapePage is /metrics. Each job has a registry of its own, so that it can leave again.
type scrapePage struct {
	mu         sync.Mutex
	registries map[prometheus.Gatherer]bool
}

func newScrapePage() *scrapePage {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &scrapePage{registries: map[prometheus.Gatherer]bool{process: true}}
}

// reader puts a provider's series on the page, with the given labels, until remove is called.
func (p *scrapePage) reader(labels prometheus.Labels, options ...otelprom.Option) (_ sdkmetric.Reader, remove func(), _ error) {
	registry := prometheus.NewRegistry()
	// Without scope labels, a scraped series is the same as a pushed one.
	reader, err := otelprom.New(append(options, otelprom.WithRegisterer(prometheus.WrapRegistererWith(labels, registry)), otelprom.WithoutScopeInfo())...)
	if err != nil {
		return nil, nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.registries[registry] = true
	return reader, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.registries, registry)
	}, nil
}

// Gather implements prometheus.Gatherer.
func (p *scrapePage) Gather() ([]*dto.MetricFamily, error) {
	p.mu.Lock()
	all := prometheus.Gatherers(slices.Collect(maps.Keys(p.registries)))
	p.mu.Unlock()
	return all.Gather()
}

func (p *scrapePage) handler() http.Handler {
	return promhttp.HandlerFor(p, promhttp.HandlerOpts{
		EnableOpenMetrics:   true, // For exemplars.
		ErrorHandling:       promhttp.ContinueOnError,
		MaxRequestsInFlight: 8,
	})
}
