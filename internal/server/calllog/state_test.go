package calllog_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

// A fillable store refuses writes while its disk is full.
type fillable struct {
	calllog.Store
	full *atomic.Bool
}

func (f fillable) Write(ctx context.Context, batch call.Batch) error {
	if f.full.Load() {
		return errors.New("the disk is full")
	}
	return f.Store.Write(ctx, batch)
}

func serve(folder string, full *atomic.Bool) *calllog.Log {
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(folder, sqlite.FileName)})
	return calllog.New(calllog.Config{Store: fillable{store, full}, Folder: folder, Held: func() bool { return true }})
}

func record(t *testing.T, log *calllog.Log, calls int) {
	for range calls {
		log.Record(t.Context(), answer("a", "opus", 1))
	}
	time.Sleep(time.Minute)
}

// report reads a folder as the commands do.
func report(t *testing.T, folder string, s calllog.Selection) (calls int64, c calllog.Coverage) {
	log := calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(folder, sqlite.FileName), ReadOnly: true}), Folder: folder})
	defer func() { must(0, log.Close()) }()
	table := must(log.Totals(t.Context(), s, nil))
	return table.Total().Calls, table.Coverage
}

func TestCallsThatAFullDiskLostAreCountedAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder, full := t.TempDir(), new(atomic.Bool)
		log := serve(folder, full)
		record(t, log, 15)
		before := calllog.Selection{To: time.Now().Add(-50 * time.Second)}
		full.Store(true)
		record(t, log, 30)
		if calls, c := report(t, folder, calllog.Selection{}); calls != 15 || c.Waiting != 30 || !c.Partial || len(c.Gaps) > 0 {
			t.Errorf("while it runs, a report has %d calls and %+v", calls, c)
		}
		_ = log.Close()
		// The second run cannot write either, and must pass the loss on.
		for _, stillFull := range []bool{true, false, false} {
			full.Store(stillFull)
			log = serve(folder, full)
			record(t, log, 0)
			if c := must(log.Totals(t.Context(), calllog.Selection{}, nil)).Coverage; c.Dropped != 30 {
				t.Errorf("the next run has %+v", c)
			}
			must(0, log.Close())
			if calls, c := report(t, folder, calllog.Selection{}); calls != 15 || c.Dropped != 30 || !c.Partial || len(c.Gaps) > 0 {
				t.Errorf("after it, a report has %d calls and %+v", calls, c)
			}
		}
		if calls, c := report(t, folder, before); calls != 15 || c.Partial {
			t.Errorf("the time before has %d calls and %+v", calls, c)
		}
	})
}

func TestAnUncleanStopLeavesAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running, killed := t.TempDir(), t.TempDir()
		log := serve(running, new(atomic.Bool))
		record(t, log, 5)
		death := time.Now()
		synctest.Wait()
		must(0, os.CopyFS(killed, os.DirFS(running)))
		must(0, log.Close())
		time.Sleep(time.Hour)
		if _, c := report(t, running, calllog.Selection{}); c.Partial {
			t.Errorf("a clean stop left %+v", c)
		}
		restart := time.Now()
		check := func(when string) {
			calls, c := report(t, killed, calllog.Selection{})
			if calls != 5 || !c.Partial || len(c.Gaps) != 1 || c.Gaps[0].From.After(death.Add(-30*time.Second)) || death.Sub(c.Gaps[0].From) > 50*time.Second || !c.Gaps[0].To.Equal(restart) {
				t.Errorf("%s: %d calls and %+v, want a gap from %v to %v", when, calls, c, death, restart)
			}
		}
		check("before a restart")
		log = serve(killed, new(atomic.Bool))
		check("at once after it")
		record(t, log, 0)
		must(0, log.Close())
		check("later")
		if _, c := report(t, killed, calllog.Selection{From: restart.Add(time.Second)}); c.Partial {
			t.Errorf("the time since has %+v", c)
		}
	})
}
