package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/series/store"
	"github.com/stopscope/stopscope/internal/sim/demo"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// Demo plays simulated traffic into a scratch folder until ctx is done. It sets config's Storage and Labels itself.
// The OTEL_* variables may be there for real traffic, so they apply only if export is set.
func Demo(ctx context.Context, config Config, export bool) error {
	scratch, err := os.MkdirTemp("", "stopscope-demo-")
	if err != nil {
		return fmt.Errorf("the demo needs a scratch folder: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	config.Storage, config.Labels = &store.Config{Path: scratch}, demo.Labels

	var b *backend
	var played atomic.Int64
	play := demo.New(demo.Config{
		Logger: config.Logger,
		Sink: call.SinkFunc(func(ctx context.Context, r *call.Record) {
			b.intake.Record(ctx, r)
			// The history comes faster than it can be kept.
			if played.Add(1)%1000 == 0 && b.intake.Flush(ctx) == nil {
				_ = b.calls.log.Flush(ctx)
			}
		}),
		Exporters: func(ctx context.Context) ([]sdkmetric.Exporter, error) {
			own, err := b.store.Exporter(ctx)
			if err != nil || !export {
				return []sdkmetric.Exporter{own}, err
			}
			otlp, err := otlp.Exporter(ctx)
			return []sdkmetric.Exporter{own, otlp}, err
		},
	})
	if b, err = startBackend(ctx, config, extras{demo: play, budgets: demoBudgets, otlp: export}); err != nil {
		return err
	}
	defer b.close()

	if err = play.Backfill(ctx); err == nil {
		b.ready.Store(true)
		config.Logger.Info().Str("page", b.url).Msg("ready: open the UI; all traffic is simulated")
		err = play.Run(ctx)
	}
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
