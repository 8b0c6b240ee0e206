package app

import (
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
	var all prometheus.Gatherers
	pairs := labelPairs{}
	p.mu.Lock()
	for registry := range p.registries {
		all = append(all, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
			families, err := registry.Gather()
			pairs.share(families)
			return families, err
		}))
	}
	p.mu.Unlock()
	return all.Gather()
}

// labelPairs keeps one of each. A series' own copies would be most of the memory that a large page takes.
type labelPairs map[[2]string]*dto.LabelPair

func (known labelPairs) share(families []*dto.MetricFamily) {
	for _, family := range families {
		for _, series := range family.GetMetric() {
			series.Label = slices.Clone(series.GetLabel()) // A collector may use its own again.
			for i, pair := range series.GetLabel() {
				key := [2]string{pair.GetName(), pair.GetValue()}
				if known[key] == nil {
					known[key] = pair
				}
				series.Label[i] = known[key]
			}
		}
	}
}

func (p *scrapePage) handler() http.Handler {
	return promhttp.HandlerFor(p, promhttp.HandlerOpts{
		EnableOpenMetrics:   true, // For exemplars.
		ErrorHandling:       promhttp.ContinueOnError,
		MaxRequestsInFlight: 8,
	})
}
