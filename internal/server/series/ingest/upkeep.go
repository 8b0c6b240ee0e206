package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
)

const (
	// flushInterval is also how long a second waits for its last events. A later one costs a read of the series.
	flushInterval = 2 * time.Second
	// rollUpAfter is how long a period waits for its last events, for the same reason.
	rollUpAfter = 5 * time.Minute
	// catchUp is how far back periods are still rolled up after a pause.
	catchUp = 30 * time.Minute
	// pointsAtOnce bounds a commit. tsdb keeps buffers as large as its largest, and needs them again to replay it.
	pointsAtOnce = 5000
)

// Run writes what has been counted, and rolls it up, until ctx ends. Then it writes the rest.
func (w *Writer) Run(ctx context.Context) error {
	tick := time.NewTicker(flushInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			if err := w.Flush(context.WithoutCancel(ctx)); !w.Unwritten().IsZero() {
				return err
			}
			return nil
		case now := <-tick.C:
			// The history reports why it is unavailable, and the counts wait.
			_ = w.flush(ctx, now.Add(-flushInterval).Truncate(time.Second).UnixMilli())
		}
	}
}

// Flush writes all that has been counted.
func (w *Writer) Flush(ctx context.Context) error { return w.flush(ctx, math.MaxInt64) }

// Unwritten is the time of the earliest event that is still to be written, or zero.
func (w *Writer) Unwritten() (earliest time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.day.dirty {
		if at := time.UnixMilli(t.pending[0].t); earliest.IsZero() || at.Before(earliest) {
			earliest = at
		}
	}
	return earliest
}

func (w *Writer) flush(ctx context.Context, before int64) error {
	return w.inTurn(ctx, func(ctx context.Context, db *history.Handle) error {
		now := time.Now()
		if err := w.rollUp(ctx, db, now); err != nil {
			return err
		}
		w.mu.Lock()
		newDay := now.Sub(w.day.since) > 24*time.Hour
		// The counters' state is saved with all that they have added, so that a crash counts nothing twice.
		state, err := w.changedState()
		if newDay || state != nil {
			before = math.MaxInt64
		}
		day, all := w.day, w.day.take(before)
		if newDay {
			w.day = newCounting(day.limit)
		}
		w.mu.Unlock()

		left, writeErr := w.writeAll(ctx, db, all)
		if err = errors.Join(err, writeErr); err != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.day.putBack(left)
			w.senders.changed = w.senders.changed || state != nil
			return err
		}
		if newDay {
			w.newestBefore = w.newest
		}
		if state != nil {
			w.saveState(state)
		}
		w.saveGivenUp()
		return nil
	})
}

// writeAll returns what it could not write.
func (w *Writer) writeAll(ctx context.Context, db *history.Handle, all []taken) (left []taken, _ error) {
	for len(all) > 0 {
		app, n := w.appender(ctx, db, fromSelf), 0
		for points := 0; n < len(all) && points < pointsAtOnce; n++ {
			if err := w.writeTally(ctx, db, app.AppenderV2, all[n]); err != nil {
				w.faults.Note(fault.Write, fmt.Sprintf("Counts could not be written, and wait: %v.", err))
				return all, errors.Join(err, app.Rollback())
			}
			points += len(all[n].points)
		}
		if err := app.Commit(); err != nil {
			return all, err
		}
		all = all[n:]
	}
	return nil, nil
}

// rollUp also does what else is due every five minutes.
func (w *Writer) rollUp(ctx context.Context, db *history.Handle, now time.Time) error {
	until := rollup.FiveMinutes.Floor(now.Add(-rollUpAfter).UnixMilli())
	if until <= w.rolledUp {
		return nil
	}
	w.forgetGauges(now.UnixMilli())
	w.mu.Lock()
	w.senders.forgetSilent(now, w.config.Limits.Counters)
	w.settleDoubts(func(d *doubted) bool { return now.Sub(d.since) > recordsMayLag })
	w.mu.Unlock()

	for _, tier := range rollup.Tiers {
		for end := tier.End(max(until-catchUp.Milliseconds(), w.rolledUp+1)); end <= until; end += int64(tier) {
			app := w.appender(ctx, db, fromSelf)
			if err := tier.Write(ctx, db, app.AppenderV2, end); err != nil {
				// A period that is not rolled up is only slower to read.
				w.faults.Note(fault.Write, fmt.Sprintf("Recent history could not be rolled up: %v.", errors.Join(err, app.Rollback())))
			} else if err := app.Commit(); err != nil {
				return err
			}
		}
	}
	w.rolledUp = until
	return nil
}
