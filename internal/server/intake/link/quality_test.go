package link

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/analysis/findings"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

// interleaved plays 2,000 conversations that all begin within two minutes.
func interleaved(t *testing.T, breaks float64) (calls []played) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{source: newSource(t), random: rand.New(rand.NewPCG(1, 2)), breaks: breaks}
		for range 2000 {
			f.after(f.upTo(2*time.Minute), f.begin)
		}
		calls = f.play()
		l := New(Config{Next: func(*call.Record) {}})
		f.viaProxies(calls, l)
		_ = l.Close()
	})
	return calls
}

func TestQualityOfLinks(t *testing.T) {
	var links, right, accused float64
	calls := interleaved(t, 0)
	for _, p := range calls {
		if p.parent != "" || p.Parent != "" {
			links++
		}
		if p.parent != "" && p.Parent == p.parent {
			right++
		}
		if p.CacheMiss != "" || p.Mistake != "" {
			accused++
		}
	}
	t.Logf("%d calls: %.0f of %.0f links are right (%.2f%%), and %.0f calls are wrongly accused", len(calls), right, links, 100*right/links, accused)
	if right < 0.99*links || accused > 0 {
		t.Fail()
	}
}

func TestQualityOfCacheMisses(t *testing.T) {
	var planted, named, stray, ledger, wasted float64
	for _, p := range interleaved(t, 0.5) {
		ledger, wasted = ledger+p.wasted, wasted+p.WastedUSD
		switch {
		case p.miss == "" && p.CacheMiss != "":
			stray++
		case p.miss != "" && p.CacheMiss == p.miss:
			planted, named = planted+1, named+1
		case p.miss != "" && p.wasted > 0:
			planted++
		}
	}
	t.Logf("%.0f of %.0f breaks have the right reason (%.1f%%), and %.0f other calls have one; $%.2f wasted, against $%.2f in the ledger",
		named, planted, 100*named/planted, stray, wasted, ledger)
	if named < 0.95*planted || stray > 0 || math.Abs(wasted-ledger) > 0.05*ledger {
		t.Fail()
	}
}

// The conversations come by day, and each day has a release with a new system prompt.
func TestQualityOfAHealthyMonth(t *testing.T) {
	const days, perDay = 30, 50
	f := &fleet{source: newSource(t), random: rand.New(rand.NewPCG(3, 4))}
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
	defer func() { _ = store.Close() }()
	var batch call.Batch
	l := New(Config{Next: func(r *call.Record) { batch.Calls = append(batch.Calls, r) }})
	start := time.Now().AddDate(0, 0, -days-1)
	for day := range days {
		f.clock.Store(start.AddDate(0, 0, day).UnixNano())
		for range perDay {
			f.after(f.upTo(10*time.Hour), f.begin)
		}
		f.after(f.upTo(10*time.Hour), func() { f.release++ })
		for _, p := range f.play() {
			l.Add(p.Record)
		}
	}
	_ = l.Close()
	if err := store.Write(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
	for _, span := range []int{days + 1, 7, 2} {
		report, err := findings.Find(t.Context(), store, calllog.Selection{From: time.Now().AddDate(0, 0, -span)}, pricing.Default(), time.Now())
		if err != nil || len(report.Findings) > 0 || report.CostUSD == 0 {
			t.Fatalf("over %d days: %+v, %v", span, report, err)
		}
		t.Logf("%d calls; the last %d days cost $%.0f, with no finding", len(batch.Calls), span, report.CostUSD)
	}
}
