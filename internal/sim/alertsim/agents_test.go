package alertsim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/sim"
)

// agents are a job's conversations against the simulated cache. It has quiet nights, cold mornings,
// and a new system prompt each noon.
type agents struct {
	job string
	// startsAtPeak is in conversations a minute. From brokenAt, if that is set, the prompt has the time in it.
	startsAtPeak float64
	brokenAt     time.Duration
}

func (a agents) play(m *memory, r *rand.Rand, end time.Duration) {
	type conversation struct {
		sim.Prompt
		due time.Duration
	}
	var open []*conversation
	var cache sim.Cache
	mix := sim.Mix{Model: sim.Opus, Answer: 300, StopReasons: []sim.Chance[string]{{Value: "tool_use", Of: 0.7}}}
	add := func(at time.Duration, metric string, value float64, more ...string) {
		m.series(labels.FromStrings(append(more, "__name__", "stopscope:claude_"+metric+":increase", "job", a.job, "operation", "messages")...)).add(millis(at), value)
	}
	for at := time.Minute; at <= end; at += time.Minute {
		rate := a.startsAtPeak * max(0.01, math.Sin((math.Mod(at.Hours(), 24)-8)/10*math.Pi))
		for wait := r.ExpFloat64(); wait < rate; wait += r.ExpFloat64() {
			c := &conversation{Prompt: sim.Prompt{SystemTokens: 8000}}
			c.Say(fmt.Sprint(r.Uint64()), 500)
			open = append(open, c)
		}
		var used sim.Usage
		calls := 0.0
		open = slices.DeleteFunc(open, func(c *conversation) (over bool) {
			for ; c.due <= at && !over; calls++ {
				if c.System = fmt.Sprint("Release ", int(at.Hours()+12)/24); a.brokenAt > 0 && at > a.brokenAt {
					c.System += fmt.Sprint(r.Uint64())
				}
				turn := mix.Draw(r)
				c.Send(&turn, &cache, epoch.Add(at))
				used.CacheRead += turn.Attempts[0].Usage.CacheRead
				used.CacheWrite5m += turn.Attempts[0].Usage.CacheWrite5m
				c.Hear(turn)
				pause := 10 * time.Second
				if turn.StopReason == "tool_use" {
					c.Return(turn, "Done.", 100+r.IntN(3000))
				} else {
					c.Say("Go on.", 100)
					pause, over = 2*time.Minute, r.IntN(3) == 0 // One reply in twelve comes after the cache has expired.
				}
				c.due = max(c.due, at-time.Minute) + time.Duration(r.ExpFloat64()*float64(pause))
			}
			return over
		})
		add(at, "requests", calls, "outcome", "completed")
		add(at, "tokens", float64(used.CacheRead), "type", "cache_read")
		add(at, "tokens", float64(used.CacheWrite5m), "type", "cache_write_5m")
		add(at, "cost_usd", mix.Model.Cost(sim.Usage{CacheWrite5m: used.CacheWrite5m}), "type", "cache_write_5m")
	}
}

// keepRulesOf drops every rule that the alert does not read, directly or through other rules.
func (e *evaluator) keepRulesOf(alert string) {
	kept := slices.DeleteFunc(slices.Clone(e.rules), func(r *rule) bool { return r.Alert != alert })
	for i := 0; i < len(kept); i++ {
		for _, r := range e.rules {
			if r.Record != "" && strings.Contains(kept[i].Expr, r.Record) && !slices.Contains(kept, r) {
				kept = append(kept, r)
			}
		}
	}
	e.rules = slices.DeleteFunc(e.rules, func(r *rule) bool { return !slices.Contains(kept, r) })
}

func TestHealthyAgentsBreakNoCache(t *testing.T) {
	length := 2 * 24 * time.Hour
	if *full {
		length *= 15
	}
	m, r := newMemory(), rand.New(rand.NewPCG(1, 2))
	broken := agents{"broken", 1, length - 11*time.Hour}
	for _, a := range []agents{{job: "thin", startsAtPeak: 0.3}, {job: "busy", startsAtPeak: 2}, broken} {
		a.play(m, r, length)
	}
	e, err := newEvaluator(committedRules(t), m)
	must(t, err)
	e.keepRulesOf("ClaudeCacheBroken")
	must(t, e.evaluate(t.Context(), span{0, length, time.Minute}))
	t.Log(e.episodes)
	if len(e.episodes) == 0 || slices.ContainsFunc(e.episodes, func(e *episode) bool { return e.labels.Get("job") != broken.job || e.fired < broken.brokenAt }) {
		t.Errorf("want only the job that broke its cache at %s", broken.brokenAt)
	}
}
