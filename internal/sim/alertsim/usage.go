package alertsim

import (
	"cmp"
	"math"
	"time"

	"github.com/stopscope/stopscope/internal/catalog"
)

// An answer starts after a second, and its tokens then come at a speed that varies by a fifth.
// Prompts vary widely, and all but their newest tenth can be read from the cache.
const (
	firstToken      = time.Second
	tokensPerSecond = 50
	promptTokens    = 8000
	cachedPart      = 0.9
	// usualMisses is the share of calls that open a conversation.
	usualMisses = 0.1
	cacheLife   = 5 * time.Minute
)

// A priced shape counts tokens of one type, and their dollars.
type priced struct {
	tokens, cost *shape
	perMillion   float64
}

func tokensOf(kind string, perMillion float64) priced {
	return priced{onCalls(catalog.Tokens, "type", kind, "kind", "answer"), onCalls(catalog.Cost, "type", kind), perMillion}
}

var (
	output, cacheRead, cacheWrite = tokensOf("output", 15), tokensOf("cache_read", 0.3), tokensOf("cache_write_5m", 3.75)

	answerTime = onCalls(catalog.AnswerTime)
	loopCost   = onCalls(catalog.MistakeCost, "mistake", "tool_loop")
)

func (p *process) use(of priced, tokens float64) (dollars float64) {
	dollars = tokens * of.perMillion / 1e6
	p.values[of.tokens.index] += tokens
	p.values[of.cost.index] += dollars
	return dollars
}

// stretch gives the time that an answer takes today, and its output tokens.
func (w *world) stretch(usual time.Duration) (time.Duration, float64) {
	writing := float64(usual) * cmp.Or(w.incident.longer, w.rough.longer(w.now))
	tokens := 1 + writing/float64(time.Second)*tokensPerSecond*(0.8+0.4*w.random.Float64())
	return time.Duration((float64(firstToken) + writing) * cmp.Or(w.incident.slower, 1)), math.Round(tokens)
}

// bill counts the time, tokens and cost of an answer of the main model.
func (w *world) bill(p *process, a attempt) {
	p.values[answerTime.index] += a.took.Seconds()
	prompt, read := math.Round(promptTokens*(0.2+0.8*w.random.ExpFloat64())), 0.0
	if w.now-w.lastAnswer < cacheLife && w.random.Float64() > max(w.incident.misses, w.misses) {
		read = math.Round(cachedPart * prompt)
	}
	// A healthy month's long answers cost no more. A step in cost with a burst on top of it is rightly a surge.
	written := output
	written.perMillion /= w.rough.longer(w.now)
	dollars := p.use(written, a.tokens) + p.use(cacheRead, read) + p.use(cacheWrite, prompt-read)
	if w.lastAnswer = w.now; a.fate == looping {
		p.values[loopCost.index] += dollars
	}
}
