package bill

import (
	"flag"
	"path/filepath"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

var benchCalls = flag.Int("calls", 60_000, "how many calls BenchmarkReprice spreads over a month")

func BenchmarkReprice(b *testing.B) {
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(b.TempDir(), sqlite.FileName), Now: func() time.Time { return wholeJune.To }})
	log := calllog.New(calllog.Config{Store: store})
	defer log.Close()
	for at := june; at.Before(wholeJune.To); at = at.Add(day) {
		calls := logtest.NewFleet(uint64(at.Day())).Calls(*benchCalls/30, at, at.Add(day))
		for _, r := range calls {
			r.Terms = call.TermsKnown
			pricing.Default().Price(r)
		}
		if err := store.Write(b.Context(), call.Batch{Calls: calls}); err != nil {
			b.Fatal(err)
		}
	}
	prices := pricesOf(b, ourPrices).Table()
	for b.Loop() {
		must(Reprice(b.Context(), log, wholeJune, []string{"label.team", "key"}, prices))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N**benchCalls), "ns/call")
}
