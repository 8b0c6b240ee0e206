package assess

import (
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
)

// writeAttempts lists the models in the order in which they ran. A refusal has its entry even if it used nothing.
func (a *assessment) writeAttempts(v *outcome.Verdict) {
	spends := v.Spends
	for turn := 0; turn < len(v.Refusals) || len(spends) > 0; turn++ {
		first := len(a.record.Attempts)
		for ; len(spends) > 0 && spends[0].Attempt <= turn; spends = spends[1:] {
			a.entry(first, spends[0]).AddStep(spends[0].Tokens)
		}
		if turn < len(v.Refusals) {
			d := v.Refusals[turn]
			entry := a.entry(first, outcome.Spend{Model: d.Model, Kind: call.KindRefused, Billed: d.Billed, Category: d.Category})
			entry.Refusal = call.Refusal{Phase: d.Phase, Iteration: d.Iteration, Result: d.Result}
		}
	}
	for _, tool := range v.ServerTools {
		if tool.Requests > 0 {
			entry := a.entry(0, v.Last)
			entry.Tools = append(entry.Tools, call.ToolUse{Name: call.CleanText(tool.Name), Requests: tool.Requests})
		}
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
	r.Attempts = append(r.Attempts, call.Attempt{Model: model, PricedAs: PricedAs(s.Model, model), Kind: s.Kind, Billed: s.Billed, Category: category})
	return &r.Attempts[len(r.Attempts)-1]
}

// PricedAs is the [call.Attempt.PricedAs] of an id and the model that it stands for.
func PricedAs(id string, model call.Model) string {
	if id == model.Name {
		return ""
	}
	if spelling := pricing.SpellingOf(id); spelling != model.Name {
		return call.CleanText(spelling)
	}
	return ""
}
