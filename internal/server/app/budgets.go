package app

import (
	"context"
	"net/http"
	"sync"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/analysis/budget"
	"github.com/stopscope/stopscope/internal/server/config"
)

// trackBudgets comes after the log is open and the meters have started. The file's budgets, if it has any, replace the defaults.
func (b *backend) trackBudgets(ctx context.Context, mux *http.ServeMux, defaults []config.Budget) error {
	if b.calls.reader == nil {
		// Several proxies may share a file with the one exporter that reads the log.
		return b.file.Subscribe(func(file *config.File) (func(), error) {
			return func() {
				if len(file.Budgets) > 0 {
					b.Logger.Warn().Msg("this exporter does not follow the budgets, since it reads no call log")
				}
			}, nil
		})
	}
	settings := budget.Config{Log: b.calls.reader, User: b.Calls.User, Logger: b.Logger}
	if b.store != nil {
		settings.Folder = b.store.Folder()
	}
	tracker := budget.New(settings)
	mux.Handle("GET /api/v1/budgets", tracker)
	if err := tracker.Observe(b.meters.Provider().Meter(catalog.Scope)); err != nil {
		return err
	}
	err := b.file.Subscribe(func(file *config.File) (func(), error) {
		if len(file.Budgets) == 0 {
			return func() { tracker.Set(defaults) }, nil
		}
		return func() { tracker.Set(file.Budgets) }, nil
	})
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { tracker.Run(ctx) })
	b.closers = append(b.closers, func() error {
		stop()
		running.Wait()
		return nil
	})
	return err
}
