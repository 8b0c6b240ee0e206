package ingest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/prometheus/tsdb"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

func TestWritesThatTimeOutForAMinuteAreAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var counted []string
		faults := fault.NewBoard(zerolog.Nop(), func(reason string) { counted = append(counted, reason) })
		dir := folder.New(t.TempDir())
		defer func() { _ = dir.Release() }()
		db := history.New(history.Config{
			Folder: dir, Retention: time.Hour, FreeSpace: folder.FreeSpace, Upkeep: time.Minute, Faults: faults,
			Upgrade: func(context.Context, *tsdb.DB) (bool, error) { return false, nil },
		})
		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = db.Run(ctx) }()
		defer synctest.Wait()
		defer stop()

		w := New(db, faults, Config{Folder: dir})
		write := func(want error) {
			if _, err := w.write(ctx, fromSelf, pmetric.NewMetrics()); !errors.Is(err, want) {
				t.Errorf("the write gave %v, want %v", err, want)
			}
		}
		w.turn <- struct{}{}
		write(context.DeadlineExceeded)
		<-w.turn
		write(nil)
		time.Sleep(time.Minute)

		w.turn <- struct{}{}
		write(context.DeadlineExceeded)
		if len(counted) > 0 {
			t.Errorf("two bursts were counted as %q", counted)
		}
		time.Sleep(time.Minute)
		write(context.DeadlineExceeded)
		if shown := strings.Join(faults.Current(), " "); !strings.Contains(shown, "timed out") || !slices.Equal(counted, []string{"write"}) {
			t.Errorf("it was shown as %q and counted as %q", shown, counted)
		}
	})
}
