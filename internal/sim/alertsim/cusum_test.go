package alertsim

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Bernoulli CUSUM that knows both rates is the quickest detector at its rate of false alarms. For a step from 1% to 20%
// a decline adds ln(0.2/0.01) to its sum and an answer takes ln(0.99/0.8) away, which is 14 to 1.
const usualDeclines, spikeDeclines, declineWeight = 0.01, 0.2, 14

// callsPerFalseAlarm follows the chance of each sum from 0 until it is back there or at the limit.
func callsPerFalseAlarm(limit int) float64 {
	var calls, alarms float64
	chances := make([]float64, limit)
	chances[0] = 1
	for range 20 * limit {
		next := make([]float64, limit)
		for sum, chance := range chances {
			calls += chance
			if sum+declineWeight >= limit {
				alarms += chance * usualDeclines
			} else {
				next[sum+declineWeight] += chance * usualDeclines
			}
			if sum > 1 {
				next[sum-1] += chance * (1 - usualDeclines)
			}
		}
		chances = next
	}
	return calls / alarms
}

func TestTheCUSUMsFalseAlarmsAreComputedRightly(t *testing.T) {
	// At this limit the first decline is an alarm. One higher, it takes a second within the next 14 calls.
	second := 1 - math.Pow(1-usualDeclines, declineWeight)
	for limit, want := range map[int]float64{declineWeight: 100, declineWeight + 1: 100 + 100/second} {
		if got := callsPerFalseAlarm(limit); math.Abs(got-want) > 0.01*want {
			t.Errorf("at a limit of %d: got %v calls, want %v", limit, got, want)
		}
	}
}

// spikeTests are the windows of ClaudeRefusalSpike, each with the evidence that it asks for.
var spikeTests = map[string]struct{ minutes, bound float64 }{"1m": {1, 16}, "5m": {5, 10}, "15m": {15, 10}}

func poisson(n, mean float64) float64 {
	logFactorial, _ := math.Lgamma(n + 1)
	return math.Exp(n*math.Log(mean) - mean - logFactorial)
}

// falseAlarmsPerDay is far too low to count in a simulation. It takes each window that passes at each evaluation for
// an alarm of its own, so it errs high, which allows the CUSUM a lower limit and makes it quicker.
func falseAlarmsPerDay(t *testing.T, rate float64) (alarms float64) {
	rules := string(committedRules(t))
	for window, test := range spikeTests {
		if ending := fmt.Sprintf("stopscope:refusals:surprise%s > %v", window, test.bound); !strings.Contains(rules, ending) {
			t.Fatalf("the rules no longer have %q", ending)
		}
		calls := rate * test.minutes
		for answers := 0.0; answers < 2*calls+30; answers++ {
			chance := poisson(answers, calls*(1-usualDeclines))
			for k := 5.0; k < calls/10+30 && chance > 1e-30; k++ {
				if m := usualDeclines * (answers + k); k > 3*m && k*math.Log(k/m)-k+m > test.bound {
					alarms += chance * poisson(k, calls*usualDeclines) * float64(day/tick)
				}
			}
		}
	}
	return alarms
}

// The CUSUM is given the same calls as they end, and is read when the rules are evaluated.
func TestARefusalSpikeTakesAtMostTwiceAsLongAsACUSUM(t *testing.T) {
	for _, rate := range []float64{moderate, 100, heavy} {
		t.Run(fmt.Sprint(rate), func(t *testing.T) {
			t.Parallel()
			perDay, limit := falseAlarmsPerDay(t, rate), declineWeight
			for callsPerFalseAlarm(limit+1) <= rate*day.Minutes()/perDay {
				limit++
			}
			var rule, cusum time.Duration
			n := runs(4, 40)
			for i := range n {
				w := healthyFor(t, atTheMean, committedRules(t), rate, *seed<<20+uint64(i))
				sum, alarm := 0, time.Duration(0)
				w.onEnd = func(f *fate) {
					if f == rescued {
						sum += declineWeight
					} else if slices.Contains(f.counts, requestCompleted) {
						sum = max(sum-1, 0)
					}
					if sum >= limit && alarm == 0 {
						alarm = w.now - evaluationLead - atTheMean
					}
				}
				w.begin(share(rescued, (spikeDeclines-usualDeclines)/(1-usualDeclines)), time.Hour)
				rule += w.firstAlert(t, "ClaudeRefusalSpike")
				for alarm == 0 {
					w.tick()
				}
				cusum += alarm
			}
			t.Logf("a false alarm in %.0f days or more; mean of %d runs: the rule %.0f s, the CUSUM %.0f s", 1/perDay, n, rule.Seconds()/float64(n), cusum.Seconds()/float64(n))
			if rule > 2*cusum {
				t.Error("the rule takes more than twice as long")
			}
		})
	}
}
