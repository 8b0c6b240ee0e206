package soak

import (
	"context"
	"flag"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/stopscope/stopscope/internal/sim"
)

var (
	calls = flag.Int("calls", 4000, "how many calls the soak makes")
	seed  = flag.Uint64("seed", 1, "the seed of the soak's calls")
)

const (
	callers     = 16
	racesAtOnce = 3
	// largestRound bounds the connections that dropped bodies hold open.
	largestRound = 5000
	// heapSlack allows for series that are first seen in the second half.
	heapSlack = 4 << 20
)

func TestSoak(t *testing.T) {
	defer goleak.VerifyNone(t)
	log, closeLog := openLog(t)
	defer closeLog()
	server := newServer()
	defer server.Close()
	defer server.CloseClientConnections() // After a failure, Close would wait for the stalled calls.
	bases := []*http.Transport{newBase((*http.Protocols).SetHTTP1), newBase((*http.Protocols).SetUnencryptedHTTP2)}
	shared, spare := newBooks(bases), make(chan *books, racesAtOnce)
	for range racesAtOnce {
		spare <- newBooks(bases)
	}
	var uncollected atomic.Int64
	all := make([]*caller, callers)
	for i := range all {
		all[i] = &caller{server: server, shared: shared, spare: spare, uncollected: &uncollected, owed: sim.Ledger{}, tally: map[string]int{}}
	}

	var halfway uint64
	for done, size := 0, min(largestRound, *calls/4+1); done < *calls; done += size {
		if err := playRound(t.Context(), all, done, min(done+size, *calls)); err != nil {
			t.Fatalf("seed %d, in the round from call %d: %v", *seed, done, err)
		}
		if done <= *calls/2-size {
			halfway = liveHeap()
		}
	}
	end := liveHeap()
	t.Logf("live heap: %d kB halfway, %d kB at the end", halfway/1000, end/1000)
	if end > halfway+heapSlack {
		t.Error("the heap grew")
	}

	// A connection may keep the context of the request that opened it.
	server.CloseClientConnections()
	for deadline := time.Now().Add(patience); uncollected.Load() > 0; time.Sleep(10 * time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatalf("%d calls are still in memory", uncollected.Load())
		}
	}

	close(spare)
	wantNothingMore(t, shared)
	for b := range spare {
		wantNothingMore(t, b)
		shared.settled.Merge(b.settled)
	}
	wantLogged(t, log, shared.settled)
	tally := map[string]int{}
	for _, c := range all {
		for manner, n := range c.tally {
			tally[manner] += n
		}
	}
	for _, manner := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%8d %s", tally[manner], manner)
	}
}

func wantNothingMore(t *testing.T, b *books) {
	if _, err := b.settle(runtime.GC, sim.Ledger{}); err != nil {
		t.Errorf("a call was counted again later: %v", err)
	}
}

// newBase leaves compression to the script, and speaks one protocol.
func newBase(enable func(*http.Protocols, bool)) *http.Transport {
	base := &http.Transport{Protocols: &http.Protocols{}, MaxIdleConnsPerHost: callers, DisableCompression: true}
	enable(base.Protocols, true)
	return base
}

// playRound makes the calls with the numbers from first up to end, and settles the shared books.
func playRound(ctx context.Context, all []*caller, first, end int) error {
	// Dropped bodies must be counted before this frees their connections.
	ctx, release := context.WithCancel(ctx)
	defer release()
	var next atomic.Int64
	next.Store(int64(first))
	var calling errgroup.Group
	for _, c := range all {
		calling.Go(func() error {
			for number := int(next.Add(1)) - 1; number < end; number = int(next.Add(1)) - 1 {
				if err := c.call(ctx, *seed, number); err != nil {
					next.Store(int64(end))
					return err
				}
			}
			return nil
		})
	}
	if err := calling.Wait(); err != nil {
		return err
	}
	owed := sim.Ledger{}
	for _, c := range all {
		owed.Merge(c.owed)
		clear(c.owed)
	}
	_, err := all[0].shared.settle(runtime.GC, owed)
	return err
}

func liveHeap() uint64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
