package demo

import (
	"fmt"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/sim"
)

// A dialogue describes a workload whose calls are turns of conversations, and use the simulated cache.
type dialogue struct {
	// replies is how often the user goes on after an answer, and turns the usual length that comes of it.
	replies, turns float64
	// shuffles is how often the tools are sent in another order.
	shuffles float64
	// stamped puts the time in the system prompt. looping has every turn call one tool, for one result.
	stamped, looping bool
}

var tools = []string{"look_up", "search", "read_file", "write_file", "run_tests", "escalate"}

const (
	toolTime  = 3 * time.Second
	replyTime = 40 * time.Second
)

// opening is a first request. No two are alike, so that none passes for a retry of another.
func (s *service) opening(w workload, release int) sim.Prompt {
	p := sim.Prompt{System: fmt.Sprintf("The instructions of %s, as of release %d.", s.job, release), SystemTokens: w.Prompt}
	if w.turns > 0 {
		p.Tools = tools
	}
	p.Say(fmt.Sprint("Question ", s.random.Uint64()), 100+s.random.IntN(300))
	return p
}

// compose gives a call its caller's prompt, as the workload now has it.
func (s *service) compose(c *sim.Call, w workload, by caller) {
	p, cache := by.prompt, &s.cache
	if w.turns == 0 {
		cache = nil // The mix has drawn its usage.
	}
	if w.stamped {
		p.System += " The time is " + s.now().Format(time.RFC3339Nano) + "."
	}
	p.Send(c, cache, s.now())
}

// goOn takes the conversation's next turn, if it has one.
func (s *service) goOn(usual, w workload, by caller, answered sim.Call) {
	wait := toolTime
	by.prompt.Hear(answered)
	switch {
	case answered.StopReason == "tool_use" && w.looping:
		by.prompt.Return(answered, "3 tests fail.", 400)
	case answered.StopReason == "tool_use":
		by.prompt.Return(answered, fmt.Sprint("Result ", answered.ID), 200+s.random.IntN(1500))
	case answered.StopReason == "end_turn" && answered.Content != sim.NoContent && s.random.Float64() < w.replies:
		by.prompt.Say("A reply.", 20+s.random.IntN(200))
		wait = replyTime
	default:
		return
	}
	if s.random.Float64() < w.shuffles {
		by.prompt.Tools = slices.Clone(tools)
		s.random.Shuffle(len(tools), func(i, j int) { by.prompt.Tools[i], by.prompt.Tools[j] = by.prompt.Tools[j], by.prompt.Tools[i] })
	}
	s.after(time.Duration(s.random.Float64()*float64(wait)), func() { s.call(usual, by, 0, false) })
}

// usingTools has this share of a mix's answers call a tool.
func usingTools(share float64, m sim.Mix) sim.Mix {
	m.StopReasons = slices.DeleteFunc(slices.Clone(m.StopReasons), func(c sim.Chance[string]) bool { return c.Value == "tool_use" })
	m.StopReasons = append(m.StopReasons, sim.Chance[string]{Value: "tool_use", Of: share})
	return m
}
