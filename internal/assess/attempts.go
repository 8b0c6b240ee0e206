package assess

import (
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
)

// writeAttempts lists the models in the order in which they ran. A decline has its entry even if it used nothing.
func (a *assessment) writeAttempts(v *outcome.Verdict, terms pricing.Terms) {
	prices, spends := a.PriceTable(), v.Spends
	for turn := 0; turn < len(v.Declines) || len(spends) > 0; turn++ {
		first := len(a.record.Attempts)
		for ; len(spends) > 0 && spends[0].Attempt <= turn; spends = spends[1:] {
			// Each step is priced alone, since the length of its prompt can change the rate.
			entry, cost := a.entry(first, spends[0]), prices.Price(spends[0], terms)
			entry.Tokens.Add(spends[0].Tokens)
			entry.UnpricedTokens += cost.Unpriced
			for i, usd := range cost.USD {
				entry.TokenCostUSD[i] += usd
				entry.CostUSD += usd
			}
		}
		if turn < len(v.Declines) {
			d := v.Declines[turn]
			entry := a.entry(first, outcome.Spend{Model: d.Model, Kind: call.KindRefused, Billed: d.Billed, Category: d.Category})
			entry.Decline = call.Decline{Phase: d.Phase, Iteration: d.Iteration, Result: d.Result}
		}
	}
	for _, tool := range v.ServerTools {
		if tool.Requests == 0 {
			continue
		}
		use, entry := call.ToolUse{Name: call.CleanText(tool.Name), Requests: tool.Requests}, a.entry(0, v.Last)
		if entry.Billed != call.Free {
			use.CostUSD = prices.ToolCost(tool)
		}
		entry.Tools, entry.CostUSD = append(entry.Tools, use), entry.CostUSD+use.CostUSD
	}
}

// entry finds the last attempt, from first on, that a spend belongs to, or adds one.
func (a *assessment) entry(first int, s outcome.Spend) *call.Attempt {
	r, model, category := a.record, a.model(s.Model), call.CleanText(s.Category)
	for i := len(r.Attempts) - 1; i >= first; i-- {
		if e := &r.Attempts[i]; e.Model.Name == model.Name && e.Kind == s.Kind && e.Billed == s.Billed && e.Category == category {
			return e
		}
	}
	r.Attempts = append(r.Attempts, call.Attempt{Model: model, Kind: s.Kind, Billed: s.Billed, Category: category})
	return &r.Attempts[len(r.Attempts)-1]
}
