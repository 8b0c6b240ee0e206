package sim

import "math/rand/v2"

// Any returns a call of any kind that the simulator knows, with the rare ones made common.
func Any(r *rand.Rand) Call {
	m := everything
	m.Model = []Model{Fable, Sonnet, Haiku}[r.IntN(3)]
	m.Workspace = []string{"", "wrkspc_one", "wrkspc_two"}[r.IntN(3)]
	if m.Model == Fable {
		m.Fallbacks = []Model{Opus, Sonnet, Haiku}[:r.IntN(4)]
	}

	var c Call
	switch kind := r.IntN(100); {
	case kind < 1:
		m.Failures = []Chance[*Failure]{{BadRequest, 0.05}, {Overloaded, 0.05}}
		m.Breaks = []Chance[Break]{{Canceled, 0.05}, {Expired, 0.05}}
		c = m.DrawBatch(r, 1+r.IntN(8))
	case kind < 3:
		m.Streamed, m.Fallbacks, m.Breaks = 0, nil, nil
		c = m.Draw(r)
		c.Route = CountTokens
	case kind < 4:
		c = Mix{Model: Preview, Prompt: m.Prompt, Answer: m.Answer, Streamed: m.Streamed}.Draw(r)
	case kind < 9:
		m.Model, m.Fallbacks = Opus, nil
		c = m.Draw(r)
		c.Redeems = true
	case kind < 10:
		c = Mix{Model: m.Model, Prompt: m.Prompt, Cached: 1}.Draw(r)
		c.StopReason, c.Content, c.Attempts[0].Usage.Output = "max_tokens", NoContent, 0
	case kind < 25:
		c = m.drawIn(Converse, r)
	case kind < 40:
		c = m.drawIn(Chat, r)
	default:
		c = m.Draw(r)
	}
	c.Gzip, c.Retry = r.IntN(20) == 0, max(0, r.IntN(30)-27)
	if r.IntN(2) == 0 {
		c.Limits = []Limit{{"requests", 1000, r.IntN(1000)}, {"input-tokens", 100_000, r.IntN(100_000)}}
	}
	return c
}

// drawIn leaves out what the dialect cannot say.
func (m Mix) drawIn(dialect Dialect, r *rand.Rand) Call {
	m.Fallbacks, m.Searching, m.Compacted, m.Advised = nil, 0, 0, 0
	m.StopReasons = evenly(0.5, "max_tokens", "stop_sequence", "tool_use", "model_context_window_exceeded", "guardrail_intervened")
	if dialect == Converse {
		m.Failures = evenly(0.2, BedrockFailures...)
	}
	c := m.Draw(r)
	c.Dialect, c.Regional, c.OtherVendor, c.NoUsage = dialect, dialect == Converse && r.IntN(2) == 0, r.IntN(15) == 0, r.IntN(15) == 0
	if c.Content == ProgrammaticToolCall {
		c.Content = ToolCall
	}
	if dialect == Chat && len(c.Attempts) > 0 {
		u := &c.Attempts[0].Usage
		u.CacheWrite5m, u.CacheWrite1h = u.CacheWrite5m+u.CacheWrite1h, 0
	}
	return c
}

var everything = Mix{
	Prompt: 2000, Answer: 300, Streamed: 0.6, Cached: 0.5, Searching: 0.05, Compacted: 0.03, Advised: 0.03, EmptyAnswer: 0.03,
	StopReasons: evenly(0.5,
		"max_tokens", "stop_sequence", "tool_use", "pause_turn", "model_context_window_exceeded", "compaction", "schema_enforcement_failed", "a_later_reason"),
	Refused: 0.25, RefusedAgain: 0.4, MidOutput: 0.3, Sticky: 0.1, FallbackUnavailable: 0.1,
	Categories: evenly(0.9,
		"cyber", "cryptanalysis", "bio", "frontier_llm", "reasoning_extraction", "general_harms", "a_later_category", "unknown"),
	Failures: append(evenly(0.12, Failures...), evenly(0.04, Overloaded, ServerError, RateLimited)...), InsideStream: 0.7,
	Breaks: []Chance[Break]{
		{Dropped, 0.01}, {CanceledWaiting, 0.01}, {TimedOutWaiting, 0.002}, {Reset, 0.015}, {EndedEarly, 0.01},
		{Canceled, 0.07}, {TimedOut, 0.003}, {LoginPage, 0.005},
	},
}

// evenly divides a probability among the values.
func evenly[T any](total float64, values ...T) []Chance[T] {
	chances := make([]Chance[T], len(values))
	for i, v := range values {
		chances[i] = Chance[T]{v, total / float64(len(values))}
	}
	return chances
}
