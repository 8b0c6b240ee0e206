package batch

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/words"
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
func (e *estimate) describe(model string, rules assess.Rules) string {
	output, named := e.output/max(1, e.answers), rules.Model(call.ProviderAnthropic, model)
	usd, unknown := 0.0, 0
	for _, prompt := range e.prompts {
		retry := call.Attempt{Model: named, PricedAs: assess.PricedAs(model, named), Tokens: call.Tokens{call.Input: prompt, call.Output: output}}
		rules.PriceTable().PriceAttempt(&retry, call.ProviderAnthropic, call.TermBatch)
		if usd += retry.CostUSD; prompt == 0 || retry.UnpricedTokens > 0 {
			unknown++
		}
	}
	switch {
	case unknown > 0:
		return fmt.Sprintf("the cost cannot be estimated: the tokens or the price of %s are not known", words.Counted(unknown, "request"))
	case output == 0:
		return fmt.Sprintf("the prompts will cost about %s at batch prices; the batch has no answer to estimate the output from", words.Dollars(usd))
	default:
		return fmt.Sprintf("the retry will cost about %s at batch prices, if its answers average %s as the batch's others did", words.Dollars(usd), words.Counted(int(output), "token"))
	}
}
