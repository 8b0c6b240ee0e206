//go:build e2e && linux

package resilience

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

type logged struct {
	Total    struct{ Calls int64 }
	Coverage struct {
		Dropped, Waiting int64
		Partial          bool
	}
}

func (e *exporter) logged(query string) logged {
	e.t.Helper()
	answer, err := getJSON[logged](e.webURL + "/api/v1/calls/totals?" + query)
	rig.Check(e.t, err)
	return answer
}

func (e *exporter) awaitLogged(want int64) {
	e.t.Helper()
	rig.Eventually(e.t, rig.Patience, func() error {
		if got := e.logged(""); got.Total.Calls+got.Coverage.Dropped != want {
			return fmt.Errorf("the log has %+v, want %d calls", got, want)
		}
		return nil
	})
}

// load makes small calls from 16 callers while more says so, and counts those that are answered.
func (e *exporter) load(answered *atomic.Int64, more func() bool) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	defer client.CloseIdleConnections()
	body := `{"model":"claude-fable-5-2","system":"Be brief.","messages":[{"role":"user","content":"` + strings.Repeat("words ", 330) + `"}]}`
	var calling sync.WaitGroup
	for caller := range 16 {
		calling.Go(func() {
			for more() {
				req, _ := http.NewRequest(http.MethodPost, e.proxyURL+"/v1/messages", strings.NewReader(body))
				req.Header = http.Header{"X-Api-Key": {"key"}, "Stopscope-User": {fmt.Sprint("user-", caller)}, "Stopscope-Label-Team": {"search"}}
				resp, err := client.Do(req)
				if err != nil {
					return
				}
				_, _ = io.Copy(io.Discard, resp.Body)
				resp.Body.Close()
				answered.Add(1)
			}
		})
	}
	calling.Wait()
}

func TestAKillLosesAtMostASecondOfCalls(t *testing.T) {
	e := start(t, options{})
	var kept int64
	for range 3 {
		var answered atomic.Int64
		var loading sync.WaitGroup
		loading.Go(func() { e.load(&answered, func() bool { time.Sleep(10 * time.Millisecond); return true }) })
		rig.Eventually(t, rig.Patience, func() error {
			if answered.Load() < 300 {
				return errors.New("the load has not begun")
			}
			return nil
		})
		due := answered.Load()
		time.Sleep(time.Second) // The bound under test.
		e.Kill()
		loading.Wait()
		e.Start()
		daily, single := e.logged("by=job").Total.Calls, e.logged("by=outcome").Total.Calls
		if daily < kept+due || daily != single {
			t.Fatalf("%d calls ended a second before the kill; the log has %d more, and its daily totals %d", due, single-kept, daily-kept)
		}
		if !e.logged("").Coverage.Partial {
			t.Fatal("the kill left no mark")
		}
		kept = daily
	}
}

func TestCallsGoOnWhileTheLogIsLocked(t *testing.T) {
	e := start(t, options{})
	other, err := sql.Open("sqlite", "file:"+filepath.Join(e.dataDir, "calls.db")+"?_txlock=exclusive&_pragma=busy_timeout(10000)")
	rig.Check(t, err)
	defer other.Close()
	lock, err := other.Begin()
	rig.Check(t, err)

	var answered atomic.Int64
	e.load(&answered, func() bool { return answered.Load() < 34_000 })
	e.call("spend limit", spendLimit)
	e.awaitFault("database is locked")
	e.awaitFault("were dropped")
	if got := e.logged("").Coverage; got.Dropped == 0 || got.Waiting == 0 {
		t.Errorf("the coverage is %+v", got)
	}
	rig.Check(t, lock.Rollback())
	e.awaitLogged(answered.Load() + 1)
	if e.logged("error_class=spend_limit").Total.Calls != 1 {
		t.Error("the spend limit was dropped, though healthy calls were kept")
	}
	e.await("stopscope_records_dropped_total", float64(e.logged("").Coverage.Dropped))
	t.Logf("peak resident memory: %.0f MB", e.megabytes("VmHWM"))
}

func TestCallsGoOnWhileTheLogsDiskIsFull(t *testing.T) {
	e := start(t, options{diskSize: "96m"})
	filler := e.proc("root", e.dataDir, "filler")
	if err := os.WriteFile(filler, make([]byte, 96<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	var answered atomic.Int64
	e.load(&answered, func() bool { return answered.Load() < 500 })
	e.awaitFault("cannot be written to the call log")
	rig.Check(t, os.Remove(filler))
	e.awaitLogged(answered.Load())
}

// BenchmarkProxyWithTheLog takes an exporter with the log and one without in turn. Each turn lasts until its calls are written.
func BenchmarkProxyWithTheLog(b *testing.B) {
	const callsPerTurn = 60_000 // The wait for the last write, in which nothing runs, is then a small part of a turn.
	on, off := start(b, options{}), start(b, options{flags: []string{"--calls.disabled"}})
	var answered [2]atomic.Int64
	var spent [2]time.Duration
	for b.Loop() {
		for range 5 {
			for i, e := range []*exporter{on, off} {
				begun, enough := time.Now(), answered[i].Load()+callsPerTurn
				e.load(&answered[i], func() bool { return answered[i].Load() < enough })
				if e == on {
					on.awaitLogged(answered[0].Load())
				}
				spent[i] += time.Since(begun)
			}
		}
	}
	rate := func(i int) float64 { return float64(answered[i].Load()) / spent[i].Seconds() }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate(0), "on-calls/s")
	b.ReportMetric(100*rate(0)/rate(1), "%-of-off")
	b.ReportMetric(float64(on.logged("").Coverage.Dropped), "dropped")
	b.ReportMetric(on.cpuSeconds()*1e6/float64(answered[0].Load()), "on-cpu-µs")
	b.ReportMetric(off.cpuSeconds()*1e6/float64(answered[1].Load()), "off-cpu-µs")
}

func (e *exporter) cpuSeconds() float64 {
	stat, err := os.ReadFile(e.proc("stat"))
	rig.Check(e.t, err)
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	rig.Check(e.t, err)
	return (user + system) / 100
}
