package link

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
)

// A fleet plays conversations side by side, and notes what is true of each call.
type fleet struct {
	*source
	random *rand.Rand
	// breaks is the share of conversations in which one turn breaks the cache.
	breaks  float64
	pending []step
	played  []played
	// started counts the conversations, and release the deploys.
	started, release int
}

type step struct {
	at time.Time
	do func()
}

type played struct {
	*call.Record
	parent, miss string
	// wasted is its cost less that of the same call without the break.
	wasted float64
}

func (f *fleet) after(wait time.Duration, do func()) {
	at := f.now().Add(wait)
	place, _ := slices.BinarySearchFunc(f.pending, at, func(s step, at time.Time) int { return at.Compare(s.at) })
	f.pending = slices.Insert(f.pending, place, step{at, do})
}

// play returns the calls in the order of their ends.
func (f *fleet) play() []played {
	for len(f.pending) > 0 {
		next := f.pending[len(f.pending)-1]
		f.pending = f.pending[:len(f.pending)-1]
		f.clock.Store(next.at.UnixNano())
		next.do()
	}
	all := f.played
	f.played = nil
	slices.SortFunc(all, func(a, b played) int { return a.Time.Compare(b.Time) })
	return all
}

func (f *fleet) upTo(d time.Duration) time.Duration { return time.Duration(f.random.Int64N(int64(d))) }

// A talk is one conversation. All are of one job and key, with no user or session to tell them apart.
type talk struct {
	*fleet
	mix    sim.Mix
	prompt sim.Prompt
	// last is the id of its latest call. It breaks the cache when breakAt turns are left.
	last          string
	left, breakAt int
	version       int
	miss          string
	// unbroken is the usage that the broken turn would have had.
	unbroken sim.Usage
}

// begin starts an agent or a chat. Half of them have one opening.
func (f *fleet) begin() {
	f.started++
	t := &talk{fleet: f, prompt: opening("Hello"), left: 2 + f.random.IntN(12), mix: sim.Mix{
		Model: sim.Sonnet, Answer: 200, Streamed: 0.5, Refused: 0.005, InsideStream: 0.3,
		Failures: []sim.Chance[*sim.Failure]{{Value: sim.Overloaded, Of: 0.01}, {Value: sim.RateLimited, Of: 0.005}},
	}}
	if f.random.IntN(2) == 0 {
		t.prompt = opening(fmt.Sprint("Task ", f.started))
	}
	if f.random.IntN(3) > 0 {
		t.mix.StopReasons = []sim.Chance[string]{{Value: "tool_use", Of: 0.85}, {Value: "pause_turn", Of: 0.02}}
	}
	if f.random.Float64() < f.breaks {
		t.breakAt = 1 + f.random.IntN(t.left-1)
	}
	t.send(t.mix.Model, 0)
}

// send does what a careful application does: it retries a failure, and takes a refusal to another model.
func (t *talk) send(model sim.Model, retry int) {
	if retry == 0 && t.version != t.release { // A deploy reaches a conversation in its middle.
		t.version, t.prompt.System = t.release, fmt.Sprint("Be brief, as of release ", t.release)
	}
	mix := t.mix
	mix.Model = model
	c := mix.Draw(t.random)
	c.Retry = retry
	t.prompt.Send(&c, &t.cache, t.now())
	lasts := 50*time.Millisecond + t.upTo(200*time.Millisecond) + time.Duration(c.Output())*t.upTo(20*time.Millisecond)
	p := played{Record: t.record(c, lasts), parent: t.last}
	p.Version = fmt.Sprint("v", t.version)
	if t.miss != "" && len(c.Attempts) > 0 {
		usage := c.Attempts[0].Usage
		usage.Output = 0
		if p.miss, t.miss = t.miss, ""; p.Usage().CostUSD > 0 { // A refusal may be free.
			p.wasted = model.Cost(usage) - model.Cost(t.unbroken)
		}
	}
	t.played, t.last = append(t.played, p), p.ID
	switch {
	case c.Failure != nil:
		t.after(lasts+500*time.Millisecond<<retry, func() { t.send(model, retry+1) })
	case c.Refused() && model == sim.Opus:
	case c.Refused():
		t.mix.Model = sim.Opus
		t.after(lasts+time.Millisecond, func() { t.send(sim.Opus, 0) })
	case t.left > 1 || c.StopReason != "end_turn":
		t.goOn(c, lasts)
	}
}

func (t *talk) goOn(c sim.Call, wait time.Duration) {
	t.prompt.Hear(c)
	switch c.StopReason {
	case "tool_use":
		t.prompt.Return(c, fmt.Sprint(c.ID), 100+t.random.IntN(3000))
		wait += t.upTo(2 * time.Second)
	case "end_turn":
		t.prompt.Say("Go on.", 50)
		wait += t.upTo(time.Minute)
	}
	if t.left--; t.left <= 1 {
		t.mix.StopReasons = nil
	}
	if t.left == t.breakAt && t.breakAt > 0 {
		wait += t.breakCache(c)
	}
	t.after(wait+time.Millisecond, func() { t.send(t.mix.Model, 0) })
}

// breakCache returns how much longer the caller idles.
func (t *talk) breakCache(last sim.Call) (idle time.Duration) {
	var healthy sim.Cache
	before, next := last, last
	last.Prompt.Send(&before, &healthy, t.now())
	t.prompt.Send(&next, &healthy, t.now())
	t.unbroken = next.Attempts[0].Usage
	t.unbroken.Output = 0

	reasons := []string{call.MissModelChanged, call.MissToolsChanged, call.MissSystemChanged, call.MissSettingsChanged, call.MissExpired, call.MissMessagesChanged}
	if last.StopReason != "tool_use" {
		reasons = reasons[:5] // Only a tool call's id survives an edit.
	}
	switch t.miss = reasons[t.random.IntN(len(reasons))]; t.miss {
	case call.MissModelChanged:
		t.mix.Model = sim.Fable
	case call.MissToolsChanged:
		t.prompt.Tools = []string{"read", t.last}
	case call.MissSystemChanged:
		t.prompt.System += t.last
	case call.MissSettingsChanged:
		t.prompt.ToolChoice = "any"
	case call.MissMessagesChanged:
		t.prompt.Reword(t.last)
	case call.MissExpired:
		idle = 6 * time.Minute
	}
	return idle
}

// viaProxies hands the calls to a linker as they would come from three proxies, which each export twice a second.
func (f *fleet) viaProxies(calls []played, l *Linker) {
	const interval = 500 * time.Millisecond
	arrivals := make([]step, len(calls))
	for i, p := range calls {
		phase := time.Duration(f.random.IntN(3)) * interval / 3
		arrivals[i] = step{p.Time.Add(-phase).Truncate(interval).Add(interval + phase), func() { l.Add(relay(f.t, p.Record)) }}
	}
	slices.SortStableFunc(arrivals, func(a, b step) int { return cmp.Compare(a.at.UnixNano(), b.at.UnixNano()) })
	for _, a := range arrivals {
		time.Sleep(time.Until(a.at))
		a.do()
	}
}
