package outcome

import (
	"cmp"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/wire"
)

const (
	categoryNone = "none"
	// maxIteration is the longest chain of fallbacks that the API accepts.
	maxIteration = 3
)

// A Refusal is one model's refusal, whether or not another then answered.
type Refusal struct {
	Model, Category, Phase, Billed string
	// Iteration is how many refusals came before it in the call.
	Iteration int
	Result    string
}

// A Fallback is a request on which a fallback model ran.
type Fallback struct {
	Model, Via, Result string
}

// findRefusals gives attempt i the refusal v.Refusals[i], if it has one.
func (v *Verdict) findRefusals(attempts []attempt, m *wire.Message, clientRetry bool, billing Billing) {
	add := func(trigger wire.Trigger, produced bool, result string) {
		i := len(v.Refusals)
		d := Refusal{Model: attempts[i].model, Category: catalog.Unknown, Phase: call.BeforeOutput, Iteration: i, Result: result}
		if trigger.Present {
			d.Category = cmp.Or(trigger.Category, categoryNone)
		}
		if produced || attempts[i].output > 0 {
			d.Phase = call.MidOutput
		}
		if clientRetry {
			d.Iteration++
		}
		d.Iteration, d.Billed = min(d.Iteration, maxIteration), billing.of(d.Category, d.Phase)
		v.Refusals = append(v.Refusals, d)
	}
	for _, h := range m.Handovers {
		add(h.Trigger, h.AfterContent, "handed_over")
	}
	if m.StopReason != call.StopRefusal {
		return
	}
	result := "returned"
	if m.RecommendsModel {
		result = "fallback_unavailable"
	}
	hasOutput := len(m.Iterations) == 0 && m.Usage.Output > 0 && !m.Usage.OutputIsEarly
	add(m.StopDetails, m.AttemptHasContent || m.IncompleteBlock != "" || hasOutput, result)
}

func (v *Verdict) findFallback(lastModel string, m *wire.Message, clientRetry bool) {
	f := Fallback{Model: lastModel, Via: call.ViaServer, Result: "rescued"}
	switch {
	case len(m.Handovers) > 0:
	case clientRetry:
		f.Via = call.ViaClient
	case slices.ContainsFunc(m.Iterations, func(it wire.Iteration) bool { return it.Type == "fallback_message" }):
		f.Result = "sticky"
	default:
		return
	}
	f.Result = cmp.Or(failedFallbacks[m.StopReason], f.Result)
	v.Fallback = f
}

// failedFallbacks are the results of a fallback that gave no answer, by its stop reason.
var failedFallbacks = map[string]string{"": "interrupted", call.StopRefusal: "refused"}

// MarkClientFallback makes a record what it would have been, had the caller said that it retries a refusal.
func MarkClientFallback(r *call.Record) {
	if r.Fallback.Via != "" {
		return
	}
	r.Fallback = call.Fallback{Model: cmp.Or(r.ServedModel, r.Model), Via: call.ViaClient, Result: cmp.Or(failedFallbacks[r.StopReason], "rescued")}
	for i := range r.Attempts {
		if a := &r.Attempts[i]; a.Refused() {
			a.Refusal.Iteration = min(a.Refusal.Iteration+1, maxIteration)
		}
	}
}
