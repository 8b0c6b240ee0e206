package claudecode

import (
	"math"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/wire"
)

// Claude Code works out its cost_usd from the whole response, at list prices, but exports only part of the usage.
// The cost therefore gives the rest away. Taking that, and not the cost itself, lets the user's own prices and
// the rules on free refusals apply.

const (
	// costTolerance allows for a cost in whole millionths of a dollar.
	costTolerance = 0.6e-6
	// maxSearches is far more than one request makes.
	maxSearches = 200
)

// explainCost adds to a usage the web searches, US inference and 1-hour cache writes that make its list price
// the reported one. It takes the simplest explanation that is exact, and changes nothing if there is none.
func explainCost(u *wire.Usage, provider, model string, reported float64) {
	list, terms := assess.Rules{}, call.TermsKnown
	if u.Speed == "fast" {
		terms |= call.TermFast
	}
	named, sent := list.Model(provider, model), outcome.TokensOf(u.Tokens)
	price := func(tokens call.Tokens, more call.Terms, searches int64) float64 {
		a := call.Attempt{Model: named, Tokens: tokens, Tools: []call.ToolUse{{Name: pricing.WebSearch, Requests: searches}}}
		if list.PriceTable().PriceAttempt(&a, provider, terms|more); a.UnpricedTokens > 0 {
			return math.NaN()
		}
		return a.CostUSD
	}
	var unsplit int64
	if u.CacheWrite5m+u.CacheWrite1h == 0 {
		unsplit = sent[call.CacheWrite5m]
	}
	withLong := func(n int64) call.Tokens {
		tokens := sent
		tokens[call.CacheWrite5m] -= n
		tokens[call.CacheWrite1h] += n
		return tokens
	}
	try := func(long int64, where call.Terms, searches int64) bool {
		exact := math.Abs(price(withLong(long), where, searches)-reported) <= costTolerance
		if exact {
			u.CacheWrite1h += long
			u.ServerTools[0] = wire.ServerTool{Name: pricing.WebSearch, Requests: searches}
			if where == call.TermUS {
				u.InferenceGeo = "us"
			}
		}
		return exact
	}
	if !(reported > 0) || math.IsNaN(price(sent, 0, 0)) {
		return
	}
	places := []call.Terms{0, call.TermUS}
	if provider == call.ProviderBedrock || provider == call.ProviderVertex {
		places[1] = call.TermRegional // The same premium. The model's id tells it, so here it is only ruled out as a cause.
	}
	for _, searched := range []bool{false, true} {
		for _, where := range places {
			for _, long := range []int64{0, unsplit} {
				searches := 0.0
				if searched {
					searches = math.Round((reported - price(withLong(long), where, 0)) / price(call.Tokens{}, 0, 1))
				}
				if 0 <= searches && searches <= maxSearches && try(long, where, int64(searches)) {
					return
				}
			}
		}
	}
	// One request may write to both caches.
	short, long := price(sent, 0, 0), price(withLong(unsplit), 0, 0)
	if short < reported && reported < long {
		try(int64(math.Round(float64(unsplit)*(reported-short)/(long-short))), 0, 0)
	}
}

// takeReportedCost prices a Claude model that the table does not know yet at what Claude Code reported.
// For another vendor's model, behind a gateway, that would be a guess.
func takeReportedCost(r *call.Record, rules assess.Rules, reported float64) {
	if len(r.Attempts) == 0 || !(reported > 0) {
		return
	}
	if a := &r.Attempts[len(r.Attempts)-1]; a.UnpricedTokens > 0 && modelname.IsClaude(a.Model.Name) {
		a.CostUSD, a.UnpricedTokens = rules.PriceTable().Discounted(r.Provider, reported), 0
		rules.Restore(r)
	}
}
