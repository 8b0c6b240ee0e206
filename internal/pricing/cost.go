package pricing

import (
	"slices"

	"github.com/stopscope/stopscope/internal/call"
)

// WebSearch is the one server tool that has a price of its own.
const WebSearch = "web_search"

// Price writes the cost of each of a record's attempts. It reads only what the record's flat form keeps,
// so a stored call is priced as a live one is.
func (t *Table) Price(r *call.Record) {
	for i := range r.Attempts {
		t.PriceAttempt(&r.Attempts[i], r.Provider, r.Terms)
	}
}

// Reprice prices a stored call anew. It reports false, and changes nothing, if the stored cost is the better one:
// the call is from a release that did not record its terms, or this table lacks a price that was known then.
func (t *Table) Reprice(r *call.Record) bool {
	var room [2]call.Attempt
	anew := append(room[:0], r.Attempts...)
	for i := range anew {
		a := &anew[i]
		a.Tools = slices.Clone(a.Tools)
		t.PriceAttempt(a, r.Provider, r.Terms)
		if a.UnpricedTokens > r.Attempts[i].UnpricedTokens || r.Terms == 0 && a.Billed != call.Free && a.Tokens != (call.Tokens{}) {
			return false
		}
	}
	copy(r.Attempts, anew)
	return true
}

// Discounted takes a provider's discount off a cost at list prices.
func (t *Table) Discounted(provider string, usd float64) float64 {
	return usd * (1 - t.discounts[provider])
}

// PriceAttempt writes one attempt's cost. Free tokens have no cost and need no price.
func (t *Table) PriceAttempt(a *call.Attempt, provider string, terms call.Terms) {
	a.CostUSD, a.TokenCostUSD, a.UnpricedTokens = 0, [call.TokenTypes]float64{}, 0
	for i := range a.Tools {
		a.Tools[i].CostUSD = 0
	}
	if a.Billed == call.Free {
		return
	}
	m, paidShare := t.find(provider, a.Model.Name, a.PricedAs), t.Discounted(provider, 1)
	steps := a.Steps
	if len(steps) == 0 {
		steps = []call.Tokens{a.Tokens}
	}
	for _, step := range steps { // The length of each one's prompt can change its rates.
		perMillion := m.ratesFor(a.Kind, step, terms)
		for i, n := range step {
			if r := perMillion[i]; !r.known {
				a.UnpricedTokens += n
			} else if n > 0 {
				a.TokenCostUSD[i] += call.CostAt(call.RoundRate(r.usd*t.factor(m, r, terms, paidShare)), n)
			}
		}
	}
	for _, usd := range a.TokenCostUSD {
		a.CostUSD += usd
	}
	for i := range a.Tools {
		if tool := &a.Tools[i]; tool.Name == WebSearch {
			tool.CostUSD = float64(tool.Requests) * t.webSearch * paidShare / 1000
			a.CostUSD += tool.CostUSD
		}
	}
}

func (t *Table) factor(m *model, r rate, terms call.Terms, paidShare float64) float64 {
	factor := 1.0
	if !r.final {
		factor = paidShare
	}
	if terms.Has(call.TermBatch) {
		factor *= t.batchFactor
	}
	switch { // Each pays for where the model runs, so they do not add up.
	case terms.Has(call.TermGovCloud) && !r.final:
		factor *= t.govCloudFactor
	case terms.Has(call.TermUS):
		factor *= m.usFactor
	case terms.Has(call.TermRegional) && !r.final:
		factor *= m.regionalFactor
	}
	return factor
}

var noRates rates

func (m *model) ratesFor(kind string, step call.Tokens, terms call.Terms) *rates {
	if m == nil {
		return &noRates
	}
	fast := terms.Has(call.TermFast) && kind != call.KindAdvisor // The speed is the executor's.
	long := m.longPromptAbove > 0 && step.Prompt() > m.longPromptAbove
	switch {
	case fast && long:
		return &noRates
	case fast:
		return &m.fast
	case long:
		return &m.longPrompt
	default:
		return &m.standard
	}
}
