package demo

import (
	"time"

	"github.com/stopscope/stopscope/internal/sim"
)

// The prefix keeps simulated jobs apart from real ones in a shared Prometheus.
const (
	supportJob   = "demo-support"
	reviewJob    = "demo-code-review"
	researchJob  = "demo-research"
	documentsJob = "demo-documents"

	documentsWorkspace = "wrkspc_demo_data"
)

// A profile describes a service on a good day.
type profile struct {
	job, team, workspace, client string
	workloads                    []workload
	// batch describes the items of the batches that the service reads, if it reads any.
	batch *sim.Mix
}

// A workload is the traffic of one feature.
type workload struct {
	sim.Mix
	dialogue
	feature   string
	perMinute float64
	// firstChunk is the usual wait for the first bytes of an answer.
	firstChunk time.Duration
	// headroom is the usual share of the rate limits that is left.
	headroom float64
	// retryOn is the model that the caller itself turns to after a refusal.
	retryOn *sim.Model
	// past is set on one that ended before the demo began, so that it fills panels and raises no alert.
	past bool
}

var profiles = []profile{
	{job: supportJob, team: "support", workspace: "wrkspc_demo_support", client: "Anthropic/JS 0.90.0", workloads: []workload{
		{feature: "chat", perMinute: 50, firstChunk: 600 * time.Millisecond, headroom: 0.6, retryOn: &sim.Opus,
			dialogue: dialogue{replies: 0.7, turns: 4},
			Mix:      ordinary(sim.Mix{Model: sim.Sonnet, Prompt: 6000, Answer: 250, Streamed: 1, EmptyAnswer: 0.004})},
		{feature: "triage", perMinute: 20, firstChunk: 300 * time.Millisecond, headroom: 0.8,
			Mix: ordinary(sim.Mix{Model: sim.Haiku, Prompt: 900, Answer: 40})},
	}},
	{job: reviewJob, team: "platform", workspace: "wrkspc_demo_platform", client: "Anthropic/Go 1.40.0", workloads: []workload{
		{feature: "review", perMinute: 55, firstChunk: 1500 * time.Millisecond, headroom: 0.5,
			Mix: ordinary(sim.Mix{
				Model: sim.Fable, Fallbacks: []sim.Model{sim.Opus}, Prompt: 9000, Answer: 350, Streamed: 0.8, Cached: 0.95,
				RefusedAgain: 0.15, Sticky: 0.005, Compacted: 0.005,
			})},
		{feature: "autofix", perMinute: 15, firstChunk: 900 * time.Millisecond, headroom: 0.7,
			dialogue: dialogue{turns: 6, shuffles: 0.4},
			Mix:      usingTools(0.85, ordinary(sim.Mix{Model: sim.Sonnet, Prompt: 7000, Answer: 500, Streamed: 1, Advised: 0.05}))},
	}},
	{job: researchJob, team: "research", workspace: "wrkspc_demo_research", client: "Anthropic/Python 0.96.0", workloads: []workload{
		{feature: "search", perMinute: 18, firstChunk: 1200 * time.Millisecond, headroom: 0.7,
			Mix: ordinary(sim.Mix{Model: sim.Sonnet, Prompt: 12000, Answer: 800, Streamed: 1, Cached: 0.4, Searching: 0.6})},
		{feature: "model-trial", past: true, perMinute: 1, firstChunk: 2 * time.Second, headroom: 0.9,
			Mix: sim.Mix{Model: sim.Preview, Prompt: 2000, Answer: 600}},
	}},
	{job: documentsJob, team: "data", workspace: documentsWorkspace, client: "Anthropic/Python 0.94.1", workloads: []workload{
		{feature: "extraction", perMinute: 25, firstChunk: 400 * time.Millisecond, headroom: 0.4, retryOn: &sim.Haiku,
			Mix: ordinary(sim.Mix{Model: sim.Haiku, Prompt: 5000, Answer: 300, Cached: 0.3})},
	}, batch: &sim.Mix{
		Model: sim.Sonnet, Workspace: documentsWorkspace, Prompt: 2500, Answer: 300, Refused: 0.015, Categories: usualCategories,
		StopReasons: []sim.Chance[string]{{Value: "max_tokens", Of: 0.02}},
		Failures:    []sim.Chance[*sim.Failure]{{Value: sim.BadRequest, Of: 0.01}},
		Breaks:      []sim.Chance[sim.Break]{{Value: sim.Expired, Of: 0.01}},
	}},
}

var usualCategories = []sim.Chance[string]{
	{Value: "general_harms", Of: 0.4}, {Value: "cyber", Of: 0.25}, {Value: "bio", Of: 0.15},
	{Value: "frontier_llm", Of: 0.06}, {Value: "reasoning_extraction", Of: 0.04},
}

// ordinary adds the noise that healthy traffic has, and that must fire no alert.
func ordinary(m sim.Mix) sim.Mix {
	m.Refused, m.MidOutput, m.Categories = 0.008, 0.2, usualCategories
	m.StopReasons = []sim.Chance[string]{
		{Value: "tool_use", Of: 0.3}, {Value: "stop_sequence", Of: 0.02}, {Value: "pause_turn", Of: 0.03 * m.Searching},
		{Value: "max_tokens", Of: 0.01}, {Value: "model_context_window_exceeded", Of: 0.001},
	}
	m.Failures = []sim.Chance[*sim.Failure]{
		{Value: sim.Overloaded, Of: 0.001}, {Value: sim.ServerError, Of: 0.0003}, {Value: sim.BadGateway, Of: 0.0001},
		{Value: sim.RateLimited, Of: 0.0005}, {Value: sim.Forbidden, Of: 0.0003},
		{Value: sim.BadRequest, Of: 0.001}, {Value: sim.TooLarge, Of: 0.0002},
	}
	m.InsideStream = 0.25
	m.Breaks = []sim.Chance[sim.Break]{{Value: sim.Canceled, Of: 0.005}, {Value: sim.Dropped, Of: 0.0002}, {Value: sim.Reset, Of: 0.0002}}
	return m
}
