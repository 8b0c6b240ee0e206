package outcome

import (
	"cmp"
	"slices"

	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/wire"
)

// An attempt is one model's turn at a request. Each handover ends one and starts the next.
type attempt struct {
	model string
	// output is the sum over the attempt's iterations.
	output int64
}

func attemptsOf(attempts []attempt, m *wire.Message, responder string) []attempt {
	running := ""
	for _, h := range m.Handovers {
		attempts = append(attempts, attempt{model: cmp.Or(h.From, running)})
		running = h.To
	}
	return append(attempts, attempt{model: cmp.Or(running, responder)})
}

// assignIterations says which attempt each iteration belongs to. An attempt may
// have several steps or none, and a step need not name its model.
func assignIterations(attempts []attempt, iterations []wire.Iteration) []int {
	owners := make([]int, len(iterations))
	last := len(attempts) - 1
	stepsLeft := 0
	for _, it := range iterations {
		if it.IsStep() {
			stepsLeft++
		}
	}
	at, named, refused := 0, "", false
	for i, it := range iterations {
		if refused && at < last {
			at, named = at+1, ""
		}
		refused = false
		if it.IsStep() {
			stepsLeft--
			var next int
			switch family := modelname.Family(it.Model); {
			case it.Type == "fallback_message" && stepsLeft == 0:
				next = last
			case family == "":
				next = max(at, last-stepsLeft) // Leave no later attempt without a step.
			default:
				next = attemptOfModel(attempts, at, family, named)
			}
			if next != at {
				at, named = next, ""
			}
			if it.Model != "" {
				// A handover may repeat the caller's alias; the iteration has the model's own name.
				attempts[at].model, named = it.Model, modelname.Family(it.Model)
			}
			attempts[at].output += it.Output
			refused = it.Output == 0 // Only a refusal ends a step with no output.
		}
		owners[i] = at
	}
	return owners
}

// attemptOfModel finds a step's attempt from at onwards. named is the model of that attempt's earlier steps.
func attemptOfModel(attempts []attempt, at int, family, named string) int {
	if ahead := slices.IndexFunc(attempts[at:], func(a attempt) bool { return modelname.Family(a.model) == family }); ahead >= 0 {
		return at + ahead
	}
	if named != "" && at < len(attempts)-1 {
		return at + 1
	}
	return at
}
