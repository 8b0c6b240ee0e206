package alertsim

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

func costOf(job string) labels.Labels {
	return labels.FromStrings("__name__", "stopscope:claude_cost_usd:increase", "job", job, "operation", "messages")
}

// A spender is a job with office hours, weekends, growth, noise, and a morning in four that is twice to four times as busy.
type spender struct {
	name string
	// It begins at born, and spends 20 times its usual from runaway, if that is set.
	born, runaway time.Duration
}

func (s spender) play(m *memory, r *rand.Rand, end time.Duration) {
	between := func(low, high float64) float64 { return low + (high-low)*r.Float64() }
	var (
		night, weekend, growth = between(0.1, 0.6), between(0.3, 1), between(1, 1.015)
		opens, rampHours       = between(0, 24), between(1, 3)
		callsAtPeak, peakUSD   = math.Exp(between(math.Log(20), math.Log(1000))), math.Exp(between(math.Log(30), math.Log(1000)))
		cost                   = m.series(costOf(s.name))
		wander                 float64
		today                  = -1
		level, morning         float64
	)
	for at := s.born; at <= end; at += time.Minute {
		local := at.Hours() + 48 - opens
		if d := int(local / 24); d != today {
			today, level, morning = d, math.Pow(growth, float64(d))*math.Exp(0.2*r.NormFloat64()), 1
			if d%7 < 2 {
				level *= weekend
			}
			if r.IntN(4) == 0 {
				morning = between(2, 4)
			}
		}
		hour := math.Mod(local, 24)
		open := func(hours float64) float64 { return max(0, min(1, hour/rampHours, (hours-hour)/3)) }
		wander = 0.95*wander + 0.05*r.NormFloat64()
		load := (night + max(0, level-night)*open(13)) * (1 + (morning-1)*open(6)) * math.Exp(wander)
		if s.runaway > 0 && at > s.runaway {
			load *= 20
		}
		// Calls come by chance, and their prices differ as widely as their mean.
		calls := load * callsAtPeak
		spent := max(0, calls+math.Sqrt(2*calls)*r.NormFloat64()) * peakUSD / 60 / callsAtPeak
		if cost.add(millis(at), spent); s.runaway > 0 && at > s.runaway+time.Hour {
			return
		}
	}
}

// surges runs the committed rules of ClaudeSpendSurge once a minute.
func surges(t *testing.T, m *memory, length time.Duration) map[string][]time.Duration {
	e, err := newEvaluator(committedRules(t), m)
	must(t, err)
	e.rules = slices.DeleteFunc(e.rules, func(r *rule) bool {
		return !strings.HasPrefix(r.Record, "stopscope:cost_usd:") && r.Alert != "ClaudeSpendSurge"
	})
	must(t, e.evaluate(t.Context(), span{0, length, time.Minute}))
	fired := map[string][]time.Duration{}
	for _, episode := range e.episodes {
		fired[episode.labels.Get("job")] = append(fired[episode.labels.Get("job")], episode.fired)
	}
	return fired
}

func TestASurgeIsSixTimesTheHourBeforeAndTwiceTheDayBefore(t *testing.T) {
	const begins, lasts, usualPerMinute = day + 6*time.Hour, 20 * time.Minute, 0.25
	for _, c := range []struct {
		// Both are multiples of the usual spending, at the same time of day.
		yesterday, today float64
		alerts           int
	}{{1, 5.5, 0}, {1, 6.5, 1}, {4, 7.5, 0}, {4, 8.5, 1}} {
		m := newMemory()
		cost := m.series(costOf("agent"))
		for at := time.Duration(0); at <= begins+lasts; at += time.Minute {
			load := 1.0
			if at > begins {
				load = c.today
			} else if at > begins-day && at <= begins-day+lasts {
				load = c.yesterday
			}
			cost.add(millis(at), load*usualPerMinute)
		}
		if fired := surges(t, m, begins+lasts)["agent"]; len(fired) != c.alerts {
			t.Errorf("%+v: alerts at %v", c, fired)
		}
	}
}

func TestARunawayFiresAndABusyMorningDoesNot(t *testing.T) {
	jobs, length := 12, 9*day
	if *full {
		jobs, length = 120, 30*day
	}
	r, spenders := rand.New(rand.NewPCG(*seed, math.MaxUint64)), make([]spender, jobs)
	for i := range spenders {
		// Every third has just six hours of history.
		s := spender{name: fmt.Sprint(i), runaway: length - time.Hour - time.Duration(r.IntN(7*24*60))*time.Minute}
		if i%3 == 0 {
			s.born = s.runaway - 6*time.Hour
		}
		spenders[i] = s
	}
	fired := map[string][]time.Duration{}
	for some := range slices.Chunk(spenders, 12) {
		m := newMemory()
		for _, s := range some {
			s.play(m, rand.New(rand.NewPCG(*seed, uint64(s.runaway))), length)
		}
		maps.Copy(fired, surges(t, m, length))
	}
	var delays []time.Duration
	var healthy time.Duration
	var falseAlarms int
	for _, s := range spenders {
		early, _ := slices.BinarySearch(fired[s.name], s.runaway)
		healthy, falseAlarms = healthy+s.runaway-s.born, falseAlarms+early
		if late := fired[s.name][early:]; len(late) > 0 && late[0]-s.runaway <= 15*time.Minute {
			delays = append(delays, late[0]-s.runaway)
		} else {
			t.Logf("job %s: a runaway at %v, and alerts at %v", s.name, s.runaway, fired[s.name])
		}
	}
	slices.Sort(delays)
	t.Logf("%d of %d runaways fired within 15 minutes, half within %v; %d false alarms in %.0f healthy days",
		len(delays), jobs, delays[len(delays)/2], falseAlarms, healthy.Hours()/24)
	if len(delays) < jobs*9/10 || falseAlarms > 0 {
		t.Error("want nine in ten runaways, and no false alarm")
	}
}
