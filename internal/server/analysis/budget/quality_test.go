package budget

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/server/config"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the months")
	months = flag.Int("months", 150, "how many months of each kind to simulate")
)

// A team has its spending for each hour since some midnight.
type team struct {
	start time.Time
	hours []float64
}

// newTeam draws weekends at 10-100% of a weekday, growth of -0.5% to 1.5% a day, noise of 5-30% a day,
// a peak at any hour, and on one day in 30 twice to four times the usual.
func newTeam(r *rand.Rand, start, end time.Time) team {
	between := func(low, high float64) float64 { return low + (high-low)*r.Float64() }
	weekend, growth, noise, peak, swing := between(0.1, 1), between(0.995, 1.015), between(0.05, 0.3), between(0, 24), between(0, 0.9)
	tm := team{start: start}
	for at := start; at.Before(end); at = at.Add(oneDay) {
		usd := math.Pow(growth, daysBetween(start, at)) * math.Exp(noise*r.NormFloat64())
		if isWeekend(at) {
			usd *= weekend
		}
		if r.IntN(30) == 0 {
			usd *= between(2, 4)
		}
		for hour := range 24 {
			tm.hours = append(tm.hours, usd*(1+swing*math.Cos((float64(hour)-peak)*math.Pi/12))*between(0.8, 1.2))
		}
	}
	return tm
}

func (tm team) spent(from, to time.Time) (usd float64) {
	for _, hour := range tm.hours[from.Sub(tm.start)/time.Hour : to.Sub(tm.start)/time.Hour] {
		usd += hour
	}
	return usd
}

// account is what a tracker has at a full hour.
func (tm team) account(p period, now time.Time) *account {
	a := &account{Days: map[int64]*day{}, ReadAt: now}
	_, length := p.slot()
	for start := now.Truncate(oneDay).AddDate(0, 0, -p.daysBack()); !start.After(now); start = start.Add(oneDay) {
		if start.Before(tm.start) {
			continue
		}
		d := &day{USD: make([]float64, oneDay/length), From: start, To: start.Add(min(oneDay, now.Sub(start)))}
		for hour, usd := range tm.hours[start.Sub(tm.start)/time.Hour : d.To.Sub(tm.start)/time.Hour] {
			d.USD[time.Duration(hour)*time.Hour/length] += usd
		}
		a.Days[start.Unix()] = d
	}
	return a
}

// A month is followed every six hours, by the rule's two conditions.
type month struct {
	// lead is how long before the limit was passed the warning came, and forecastLead the forecast's part of it.
	lead, forecastLead time.Duration
	forecastWarned     bool
	// midError is by how much the forecast of the 15th missed.
	midError float64
}

func playMonth(r *rand.Rand, daysOfHistory int, shareOfLimit float64) (m month) {
	start := time.Date(2027, time.Month(1+r.IntN(48)), 1, 0, 0, 0, 0, time.UTC)
	end := start.AddDate(0, 1, 0)
	tm := newTeam(r, start.AddDate(0, 0, -daysOfHistory), end)
	b := config.Budget{USD: tm.spent(start, end) / shareOfLimit, Period: config.Monthly}
	passed := start
	for passed.Before(end) && tm.spent(start, passed) <= b.USD {
		passed = passed.Add(time.Hour)
	}
	for now := start; now.Before(end); now = now.Add(6 * time.Hour) {
		s := tm.account(config.Monthly, now).status(b, now, nil)
		if s.ForecastUSD != nil && *s.ForecastUSD > b.USD {
			m.forecastWarned, m.forecastLead = true, max(m.forecastLead, passed.Sub(now))
		}
		if m.lead = max(m.lead, m.forecastLead); *s.SpentUSD >= 0.8*b.USD {
			m.lead = max(m.lead, passed.Sub(now))
		}
		if now.Day() == 15 {
			m.midError = math.Abs(*s.ForecastUSD/tm.spent(start, end) - 1)
		}
	}
	return m
}

func TestOverrunsAreAnnouncedAndGoodMonthsAreQuiet(t *testing.T) {
	for _, daysOfHistory := range []int{30, 0} {
		r := rand.New(rand.NewPCG(*seed, uint64(daysOfHistory)))
		var announced, byForecast, warned float64
		var errors []float64
		each := 100 / float64(*months)
		for range *months {
			over, inside := playMonth(r, daysOfHistory, 1+r.Float64()), playMonth(r, daysOfHistory, 0.5+0.3*r.Float64())
			if over.lead >= 3*oneDay {
				announced += each
			}
			if over.forecastLead >= 3*oneDay {
				byForecast += each
			}
			if errors = append(errors, over.midError); inside.forecastWarned {
				warned += each
			}
		}
		slices.Sort(errors)
		t.Logf("%d days of history: %.1f%% of overruns announced 3 days ahead (%.1f%% by the forecast alone), %.1f%% of good months warned of, median error on the 15th %.1f%%",
			daysOfHistory, announced, byForecast, warned, 100*errors[len(errors)/2])
		if announced < 90 || byForecast < 90 || warned >= 10 {
			t.Error("want 90% announced, and under 10% warned of")
		}
	}
}

func TestSteadySpendingIsForecastExactlyAtAnyDayAndHour(t *testing.T) {
	tm := team{start: time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), hours: slices.Repeat([]float64{1}, 100*24)}
	for now := tm.start.AddDate(0, 1, 0); now.Before(tm.start.AddDate(0, 3, 0)); now = now.Add(time.Hour) {
		for _, p := range []period{config.Daily, config.Monthly} {
			s := tm.account(p, now).status(config.Budget{USD: 1, Period: string(p)}, now, nil)
			if want := s.To.Sub(s.From).Hours(); math.Abs(*s.ForecastUSD-want) > 1e-6 {
				t.Fatalf("at %v the forecast for the %s is $%v, want $%v", now, p, *s.ForecastUSD, want)
			}
		}
	}
}

func TestADaysForecastKnowsTheHours(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	var ours, straightLine []float64
	for range *months {
		today := time.Date(2027, 1, 1+r.IntN(365), 0, 0, 0, 0, time.UTC)
		tm, now := newTeam(r, today.AddDate(0, 0, -14), today.Add(oneDay)), today.Add(8*time.Hour)
		s, truth := tm.account(config.Daily, now).status(config.Budget{USD: 1, Period: config.Daily}, now, nil), tm.spent(today, today.Add(oneDay))
		ours, straightLine = append(ours, math.Abs(*s.ForecastUSD/truth-1)), append(straightLine, math.Abs(3**s.SpentUSD/truth-1))
	}
	slices.Sort(ours)
	slices.Sort(straightLine)
	got, plain := ours[len(ours)/2], straightLine[len(ours)/2]
	if t.Logf("median error at 08:00: %.1f%%, against %.1f%% for a straight line", 100*got, 100*plain); got > 0.1 {
		t.Error("want a median error within 10%")
	}
}
