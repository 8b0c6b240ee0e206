package budget

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/server/host/folder"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// march is a Monday.
var march = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)

// A bench is a real log on synctest's clock, which can be made to fail.
type bench struct {
	*testing.T
	*Tracker
	store     *sqlite.Store
	folder    *folder.Folder
	fault     error
	delay     time.Duration
	questions int
	ids       int
}

func onBench(t *testing.T, began time.Time, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(began))
		b := &bench{T: t, folder: folder.New(t.TempDir())}
		check(t, b.folder.Claim())
		b.newLog()
		b.restart()
		defer func() { check(t, errors.Join(b.store.Close(), b.folder.Release())) }()
		test(b)
	})
}

func (b *bench) newLog() {
	if b.store != nil {
		check(b, b.store.Close())
	}
	b.store = sqlite.Open(sqlite.Config{Path: filepath.Join(b.TempDir(), sqlite.FileName)})
}

func (b *bench) restart() {
	if b.Tracker != nil {
		b.save()
	}
	b.Tracker = New(Config{Log: b, Folder: b.folder})
}

// jump moves the clock without the log's upkeep at each step.
func (b *bench) jump(to time.Time) {
	check(b, b.store.Close())
	time.Sleep(time.Until(to))
	b.store = sqlite.Open(b.store.Config)
}

func (*bench) List(context.Context, calllog.Selection, int, string) (calllog.Page, error) {
	return calllog.Page{}, errors.ErrUnsupported
}

func (b *bench) Totals(ctx context.Context, s calllog.Selection, by []string) (calllog.Table, error) {
	b.questions++
	if time.Sleep(b.delay); b.fault != nil {
		return calllog.Table{}, b.fault
	}
	return b.store.Totals(ctx, s, by)
}

func (b *bench) spend(at time.Time, usd float64) *call.Record {
	b.ids++
	return &call.Record{ID: fmt.Sprint(b.ids), Time: at, Outcome: call.Completed, Attempts: []call.Attempt{{CostUSD: usd}}}
}

func (b *bench) write(calls ...*call.Record) {
	check(b, b.store.Write(b.Context(), call.Batch{Calls: calls}))
}

// want describes the first budget after a reading of every day.
func (b *bench) want(want string) {
	b.Helper()
	time.Sleep(pastInterval)
	b.refresh(b.Context())
	s, figure := b.Statuses()[0], func(usd *float64) string {
		if usd == nil {
			return "unknown"
		}
		return fmt.Sprintf("%.0f", *usd)
	}
	got := fmt.Sprintf("spent %s, forecast %s", figure(s.SpentUSD), figure(s.ForecastUSD))
	if s.RunsOut != nil {
		got += s.RunsOut.Format(", out Jan 2 15h")
	}
	if s.Partial {
		got += ", " + []string{"unreadable", "uncovered", "dropped", "folded", "unpriced"}[bits.TrailingZeros8(uint8(s.gaps))]
	}
	if got != want || s.Partial != (len(s.Caveats) > 0) {
		b.Errorf("got %s %q, want %s", got, s.Caveats, want)
	}
}

func monthly(usd float64) []config.Budget {
	return []config.Budget{{Name: "all", USD: usd, Period: config.Monthly}}
}

func TestSpendingIsExactByAnyField(t *testing.T) {
	now := march.Add(3*oneDay + 14*time.Hour)
	onBench(t, now, func(b *bench) {
		users := call.UserPolicy{Mode: call.HashUser, Secret: "s"}
		log := calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(b.TempDir(), sqlite.FileName)}), User: users})
		defer func() { check(b, log.Close()) }()
		check(b, log.Write(b.Context(), call.Batch{Calls: logtest.NewFleet(1).Calls(1500, march.Add(-oneDay), now)}))
		calls := logtest.NewFleet(1).Calls(1500, march.Add(-oneDay), now)
		last := calls[len(calls)-1]
		matches := []map[string][]string{
			{}, {"job": {"service-1", "service-2"}}, {"job": {"service-2"}}, {"label.team": {""}}, {"label.team": {"team-3"}, "model": {"claude-opus-5"}},
			{"user": {last.User}}, {"version": {last.Version}}, {"refused": {"true"}}, {"retry": {"true"}, "provider": {"anthropic"}}, {"job": {"none"}},
		}
		for customer := range 300 {
			matches = append(matches, map[string][]string{"label.customer": {fmt.Sprint("customer-", customer)}})
		}
		var budgets []config.Budget
		for _, match := range matches {
			budgets = append(budgets, config.Budget{Match: match, USD: 1, Period: config.Daily}, config.Budget{Match: match, USD: 1, Period: config.Monthly})
		}
		tracker := New(Config{Log: log, User: users})
		tracker.Set(budgets)
		tracker.refresh(b.Context())
		if len(tracker.questions) > 20 {
			b.Errorf("%d questions for %d budgets", len(tracker.questions), len(budgets))
		}
		for _, s := range tracker.Statuses() {
			var want float64
			for _, r := range calls {
				counts := !r.Time.Before(s.From)
				for name, values := range s.Match {
					field, _ := call.FieldNamed(name)
					counts = counts && slices.Contains(values, field.Format(r))
				}
				if counts {
					want += r.Usage().CostUSD
				}
			}
			if s.SpentUSD == nil || math.Abs(*s.SpentUSD-want) > 1e-9 {
				b.Errorf("%+v: want $%v", s, want)
			}
		}
	})
}

func TestAForecastKnowsWeekendsAndGivesTheDate(t *testing.T) {
	onBench(t, march.Add(7*oneDay), func(b *bench) {
		for day := range 7 {
			b.write(b.spend(march.AddDate(0, 0, day), []float64{100, 100, 100, 100, 100, 10, 10}[day]))
		}
		b.Set(monthly(1090)) // March has 23 weekdays and 8 other days.
		b.want("spent 520, forecast 2380, out Mar 15 12h")
		b.Set(monthly(2400))
		b.want("spent 520, forecast 2380")
		b.Set(monthly(500))
		b.want("spent 520, forecast 2380")

		b.write(b.spend(march.AddDate(0, 0, 2), 5000))
		b.want("spent 5520, forecast 7468") // It came late, and is not expected again.
	})
}

func TestANewLogGivesALowerBoundAndNeverZero(t *testing.T) {
	noon := march.Add(9*oneDay + 12*time.Hour)
	onBench(t, noon, func(b *bench) {
		b.Set(monthly(1000))
		b.want("spent unknown, forecast unknown, uncovered")
		b.write(b.spend(time.Now(), 10))
		b.want("spent 10, forecast unknown, uncovered")
		b.jump(noon.Add(23 * time.Hour))
		b.want("spent 10, forecast unknown, uncovered")
		b.jump(noon.Add(oneDay))
		b.want("spent 10, forecast 215, uncovered")
		b.jump(march.AddDate(0, 1, 0))
		b.want("spent 0, forecast 0")
	})
}

func TestFiguresOutlastALogThatFailsOrIsLost(t *testing.T) {
	onBench(t, march.Add(oneDay), func(b *bench) {
		b.write(b.spend(march, 100), b.spend(time.Now(), 7))
		b.Set(monthly(200))
		const figures = "spent 107, forecast 3107, out Mar 2 22h"
		b.want(figures)

		b.fault = errors.New("no disk")
		b.jump(march.Add(5 * oneDay))
		b.want(figures + ", unreadable")
		b.restart()
		b.Set(monthly(200))
		b.want(figures + ", unreadable")

		b.fault = nil
		b.newLog()
		b.write(b.spend(time.Now(), 1))
		b.want("spent 108, forecast 2708, out Mar 6 22h, uncovered")

		b.fault = errors.New("no disk")
		b.jump(march.AddDate(0, 1, 0))
		b.want("spent unknown, forecast unknown, unreadable")

		check(b, os.WriteFile(b.folder.Join(fileName), []byte(`{"a":`), 0o600))
		b.Tracker, b.fault = New(Config{Log: b, Folder: b.folder}), nil
		b.Set(monthly(200))
		b.want("spent 0, forecast 0")
	})
}

func TestADayStartsAfreshAndSaysWhatItLacks(t *testing.T) {
	onBench(t, march.Add(23*time.Hour), func(b *bench) {
		b.write(b.spend(march, 1), b.spend(march.Add(9*time.Hour), 60))
		b.Set([]config.Budget{{USD: 31, Period: config.Daily}})
		b.want("spent 61, forecast unknown")
		b.jump(march.Add(oneDay))
		b.want("spent 0, forecast 61, out Mar 2 09h")

		free := b.spend(time.Now(), 0)
		free.Attempts[0].UnpricedTokens = 5
		b.write(free)
		b.want("spent 0, forecast 61, out Mar 2 09h, unpriced")
		check(b, b.store.Write(b.Context(), call.Batch{Drops: []call.Drop{{ID: "d", First: time.Now(), Last: time.Now(), Calls: 1}}}))
		b.want("spent 0, forecast 61, out Mar 2 09h, dropped")
	})
}

func TestANewSpenderIsForecastAtItsOwnPace(t *testing.T) {
	for name, c := range map[string]struct {
		period         string
		began, stopped time.Duration
		want           string
	}{
		"a day":                {config.Daily, -3 * time.Hour, 0, "spent 60, forecast 480, out Mar 10 05h"},
		"a day, since evening": {config.Daily, -7 * time.Hour, 0, "spent 60, forecast 480, out Mar 10 05h"},
		"a day, for two days":  {config.Daily, -50 * time.Hour, 0, "spent 60, forecast 480, out Mar 10 05h"},
		"a burst that is over": {config.Daily, -3 * time.Hour, -2 * time.Hour, "spent 20, forecast 20"},
		"its first minutes":    {config.Daily, -30 * time.Minute, 0, "spent 10, forecast unknown"},
		"a month, for hours":   {config.Monthly, -3 * time.Hour, 0, "spent 60, forecast unknown"},
		"a month, for days":    {config.Monthly, -50 * time.Hour, 0, "spent 1000, forecast 11500"},
	} {
		t.Run(name, func(t *testing.T) {
			now := march.Add(9*oneDay + 3*time.Hour)
			onBench(t, now.Add(-pastInterval), func(b *bench) {
				var calls []*call.Record
				for day := range 20 { // Others' calls, which cost this budget nothing.
					calls = append(calls, b.spend(now.AddDate(0, 0, -1-day), 0))
				}
				for at := now.Add(c.began); at.Before(now.Add(c.stopped)); at = at.Add(3 * time.Minute) {
					calls = append(calls, b.spend(at, 1))
				}
				b.write(calls...)
				b.Set([]config.Budget{{USD: 110, Period: c.period}})
				b.want(c.want)
			})
		})
	}
}

func TestASubscriptionsCallsCountOnlyWhereABudgetAsksForThem(t *testing.T) {
	onBench(t, march.Add(time.Hour), func(b *bench) {
		plan := b.spend(march, 5)
		plan.Subscription = true
		b.write(b.spend(march, 2), plan)
		for want, billing := range map[int][]string{2: nil, 5: {"subscription"}, 7: {"api", "subscription"}} {
			for _, period := range []string{config.Daily, config.Monthly} {
				budget := config.Budget{USD: 100, Period: period}
				if billing != nil {
					budget.Match = map[string][]string{"billing": billing}
				}
				b.Set([]config.Budget{budget})
				b.want(fmt.Sprintf("spent %d, forecast unknown", want))
			}
		}
	})
}

func TestABudgetCarriesWhatItMatches(t *testing.T) {
	s := Status{Name: "b", Match: map[string][]string{
		"label.team": {"search"}, "job": {"web", "api"}, "user": {"ann"}, "label.severity": {"none"}, "label.budget": {"x"}, "label.tier": {""},
	}}
	const want = `{"budget":"b","match_job":"api,web","match_label_budget":"x","match_label_severity":"none","team":"search"}`
	set := s.labels()
	if got, err := json.Marshal(set.MarshalLog()); string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestASlowLogIsAskedRarely(t *testing.T) {
	onBench(t, march.Add(time.Hour), func(b *bench) {
		b.delay = 500 * time.Millisecond
		b.Set(monthly(1))
		b.refresh(b.Context())
		b.questions = 0
		ctx, stop := context.WithTimeout(b.Context(), time.Hour)
		defer stop()
		b.Tracker.Run(ctx)
		if busy := (time.Duration(b.questions) * b.delay).Hours(); busy < 0.01 || busy > 0.021 {
			b.Errorf("the log was busy for %.1f%% of the time", 100*busy)
		}
	})
}

var largeCalls = flag.Int("calls", 200_000, "how many calls BenchmarkLargeLog spreads over 35 days")

// BenchmarkLargeLog times the first reading, and that of today, which the tracker repeats within 1% of a core.
func BenchmarkLargeLog(b *testing.B) {
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(b.TempDir(), sqlite.FileName)})
	defer func() { check(b, store.Close()) }()
	const batch = 20_000
	yesterday, step := time.Now().UTC().Truncate(oneDay).Add(-oneDay), 35*oneDay/time.Duration(*largeCalls/batch)
	for i := range *largeCalls / batch {
		from := time.Now().Add(-35*oneDay + time.Duration(i)*step)
		check(b, store.Write(b.Context(), call.Batch{Calls: logtest.NewFleet(uint64(i)).Calls(batch, from, from.Add(step))}))
	}
	for _, kind := range []struct {
		field, value, period string
		budgets              int
	}{{"label.team", "team-", config.Monthly, 12}, {"job", "service-", config.Daily, 40}, {"label.customer", "customer-", config.Monthly, 300}, {"session", "session-", config.Monthly, 1}} {
		b.Run(fmt.Sprint(kind.budgets, " by ", kind.field), func(b *testing.B) {
			var budgets []config.Budget
			for i := range kind.budgets {
				budgets = append(budgets, config.Budget{Match: map[string][]string{kind.field: {fmt.Sprint(kind.value, i)}}, USD: 1, Period: kind.period})
			}
			tracker, begun := New(Config{Log: store}), time.Now()
			tracker.Set(budgets)
			tracker.refresh(b.Context())
			first := time.Since(begun)
			for b.Loop() {
				for _, q := range tracker.questions {
					check(b, errors.Join(q.fault, q.read(b.Context(), store, yesterday)))
				}
			}
			b.ReportMetric(first.Seconds()*1000, "ms/start")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/day")
		})
	}
}
