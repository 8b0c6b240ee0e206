package assess

import (
	"math"

	"github.com/stopscope/stopscope/internal/call"
)

// Restore gives a record that came from another process what its flat form left out: which of its models are
// listed and, if its sender is of an earlier release, how its cost divides among the types of token. No total changes.
func (rules Rules) Restore(r *call.Record) {
	prices := rules.PriceTable()
	list := func(m *call.Model) { m.Listed = m.Name != "" && prices.Lists(r.Provider, m.Name) }
	list(&r.Model)
	list(&r.ServedModel)
	list(&r.Fallback.Model)
	for i := range r.Attempts {
		a := &r.Attempts[i]
		list(&a.Model)
		usd := a.CostUSD
		for _, tool := range a.Tools {
			usd -= tool.CostUSD
		}
		if math.Abs(usd-sum(a.TokenCostUSD)) <= 1e-9*a.CostUSD {
			continue
		}
		listed := call.Attempt{Model: a.Model, Kind: a.Kind, Tokens: a.Tokens}
		prices.PriceAttempt(&listed, r.Provider, r.Terms)
		weights := listed.TokenCostUSD
		if listed.UnpricedTokens > 0 { // The sender has a price that this table lacks.
			for t, n := range a.Tokens {
				weights[t] = float64(n) * usualRatios[t]
			}
		}
		if total := sum(weights); total > 0 {
			for t, weight := range weights {
				a.TokenCostUSD[t] = max(usd, 0) * weight / total
			}
		}
	}
}

// usualRatios are the prices of most models' tokens, as multiples of their input's.
var usualRatios = [call.TokenTypes]float64{call.Input: 1, call.Output: 5, call.CacheRead: 0.1, call.CacheWrite5m: 1.25, call.CacheWrite1h: 2}

func sum(byType [call.TokenTypes]float64) (total float64) {
	for _, usd := range byType {
		total += usd
	}
	return total
}
