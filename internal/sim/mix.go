package sim

import (
	"math"
	"math/rand/v2"
)

// A Chance is a value and how likely it is, from 0 to 1.
type Chance[T any] struct {
	Value T
	Of    float64
}

// Pick draws one of the values, or otherwise with the probability that they leave.
func Pick[T any](r *rand.Rand, chances []Chance[T], otherwise T) T {
	left := r.Float64()
	for _, c := range chances {
		if left -= c.Of; left < 0 {
			return c.Value
		}
	}
	return otherwise
}

// A Mix describes a kind of traffic. Each float is a probability.
type Mix struct {
	Model     Model
	Fallbacks []Model
	Workspace string

	// Prompt and Answer are the usual sizes, in tokens.
	Prompt, Answer                             int
	Streamed, Cached                           float64
	Searching, Compacted, Advised, EmptyAnswer float64
	// StopReasons are those other than end_turn and refusal.
	StopReasons []Chance[string]

	// Refused is for the first model, and RefusedAgain for each fallback. MidOutput is a share of the refusals.
	Refused, RefusedAgain, MidOutput float64
	// Categories are those other than none.
	Categories                  []Chance[string]
	Sticky, FallbackUnavailable float64

	Failures []Chance[*Failure]
	// InsideStream is the share of failures that come after the 200, among those that can.
	InsideStream float64
	Breaks       []Chance[Break]
}

// Draw returns a messages call. The same state of r gives the same call.
func (m Mix) Draw(r *rand.Rand) Call {
	d := drawing{m, r}
	c := Call{
		ID: r.Uint64(), Model: m.Model, Fallbacks: m.Fallbacks, Workspace: m.Workspace,
		Stream: d.happens(m.Streamed), Failure: Pick(r, m.Failures, nil),
	}
	if c.Failure == nil {
		c.Break = Pick(r, m.Breaks, Unbroken)
	} else if !c.Stream || !c.Failure.canInterrupt() || !d.happens(m.InsideStream) {
		return c
	}
	if !c.finishes() {
		// What a broken call costs is defined only if no refused output came before the break.
		d.MidOutput = 0
		if !c.Stream {
			d.Refused = 0
		}
	}
	d.attempts(&c)
	if c.last().Category == "" {
		d.answer(&c)
	} else if c.StopReason = "refusal"; c.last().Usage.Output == 0 {
		c.Content = NoContent
	}
	return c
}

// DrawBatch returns a download of results. Batches have no streams and no fallbacks, and
// the only breaks that an item can have are [Canceled] and [Expired].
func (m Mix) DrawBatch(r *rand.Rand, items int) Call {
	m.Streamed, m.Fallbacks = 0, nil
	c := Call{ID: r.Uint64(), Route: BatchResults, Workspace: m.Workspace, Items: make([]Call, items)}
	for i := range c.Items {
		c.Items[i] = m.Draw(r)
	}
	return c
}

type drawing struct {
	Mix
	r *rand.Rand
}

func (d drawing) happens(probability float64) bool { return d.r.Float64() < probability }

// around is log-normal, as sizes of prompts and answers are.
func (d drawing) around(usual int) int {
	return 2 + int(float64(usual)*math.Exp(0.5*d.r.NormFloat64()))
}

func (d drawing) prompt() Usage {
	u := Usage{Input: d.around(d.Prompt)}
	if !d.happens(d.Cached) {
		return u
	}
	prefix := u.Input * 4 / 5
	u.Input -= prefix
	switch d.r.IntN(20) {
	case 0:
		u.CacheWrite1h = prefix
	case 1, 2:
		u.CacheWrite5m = prefix
	default:
		u.CacheRead = prefix
	}
	return u
}

func (d drawing) attempts(c *Call) {
	prompt := d.prompt()
	models, refused := append([]Model{d.Model}, d.Fallbacks...), d.Refused
	if len(d.Fallbacks) > 0 && d.happens(d.Sticky) {
		models, refused = d.Fallbacks[:1], 0
	}
	for i, model := range models {
		a := Attempt{Model: model, Usage: prompt}
		if !d.happens(refused) {
			a.Usage.Output = d.around(d.Answer)
			c.Attempts = append(c.Attempts, a)
			return
		}
		if a.Category = Pick(d.r, d.Categories, "none"); d.happens(d.MidOutput) {
			a.Usage.Output = d.around(d.Answer / 4)
		}
		c.Attempts = append(c.Attempts, a)
		if a.Category == "reasoning_extraction" {
			return // No model stands in for this category.
		}
		if i == 0 && len(models) > 1 && a.details() != nil && d.happens(d.FallbackUnavailable) {
			c.FallbackUnavailable = true
			return
		}
		if c.Stream {
			prompt.Input += a.Usage.Output // The next model carries on from the partial answer.
		}
		refused = d.RefusedAgain
	}
}

func (d drawing) answer(c *Call) {
	c.StopReason = Pick(d.r, d.StopReasons, "end_turn")
	switch {
	case c.StopReason == "tool_use" && c.finishes() && !c.fellBack() && d.happens(0.1):
		c.Content = ProgrammaticToolCall
	case c.StopReason == "tool_use", c.StopReason == "max_tokens" && d.happens(0.25):
		c.Content = ToolCall
	case c.StopReason == "pause_turn" || d.happens(d.Searching):
		c.Searches, c.Fetches = 1+d.r.IntN(3), d.r.IntN(2)
	case c.fellBack():
	case c.StopReason == "compaction" || d.happens(d.Compacted):
		c.Compaction = &Usage{Input: d.around(4 * d.Prompt), Output: d.around(d.Answer)}
	case d.happens(d.Advised):
		c.Advisor = &Attempt{Model: Opus, Usage: Usage{Input: d.around(d.Prompt), Output: d.around(d.Answer)}}
	case c.StopReason == "end_turn" && d.happens(d.EmptyAnswer):
		c.Content, c.Attempts[0].Usage.Output = NoContent, 2
	}
}
