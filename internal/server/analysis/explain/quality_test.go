package explain

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of the simulated incidents")
	incidents = flag.Int("incidents", 200, "how many windows to simulate with a cause, and how many without")
)

// A plot puts an incident into a fleet. It returns the values that make up the cause, if there is one.
type plot struct {
	name  string
	plant func(f *fleet) []Value
}

// strike hits the calls that have all these values, which are about this share of the calls.
// That adds up to 4 to 12 points to the rate of all calls, or 2 to 6 times the cost or latency.
func (f *fleet) strike(share float64, values ...Value) []Value {
	f.affects = func(c *brief) bool {
		return !slices.ContainsFunc(values, func(v Value) bool { return c.Text(v.Field) != v.Value })
	}
	if f.severity = min(0.9, f.between(0.04, 0.12)/share); !f.of.countsHits() {
		f.severity = 1 + f.between(2, 6)/share
	}
	return values
}

// release gives this share of the first job's sessions a new value from the onset on.
func (f *fleet) release(share float64, change func(*brief)) float64 {
	f.edit = func(c *brief, luck uint64) {
		if c.Job == "job0" && !c.Time.Before(f.onset) && float64(luck%1000) < 1000*share {
			change(c)
		}
	}
	return share * f.shareOf(func(u *user) bool { return u.job == f.jobs[0] })
}

func (f *fleet) shareOf(picks func(*user) bool) (share float64) {
	before := 0.0
	for i, sum := range f.popularity {
		if picks(&f.users[i]) {
			share += sum - before
		}
		before = sum
	}
	return share / before
}

var guilty = []plot{
	{"a small user beside a huge one", func(f *fleet) []Value {
		f.makeHuge(0.5)
		u, share := &f.users[20+f.IntN(100)], f.between(0.04, 0.08)
		f.addCalls(share*f.callsSinceOnset(), func() *user { return u })
		return f.strike(share, Value{"user", u.name})
	}},
	{"a canary release", func(f *fleet) []Value {
		share := min(0.5, f.between(0.05, 0.15)/f.release(1, nil))
		return f.strike(f.release(share, func(c *brief) { c.Version = "v43" }), Value{"version", "v43"})
	}},
	{"a release to all, with its prompt", func(f *fleet) []Value {
		return f.strike(f.release(1, func(c *brief) { c.Version, c.Prompt = "v43", "changed" }), Value{"version", "v43"})
	}},
	{"one changed prompt", func(f *fleet) []Value {
		share := f.release(1, func(c *brief) {
			if c.Label("feature") == "summary" {
				c.Prompt = "changed"
			}
		})
		return f.strike(share/3, Value{"prompt", "changed"})
	}},
	{"one model", func(f *fleet) []Value {
		if f.of == Cost {
			return f.strike(0.15, Value{"model", "haiku"})
		}
		return f.strike(0.33, Value{"model", "haiku"})
	}},
	{"a client on one model", func(f *fleet) []Value {
		return f.strike(0.67*f.shareOf(func(u *user) bool { return u.client == "js 0.9" }), Value{"client", "js 0.9"}, Value{"model", "sonnet"})
	}},
	{"a user who only calls more", func(f *fleet) []Value {
		u := &f.users[20+f.IntN(100)]
		if u.habit = 0.4 / u.job.rate; f.of == Latency {
			u.habit = 1000
			f.addCalls(f.between(0.12, 0.3)*f.callsSinceOnset(), func() *user { return u })
		} else if f.of == Cost {
			u.habit = 0.03 / u.job.price
			f.addCalls(f.between(1, 3)*f.callsSinceOnset(), func() *user { return u })
		} else {
			f.addCalls(f.between(0.12, 0.3)*f.callsSinceOnset(), func() *user { return u })
		}
		return []Value{{"user", u.name}}
	}},
}

func everyone(*brief) bool { return true }

// riseEvenly adds the same chance to every call, or for cost has everyone call more.
func riseEvenly(f *fleet) []Value {
	if f.of == Cost {
		f.addCalls(f.between(1, 3)*f.callsSinceOnset(), f.anyone)
		return nil
	}
	f.affects, f.severity = everyone, f.between(0.03, 0.3)
	if f.of == Latency {
		f.severity = f.between(1.5, 4)
	}
	return nil
}

var innocent = []plot{
	{"a quiet window", func(*fleet) []Value { return nil }},
	{"a quiet window with a huge user", func(f *fleet) []Value { f.makeHuge(0.5); return nil }},
	{"an even rise", riseEvenly},
	{"an even rise with a huge user", func(f *fleet) []Value { f.makeHuge(0.5); return riseEvenly(f) }},
	{"every rate multiplied", func(f *fleet) []Value { f.affects, f.severity = everyone, f.between(2, 8); return nil }},
	{"an even rise soon after a release", func(f *fleet) []Value {
		for _, j := range f.jobs {
			j.rollout, j.ramp = f.onset.Add(-time.Duration(f.between(2, 6)*float64(time.Minute))), time.Second
		}
		return riseEvenly(f)
	}},
	{"a short outage", func(f *fleet) []Value {
		f.affects = func(c *brief) bool { return c.Time.Before(f.onset.Add(90 * time.Second)) }
		if f.severity = 0.8; !f.of.countsHits() {
			f.severity = 10
		}
		return nil
	}},
}

// names reports whether a cause is the planted one: by name, or as a value that goes with it.
func (c *Cause) names(planted []Value) bool {
	named := []Value{c.Value}
	if c.And != nil {
		named = append(named, *c.And)
	}
	if len(named) != len(planted) {
		return false
	}
	named = append(named, c.With...)
	return !slices.ContainsFunc(planted, func(v Value) bool { return !slices.Contains(named, v) })
}

// wrongShare plays each plot on each measure in turn. Half of the questions are asked as an alert asks them.
func wrongShare(t *testing.T, plots []plot) float64 {
	wrong := 0
	for i := range *incidents {
		seed, p, of := *firstSeed+uint64(i), plots[i%len(plots)], []Measure{Refusals, Errors, Truncation, Cost, Latency}[i%5]
		f := newFleet(seed, of)
		planted := p.plant(f)
		q := Question{Of: of, Selection: calllog.Selection{From: windowFrom, To: windowTo}, Narrow: i/5%2 == 1}
		answer, err := Explain(t.Context(), f.log(), q)
		if err != nil {
			t.Fatal(err)
		}
		if found := len(answer.Causes) > 0; found != (planted != nil) || found && !answer.Causes[0].names(planted) {
			wrong++
			t.Logf("seed %d, %s, %s %v: %s", seed, of, p.name, planted, answer.Summary)
		}
	}
	t.Logf("%d of %d are right", *incidents-wrong, *incidents)
	return float64(wrong) / float64(*incidents)
}

func TestAPlantedCauseComesFirst(t *testing.T) {
	t.Parallel()
	if share := wrongShare(t, guilty); share > 0.05 {
		t.Errorf("%.1f%% of the planted causes did not come first; want 5%% at most", 100*share)
	}
}

func TestEvenRisesAndQuietWindowsHaveNoCause(t *testing.T) {
	t.Parallel()
	if share := wrongShare(t, innocent); share > 0.05 {
		t.Errorf("%.1f%% of the windows got a cause; want 5%% at most", 100*share)
	}
}
