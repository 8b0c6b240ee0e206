package findings

import (
	"flag"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

var thinning = flag.Int("thinning", 1, "keep one call in so many of the hours that BenchmarkAWeek reads only as totals")

// BenchmarkAWeek reads 10 million calls of 40 services that are deployed daily. The range
// begins just after an hour does, and ends just before one, so that the most calls are read singly.
func BenchmarkAWeek(b *testing.B) {
	const hours, perHour = 7 * 24, 10_000_000 / (7 * 24)
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(b.TempDir(), sqlite.FileName)})
	defer func() { _ = store.Close() }()
	start, random := time.Now().Truncate(24*time.Hour).Add(-12*time.Hour-hours*time.Hour), rand.New(rand.NewPCG(1, 2))
	for hour := range hours {
		from, n := start.Add(time.Duration(hour)*time.Hour), perHour
		if hour > 0 && hour < hours-1 {
			n /= *thinning
		}
		calls := logtest.NewFleet(uint64(hour)).Calls(n, from, from.Add(time.Hour))
		for _, r := range calls {
			if r.Conversation = r.Session; random.IntN(4) > 0 {
				r.Link, r.After = call.LinkContinues, []string{"tool_use", "end_turn"}[random.IntN(2)]
			}
			if r.Link != "" && random.IntN(10) == 0 {
				r.CacheMiss, r.WastedUSD = call.DiagnosedMisses[random.IntN(4)], 0.01
			}
		}
		if err := store.Write(b.Context(), call.Batch{Calls: calls}); err != nil {
			b.Fatal(err)
		}
	}
	week := calllog.Selection{From: start.Add(time.Second), To: start.Add(hours*time.Hour - time.Second)}
	for b.Loop() {
		if report, err := Find(b.Context(), store, week, pricing.Default(), time.Now()); err != nil || len(report.Findings) < 40 || report.Coverage.Folded {
			b.Fatal(report, err)
		}
	}
}
