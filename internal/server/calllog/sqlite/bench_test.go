package sqlite

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
)

var (
	largeCalls = flag.Int("calls", 200_000, "how many calls BenchmarkWritingLabelled writes, and BenchmarkLargeLog spreads over 35 days")
	largePath  = flag.String("file", "", "where BenchmarkLargeLog keeps its log for the next run")
)

// BenchmarkWriting offers calls at a steady 5,000 a second, and then as fast as they are taken.
func BenchmarkWriting(b *testing.B) {
	for _, pace := range []string{"5000", "most"} {
		b.Run(pace, func(b *testing.B) {
			var dropped atomic.Int64
			log := calllog.New(calllog.Config{Store: Open(Config{Path: filepath.Join(b.TempDir(), FileName)}), OnDrop: func(n int64) { dropped.Add(n) }})
			sink, fleet, start := log.Blocking(), logtest.NewFleet(1), time.Now()
			for i := range b.N {
				if pace == "5000" {
					sink = log
					time.Sleep(time.Until(start.Add(time.Duration(i/50) * 10 * time.Millisecond)))
				}
				sink.Record(b.Context(), fleet.Call(time.Now()))
			}
			check(b, log.Close())
			b.ReportMetric(float64(b.N)/time.Since(start).Seconds(), "calls/s")
			b.ReportMetric(float64(dropped.Load()), "dropped")
		})
	}
}

// BenchmarkWritingLabelled gives nearly every call a row of its own in the totals.
func BenchmarkWritingLabelled(b *testing.B) {
	log := calllog.New(calllog.Config{Store: Open(Config{Path: filepath.Join(b.TempDir(), FileName)})})
	sink, fleet, random, start := log.Blocking(), logtest.NewFleet(1), rand.New(rand.NewPCG(1, 2)), time.Now()
	draw := func(values int) string { return strconv.Itoa(random.IntN(values)) }
	for range *largeCalls {
		r := fleet.Call(time.Now())
		r.Job, r.Labels = "job-"+draw(40), []call.Label{{Name: "customer", Value: draw(500)}, {Name: "feature", Value: draw(10)}, {Name: "team", Value: draw(10)}}
		sink.Record(b.Context(), r)
	}
	check(b, log.Close())
	b.ReportMetric(float64(*largeCalls)/time.Since(start).Seconds(), "calls/s")
}

func BenchmarkLargeLog(b *testing.B) {
	end := november.Add(35 * oneDay)
	s := open(b, Config{Path: cmp.Or(*largePath, filepath.Join(b.TempDir(), FileName)), Now: func() time.Time { return end }})
	const batch = 20_000
	var stored int
	check(b, s.file.readers.QueryRow("SELECT coalesce(max(rowid), 0) FROM calls").Scan(&stored))
	for i, step := stored/batch, 35*oneDay/time.Duration(*largeCalls/batch); i < *largeCalls/batch; i++ {
		from := november.Add(time.Duration(i) * step)
		write(b, s, logtest.NewFleet(uint64(i)).Calls(batch, from, from.Add(step))...)
	}
	b.Logf("%d calls and their totals take %d MB", *largeCalls, fileSize(b, s)>>20)
	oldest, err := s.List(b.Context(), calllog.Selection{To: november.Add(oneDay), Filters: map[string][]string{"outcome": {call.Completed}}}, 1, "")
	check(b, err)

	list := func(field, value string) func() (int, error) {
		return func() (int, error) {
			page, err := s.List(b.Context(), calllog.Selection{Filters: map[string][]string{field: {value}}}, 100, "")
			return len(page.Calls), err
		}
	}
	totals := func(from time.Time, span time.Duration, by ...string) func() (int, error) {
		return func() (int, error) {
			table, err := s.Totals(b.Context(), calllog.Selection{From: from, To: from.Add(span)}, by)
			return len(table.Rows), err
		}
	}
	midday := november.Add(12*time.Hour + 30*time.Minute)
	for _, q := range []struct {
		name string
		ask  func() (int, error)
	}{
		{"request id", list("request_id", oldest.Calls[0].RequestID)},
		{"spend limits", list("error_class", call.SpendLimit)},
		{"a rare user", list("user", "user-1950")},
		{"month by team", totals(november, 30*oneDay, "label.team")},
		{"30 days from midday by team", totals(midday, 30*oneDay, "label.team")},
		{"month by customer", totals(november, 30*oneDay, "label.customer")},
		{"week by hour", totals(midday, 7*oneDay, calllog.Hour, "label.team")},
		{"month by user", totals(november, 30*oneDay, "user")},
		{"findings over a week", totals(midday.Truncate(time.Hour), 7*oneDay, turnFields...)},
		{"a session", list("session", oldest.Calls[0].Session)},
		{"scan for pricing", func() (n int, err error) {
			fields := append(call.TokenFields[:], "attempts", "served_model", "cost_usd", "unpriced_tokens", "job", "provider", "terms", "priced_as")
			_, err = s.Scan(b.Context(), calllog.Selection{}, fields, func(*call.Record) error { n++; return nil })
			return n, err
		}},
		{"day by client", totals(midday, oneDay, "client")},
		{"day by version", totals(midday, oneDay, "version")},
	} {
		b.Run(q.name, func(b *testing.B) {
			for b.Loop() {
				if n, err := q.ask(); n == 0 || err != nil {
					b.Fatal(n, err)
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
		})
	}
}
