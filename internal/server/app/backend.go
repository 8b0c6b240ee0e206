package app

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/alerting"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/server/intake"
	"github.com/stopscope/stopscope/internal/server/series/store"
	"github.com/stopscope/stopscope/internal/server/web"
	"github.com/stopscope/stopscope/internal/sink/events"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// Config is what the proxy and the demo have in common.
type Config struct {
	// ConfigFile may be empty.
	ConfigFile string
	Web        WebConfig
	// Storage is nil to run without history and alerts. It needs only its path and retention.
	Storage *store.Config
	Calls   CallsConfig
	Alerts  alerts.Config
	// Notify needs only its receivers.
	Notify notify.Config
	Labels []string
	Logger zerolog.Logger
}

// extras is what differs between the proxy's page and the demo's.
type extras struct {
	proxyURL string
	rules    assess.Rules
	demo     web.Demo
	budgets  []config.Budget
	// otlp lets the OTEL_* variables turn on the export of the process's own metrics.
	otlp bool
}

// A backend takes measurements and events, and shows them.
type backend struct {
	Config
	url            string
	ready, closing atomic.Bool
	file           *config.Live
	prices         *pricing.Live
	meters         *meters
	store          *store.Store
	alerter        *alerting.Alerter
	calls          calls
	intake         *intake.Intake
	// draining is set when the proxy begins to stop, and is done when its time is up.
	draining context.Context
	// closers run last to first.
	closers []func() error
}

func startBackend(ctx context.Context, config Config, x extras) (_ *backend, err error) {
	b := &backend{Config: config, prices: x.rules.Prices}
	b.warnOfPrices()
	defer func() {
		if err != nil {
			b.close()
		}
	}()
	if err := b.openConfigFile(); err != nil {
		return nil, err
	}
	site, err := openSite(config.Web, b.file, config.Logger)
	if err != nil {
		return nil, err
	}
	b.url = site.url
	b.closers = append(b.closers, site.close)

	boards, err := dashboards.Generate(dashboards.Config{Labels: config.Labels})
	if err != nil {
		return nil, err
	}
	if b.meters, err = prepareMeters(ctx, x.otlp, config.Logger); err != nil {
		return nil, err
	}
	page := web.Config{Dashboards: boards, ProxyURL: x.proxyURL, Demo: x.demo}
	mux := http.NewServeMux()
	if config.Storage != nil {
		if err := b.openStore(); err != nil {
			return nil, err
		}
		api := b.store.Handler()
		mux.Handle("/api/v1/", api)
		mux.Handle("/v1/metrics", api)
	}
	if err := b.openCalls(ctx, mux, x.otlp); err != nil {
		return nil, err
	}
	if err := b.startAlerting(mux); err != nil {
		return nil, err
	}
	b.explainCalls(mux)
	b.describeTo(&page)
	page.Faults = func() []string { return append(b.faults(), b.reloadFaults()...) }
	if err := b.meters.start(ctx, b.store, config.Labels); err != nil {
		return nil, err
	}
	b.closers = append(b.closers, b.meters.shutdown)
	if err := b.showReloads(); err != nil {
		return nil, err
	}
	if err := b.trackBudgets(ctx, mux, x.budgets); err != nil {
		return nil, err
	}
	b.openIntake(mux, x.rules)
	b.calls.missing.Store(new(b.intake.Missing))

	pageHandler, err := web.New(page)
	if err != nil {
		return nil, err
	}
	mux.Handle("/", pageHandler)
	mux.Handle("GET /metrics", b.meters.page.handler())
	site.serve(b.upToDate(mux), &b.ready, config.Logger)
	return b, nil
}

func (b *backend) openStore() (err error) {
	storage := *b.Storage
	storage.Labels, storage.Logger, storage.OnFailure = b.Labels, b.Logger, b.meters.failureCounter(catalog.StorageFailures)
	if b.store, err = store.Open(storage); err != nil {
		return fmt.Errorf("storage: %w", err)
	}
	b.store.AlertOn(b.Alerts.GroupBy)
	b.closers = append(b.closers, b.store.Close)
	return nil
}

func (b *backend) events() call.Sink { return &events.Sink{Logger: &b.Logger, Labels: b.Labels} }

// observing completes a transport's settings with this process's sinks.
func (b *backend) observing(config capture.Config) capture.Config {
	config.Monitor, config.Job, config.Version = b.meters.Monitor, b.meters.job, b.meters.version
	if b.keepsCalls() {
		config.Monitor = func(job string) call.Monitor { return withoutItems{b.meters.Monitor(job)} }
	}
	config.Sinks = []call.Sink{b.events(), b.intake}
	if b.keepsCalls() || b.calls.sender != nil {
		config.Identify = capture.Always
	}
	return config
}

func (b *backend) close() {
	b.closing.Store(true)
	for i := len(b.closers) - 1; i >= 0; i-- {
		if err := b.closers[i](); err != nil {
			b.Logger.Warn().Err(err).Msg("a fault while stopping")
		}
	}
}
