package batch

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
)

// An estimate guesses what a retry will cost. A refusal reports the tokens of its prompt;
// the length of the answer is taken from the answers that the batch did get.
type estimate struct {
	// prompts has the tokens of each request that is retried.
	prompts         []int64
	answers, output int64
}

func (e *estimate) addAnswer(r *call.Record) {
	e.answers, e.output = e.answers+1, e.output+r.Usage().Tokens[call.Output]
}

// describe prices each prompt as uncached, since another model has nothing in its cache.
func (e *estimate) describe(model string, prices *pricing.Table) string {
	output := e.output / max(1, e.answers)
	usd, unknown := 0.0, 0
	for _, prompt := range e.prompts {
		spend := outcome.Spend{Model: model, Billed: call.Billed, Tokens: call.Tokens{call.Input: prompt, call.Output: output}}
		cost := prices.Price(spend, pricing.Terms{Provider: call.ProviderAnthropic, Batch: true})
		if usd += cost.USD[call.Input] + cost.USD[call.Output]; prompt == 0 || cost.Unpriced > 0 {
			unknown++
		}
	}
	switch {
	case unknown > 0:
		return fmt.Sprintf("the cost cannot be estimated: the tokens or the price of %s are not known", counted(unknown, "request"))
	case output == 0:
		return fmt.Sprintf("the prompts will cost about %s at batch prices; the batch has no answer to estimate the output from", dollars(usd))
	default:
		return fmt.Sprintf("the retry will cost about %s at batch prices, if its answers average %s as the batch's others did", dollars(usd), counted(int(output), "token"))
	}
}
