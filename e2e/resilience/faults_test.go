//go:build e2e && linux

package resilience

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	e := start(t, options{env: quickly, diskSize: "96m"})
	e.whileStreaming(func() {
		e.call("", message)
		e.await(completed, 1)
		filler := e.proc("root", e.dataDir, "filler")
		if err := os.WriteFile(filler, make([]byte, 96<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
		e.awaitFault("the disk is nearly full")
		e.call("", message)
		if _, err := e.send(batch{name: "m", series: 1, at: time.Now()}); err == nil || !strings.Contains(err.Error(), "503") {
			t.Errorf("a sender was not told to try again: %v", err)
		}
		rig.Check(t, os.Remove(filler))
		e.awaitFault("")
	})
	// The call made while the disk was full is counted too, and so is the stream.
	e.await(completed, 3)
}

func TestBrokenStore(t *testing.T) {
	t.Parallel()
	e := start(t, options{env: quickly})
	// Enough samples for full chunks, which the next process reads from a mapped file.
	const series, samples = 10, 500
	first := time.Now().Add(-20 * time.Minute)
	for i := range samples {
		e.store(batch{name: "m", series: series, at: first.Add(time.Duration(i) * time.Second)})
	}
	e.Stop()
	e.Start()
	e.await("count_over_time(m[1h])", series*samples)

	e.whileStreaming(func() {
		// Reading what was cut off raises SIGBUS, as a failing disk does.
		rig.Check(t, os.Truncate(filepath.Join(e.dataDir, "tsdb", "chunks_head", "000001"), 0))
		if _, err := e.sum("count_over_time(m[1h])"); err == nil {
			t.Fatal("the store still answers")
		}
		e.call("", message)
		e.await("count_over_time(m[1h])", series*samples)
		e.await(`stopscope_storage_failures_total{reason="write"}`, 1)

		// Now the folder turns into a file.
		rig.Check(t, os.Rename(e.dataDir, filepath.Join(t.TempDir(), "moved")))
		rig.Check(t, os.WriteFile(e.dataDir, nil, 0o600))
		e.awaitFault("not a directory")
		e.call("", message)
	})

	e.Stop()
	e.Start()
	e.awaitFault("not a directory")
	e.call("", message)
	rig.Check(t, os.Remove(e.dataDir))
	e.awaitFault("")
	e.await(completed, 1)
}

func TestFloodOfSeries(t *testing.T) {
	t.Parallel()
	e := start(t, options{env: quickly})
	// A million series from eight senders at once, the first of them with labels as long as is allowed.
	flood := func(name string) {
		var senders errgroup.Group
		senders.SetLimit(8)
		for i := range 30 {
			b := batch{name: name, idPrefix: fmt.Sprint(i, "-"), series: 50_000, at: time.Now()}
			if i < 10 {
				b.idPrefix, b.series = b.idPrefix+strings.Repeat("x", 1950), 4000
			}
			senders.Go(func() error {
				_, err := e.send(b)
				return err
			})
		}
		rig.Check(t, senders.Wait())
	}
	e.whileStreaming(func() {
		flood("junk")
		e.awaitFault("New series sent by OTLP are being dropped")
		e.store(batch{name: "claude_retries_total", series: 100, at: time.Now()})
		flood("claude_requests_total")
		e.call("spend limit", spendLimit)
		e.await(`ALERTS{alertname="ClaudeSpendLimitReached",job="stopscope"}`, 1)
	})
	e.await(completed, 1)
	e.await(`count({job="sender"}) < bool 60000`, 1)
}

func TestHeaviestQueries(t *testing.T) {
	t.Parallel()
	e := start(t, options{env: quickly})
	now := time.Now()
	e.store(batch{name: "m", series: 360, at: now})
	for i := range 3 {
		e.store(batch{name: "wide", idPrefix: fmt.Sprint(i, strings.Repeat("x", 1950)), series: 3000, at: now})
	}
	ask := func(query string, steps int64) (int, error) {
		const step = 20 * time.Millisecond
		resp, err := http.PostForm(e.webURL+"/api/v1/query_range", url.Values{
			"query": {query}, "step": {step.String()},
			"start": {now.Format(time.RFC3339Nano)}, "end": {now.Add(time.Duration(steps) * step).Format(time.RFC3339Nano)},
		})
		if err != nil {
			return 0, err
		}
		defer resp.Body.Close()
		_, err = io.Copy(io.Discard, resp.Body)
		return resp.StatusCode, err
	}
	// heaviest finds the most steps at which a query is answered.
	heaviest := func(query string) int64 {
		allowed, refused := int64(0), int64(12_000)
		for refused-allowed > 1+allowed/10 {
			steps := (allowed + refused) / 2
			switch code, err := ask(query, steps); code {
			case http.StatusOK:
				rig.Check(t, err)
				allowed = steps
			case http.StatusBadRequest, http.StatusUnprocessableEntity:
				refused = steps
			default:
				t.Fatalf("%s at %d steps: %d, %v", query, steps, code, err)
			}
		}
		if allowed == 0 {
			t.Fatalf("%s is never answered", query)
		}
		t.Logf("%s is answered at %d steps and refused at %d", query, allowed, refused)
		return allowed
	}
	e.whileStreaming(func() {
		var askers errgroup.Group
		limits := map[string]int64{}
		for _, query := range []string{"m", "quantile(0.5, m)", "m + m", "sum by (id) (wide)", "max_over_time(m[50ms:10ms])"} {
			limits[query] = heaviest(query)
		}
		for query, steps := range limits {
			// Those at a tenth of the limit are light enough to run beside the others.
			for _, steps := range []int64{steps, steps, steps / 10, steps / 10} {
				askers.Go(func() error {
					code, err := ask(query, steps)
					if err == nil && code != http.StatusOK && code != http.StatusServiceUnavailable {
						return fmt.Errorf("%s at %d steps: %d", query, steps, code)
					}
					return err
				})
			}
		}
		e.call("", message)
		rig.Check(t, askers.Wait())
		if _, err := e.sum("count_over_time(wide[1d:1s])"); err == nil || !strings.Contains(err.Error(), "would need more than") {
			t.Errorf("a query over the limit gave %v", err)
		}
	})
	e.await(completed, 2)
	e.awaitFault("")
}
