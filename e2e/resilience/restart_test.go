//go:build e2e && linux

package resilience

import (
	"context"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

func TestTwentyKillsWhileWriting(t *testing.T) {
	t.Parallel()
	const series = 200
	e := start(t, options{env: []string{"OTEL_METRIC_EXPORT_INTERVAL=20"}})
	random := rand.New(rand.NewPCG(1, 2))
	at, stored := time.Now().Add(-30*time.Minute), 0.0
	next := func() batch {
		at = at.Add(10 * time.Millisecond)
		return batch{name: "m", series: series, at: at}
	}
	for kill := 1; kill <= 20; kill++ {
		e.call("", message)
		e.store(next())
		acknowledged := make(chan float64)
		go func() {
			for n := 1.0; ; n++ {
				if rejected, err := e.send(next()); err != nil || rejected > 0 {
					acknowledged <- n
					return
				}
			}
		}()
		// Some rounds outlast the two seconds after which full chunks are written to files.
		time.Sleep(time.Duration(random.Float64() * random.Float64() * float64(time.Second)))
		if kill%5 == 0 {
			time.Sleep(1800 * time.Millisecond)
		}
		e.Kill()
		least := stored + series*<-acknowledged

		e.Start()
		var err error
		stored, err = e.sum("count_over_time(m[1h])")
		// The request that was cut off may have been written.
		if err != nil || stored < least || stored > least+series {
			t.Fatalf("after kill %d the history has %v samples (%v); %v were acknowledged", kill, stored, err, least)
		}
		e.awaitFault("")
	}
	t.Logf("%.0f samples were kept", stored)
}

func TestAKillLosesNothingThatWasShown(t *testing.T) {
	t.Parallel()
	e := start(t, options{})
	e.call("", message)
	e.await(completed, 1)
	e.Kill()
	e.Start()
	e.call("", message)
	e.Stop() // A clean exit loses nothing at all.
	e.Start()
	e.await(completed, 2)
}

func TestASecondProcessIsTurnedAway(t *testing.T) {
	t.Parallel()
	e := start(t, options{env: quickly})
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	second := exec.CommandContext(ctx, binary, "serve", "--upstream="+e.api.url, "--storage.path="+e.dataDir,
		"--proxy.listen-address="+rig.FreeAddress(t), "--web.listen-address="+rig.FreeAddress(t))
	second.Env = rig.Environ()
	out, err := second.CombinedOutput()
	if text := strings.TrimSpace(string(out)); err == nil || strings.Contains(text, "\n") || !strings.Contains(text, e.dataDir+" is in use by another process") {
		t.Errorf("the second process ended with %v and said:\n%s", err, out)
	}
	e.call("", message)
	e.await(completed, 1)
}

// BenchmarkIdleMemory reports the resident memory of an exporter at default settings, a minute after its only call.
func BenchmarkIdleMemory(b *testing.B) {
	var resident float64
	for b.Loop() {
		e := start(b, options{})
		e.call("", message)
		time.Sleep(time.Minute)
		resident = max(resident, e.megabytes("VmRSS"))
		e.await(completed, 1)
		e.Stop()
	}
	b.ReportMetric(resident, "resident-MB")
	b.ReportMetric(0, "ns/op")
}
