package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
)

const (
	// sealAfter is how late a sample may be and still count at its own time. A later one counts at the seal.
	sealAfter = 5 * time.Minute
	// catchUp is how far behind the seal a period may still be rolled up. tsdb takes no older samples.
	catchUp = 30 * time.Minute
)

// Run rolls up the increases and forgets silent processes, until ctx ends.
func (w *Writer) Run(ctx context.Context) {
	tick := time.NewTicker(time.Minute)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		// The history reports why it is unavailable, and a period that is not rolled up is only slower to read.
		_ = w.inTurn(ctx, w.upkeep)
	}
}

func (w *Writer) upkeep(ctx context.Context, db *history.Handle) error {
	now := time.Now()
	w.fleet.forgetSilent(now)
	sealed := rollup.FiveMinutes.Floor(now.Add(-sealAfter - w.backfill).UnixMilli())
	if sealed == w.fleet.rolledUp {
		return nil
	}
	from := max(sealed-catchUp.Milliseconds(), w.fleet.rolledUp+1)
	w.fleet.rolledUp, w.fleet.sealed = sealed, max(w.fleet.sealed, sealed)
	for _, tier := range rollup.Tiers {
		for end := tier.End(from); end <= sealed; end += int64(tier) {
			if end <= db.Head().MinTime() {
				continue
			}
			app := w.appender(ctx, db, fromSelf)
			err := tier.Write(ctx, db, app.AppenderV2, end)
			if err == nil {
				err = app.Commit()
			} else {
				err = errors.Join(err, app.Rollback())
			}
			if err != nil && !errors.Is(err, storage.ErrOutOfBounds) {
				return fmt.Errorf("roll up: %w", err)
			}
		}
	}
	return nil
}
