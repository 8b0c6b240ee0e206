package outcome

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

func TestIterationsPairWithAttempts(t *testing.T) {
	step := func(kind, model string, output int64) wire.Iteration {
		return wire.Iteration{Type: kind, Model: model, Tokens: wire.Tokens{Input: 1, Output: output}}
	}
	handover := func(from, to, category string) wire.Handover {
		return wire.Handover{From: from, To: to, Trigger: wire.Trigger{Present: true, Category: category}}
	}
	once := []wire.Handover{handover("a", "b", "cyber")}
	for name, c := range map[string]struct {
		handovers  []wire.Handover
		iterations []wire.Iteration
		// want has each entry's model, kind and billing.
		want []string
	}{
		"the refusing model took several steps": {once,
			[]wire.Iteration{step("message", "a", 5), step("message", "a", 0), step("fallback_message", "b", 5)},
			[]string{"a refused true", "a refused true", "b answer true"}},
		"the fallback took several steps": {once,
			[]wire.Iteration{step("message", "a", 0), step("message", "b", 5), step("fallback_message", "b", 5)},
			[]string{"a refused false", "b answer true", "b answer true"}},
		"entries name no model": {once,
			[]wire.Iteration{step("message", "", 0), step("compaction", "", 5), step("message", "", 5), step("fallback_message", "", 5)},
			[]string{"a refused false", "b compaction true", "b answer true", "b answer true"}},
		"the refusing model has no entry": {once,
			[]wire.Iteration{step("fallback_message", "b", 5)},
			[]string{"b answer true"}},
		"an advisor is paid whatever follows": {once,
			[]wire.Iteration{step("advisor_message", "z", 5), step("message", "a", 0), step("fallback_message", "b", 5)},
			[]string{"z advisor true", "a refused false", "b answer true"}},
		"each refusal has its own category": {[]wire.Handover{handover("a", "b", "bio"), handover("b", "c", "a_later_one")},
			[]wire.Iteration{step("message", "a", 0), step("message", "b", 0), step("fallback_message", "c", 5)},
			[]string{"a refused true", "b refused unknown", "c answer true"}},
	} {
		m := &wire.Message{Recognized: true, StopReason: "end_turn", Handovers: c.handovers, Iterations: c.iterations}
		var got []string
		for _, s := range Judge(Exchange{Operation: call.OpMessages, Head: wire.Head{Status: 200}, Message: m}, Billing{}).Spends {
			got = append(got, fmt.Sprint(s.Model, " ", s.Kind, " ", s.Billed))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
