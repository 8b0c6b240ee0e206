package demo

import (
	"time"

	"github.com/stopscope/stopscope/internal/sim"
)

// An incident changes one service's traffic for a while.
type incident struct {
	name, title, description string
	job                      string
	lasts                    time.Duration
	// alter changes each live call's conditions. It must not write to their slices, which are shared.
	alter func(*workload)
	// canary is the share of the calls that a new release takes. If it is set, only those calls are altered.
	canary float64
	// batch describes the items of a batch whose results are read as the incident begins.
	batch *sim.Mix
}

// A cue starts an incident at a time that is relative to its list.
type cue struct {
	*incident
	at time.Duration
}

const (
	// headStart begins the first cycle inside the history, so that the spike is on the first chart drawn.
	headStart   = 2 * time.Minute
	cycleLength = 40 * time.Minute
)

// cycle is played over and over.
var cycle = []cue{
	{refusalSpike, 0},
	{overload, headStart + 2*time.Minute},
	{spendLimit, headStart + 5*time.Minute},
	{refusedBatch, headStart + 7*time.Minute},
	{cacheBreak, headStart + 10*time.Minute},
}

// past fills the panels that a healthy hour leaves empty. Each is over and its alert clear by the start.
var past = []cue{
	{&incident{job: reviewJob, lasts: 4 * time.Minute, alter: loop}, -95 * time.Minute},
	{&incident{job: researchJob, lasts: 90 * time.Second, alter: failWith(sim.WorkspaceLimit, 1)}, -54 * time.Minute},
	{&incident{job: supportJob, lasts: 2 * time.Minute, alter: overloadBy(0.1)}, -46 * time.Minute},
	{&incident{job: documentsJob, lasts: 3 * time.Minute, alter: exhaustRateLimit}, -33 * time.Minute},
	{&incident{job: researchJob, lasts: time.Minute, alter: failWith(sim.BadKey, 0.3)}, -24 * time.Minute},
}

var (
	refusalSpike = &incident{
		name: "refusal-spike", title: "Refusal spike", job: reviewJob, lasts: 5 * time.Minute, canary: 0.6,
		description: "A canary release changes the prompt, and the model refuses its code reviews. Every refusal is an HTTP 200, so the error rate stays flat.",
		alter: func(w *workload) {
			w.Refused, w.Categories = 0.8, []sim.Chance[string]{{Value: "cyber", Of: 0.9}, {Value: "general_harms", Of: 0.08}}
		},
	}
	overload = &incident{
		name: "overload", title: "Overload", job: supportJob, lasts: 3 * time.Minute, alter: overloadBy(0.8),
		description: "The API is overloaded: support calls fail with 529, or with an error inside a stream. Refusals stay flat.",
	}
	spendLimit = &incident{
		name: "spend-limit", title: "Spend limit", job: researchJob, lasts: 2 * time.Minute, alter: failWith(sim.TierCap, 1),
		description: "The research account reaches its monthly cap. The 429s look like a rate limit, but no retry can succeed.",
	}
	cacheBreak = &incident{
		name: "cache-break", title: "Cache break", job: supportJob, lasts: 15 * time.Minute, canary: 1,
		description: "A release puts the time in the system prompt. Every call succeeds, and none reads the cache.",
		alter:       func(w *workload) { w.stamped = true },
	}
	refusedBatch = &incident{
		name: "refused-batch", title: "Refused batch", job: documentsJob, lasts: time.Minute,
		description: "A batch ends with no errored item, and a third of its items were refused.",
		batch: &sim.Mix{
			Model: sim.Sonnet, Workspace: documentsWorkspace, Prompt: 2500, Answer: 300, Refused: 0.33, MidOutput: 0.1,
			Categories: []sim.Chance[string]{{Value: "bio", Of: 0.85}, {Value: "general_harms", Of: 0.15}},
		},
	}
)

func failWith(f *sim.Failure, share float64) func(*workload) {
	return func(w *workload) { w.Failures = []sim.Chance[*sim.Failure]{{Value: f, Of: share}} }
}

func overloadBy(share float64) func(*workload) {
	return func(w *workload) {
		w.Failures = []sim.Chance[*sim.Failure]{{Value: sim.Overloaded, Of: 0.9 * share}, {Value: sim.ServerError, Of: 0.1 * share}}
		w.Breaks = []sim.Chance[sim.Break]{{Value: sim.Dropped, Of: 0.1 * share}, {Value: sim.Reset, Of: 0.05 * share}}
		w.firstChunk *= 3
	}
}

func exhaustRateLimit(w *workload) {
	failWith(sim.RateLimited, 0.15)(w)
	w.headroom = 0.02
}

func loop(w *workload) {
	if w.turns > 0 {
		w.looping, w.Mix = true, usingTools(1, w.Mix)
	}
}
