package sim_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sim"
)

func calls(seed uint64, n int) []sim.Call {
	r, all := rand.New(rand.NewPCG(seed, 0)), make([]sim.Call, n)
	for i := range all {
		all[i] = sim.Any(r)
	}
	return all
}

func TestASeedGivesTheSameBytes(t *testing.T) {
	bodies := func(seed uint64) (all []byte) {
		for _, c := range calls(seed, 300) {
			reply := c.Reply(time.Time{})
			all = append(append(all, reply.Head...), reply.Tail...)
		}
		return all
	}
	if first := bodies(1); !bytes.Equal(first, bodies(1)) || bytes.Equal(first, bodies(2)) {
		t.Error("the bodies must depend on the seed and on nothing else")
	}
}

func TestAnyReachesEveryValueOfEveryCounter(t *testing.T) {
	total := sim.Ledger{}
	for _, c := range calls(1, 20_000) {
		total.Merge(c.Ledger())
	}
	leftOut := []string{"claude.requests operation=other", "claude.errors type=malformed_request", "claude.cost.usd billed=false", "claude.stop_reasons resumable=true"}
	series := slices.Collect(maps.Keys(total))
	for _, m := range catalog.Metrics {
		ofLinks := slices.Contains(m.Labels, catalog.Mistake) || slices.Contains(m.Labels, catalog.CacheMiss) // One call cannot show those.
		if m.Kind != catalog.Counter || !strings.HasPrefix(m.Name, "claude.") || ofLinks || sim.Timed(m.Name) {
			continue
		}
		labels := []string{"provider=anthropic"}
		for _, l := range m.Labels {
			if l == catalog.Provider || l == catalog.Operation && m != catalog.Requests {
				continue
			}
			for _, value := range l.Values {
				labels = append(labels, l.Name+"="+value)
			}
		}
		for _, label := range labels {
			has := func(s string) bool {
				inside, ok := strings.CutPrefix(strings.TrimSuffix(s, "}"), m.Name+"{")
				return ok && slices.Contains(strings.Split(inside, ","), label)
			}
			if !slices.ContainsFunc(series, has) && !slices.Contains(leftOut, m.Name+" "+label) {
				t.Errorf("no call counts %s with %s", m.Name, label)
			}
		}
	}
}

func TestLedgerOfARefusalRescuedMidOutput(t *testing.T) {
	c := sim.Call{Model: sim.Fable, Fallbacks: []sim.Model{sim.Opus}, Stream: true, StopReason: "end_turn", Attempts: []sim.Attempt{
		{Model: sim.Fable, Usage: sim.Usage{Output: 1_000_000}, Category: "cyber"},
		{Model: sim.Opus, Usage: sim.Usage{Input: 2_000_000}},
	}}
	const (
		first  = "model=claude-fable-5-2,operation=messages,"
		second = "model=claude-opus-4-8,operation=messages,"
	)
	want := sim.Ledger{
		"claude.requests{" + first + "outcome=completed,provider=anthropic}":                                                                   1,
		"claude.stop_reasons{" + first + "provider=anthropic,stop_reason=end_turn}":                                                            1,
		"claude.fallbacks{" + first + "provider=anthropic,result=rescued,to_model=claude-opus-4-8,via=server}":                                 1,
		"claude.refusals{billed=true,category=cyber,fallback_iteration=0," + first + "phase=mid_output,provider=anthropic,result=handed_over}": 1,
		"claude.tokens{billed=true,category=cyber,kind=refused," + first + "provider=anthropic,type=output}":                                   1e6,
		"claude.cost.usd{billed=true,category=cyber,kind=refused," + first + "provider=anthropic,type=output}":                                 40,
		"claude.tokens{billed=true,kind=answer," + second + "provider=anthropic,type=input}":                                                   2e6,
		"claude.cost.usd{billed=true,kind=answer," + second + "provider=anthropic,type=input}":                                                 10,
	}
	if diff := cmp.Diff(want, c.Ledger()); diff != "" {
		t.Error(diff)
	}
}

func TestDiffFindsWhatIsMissingExtraOrOffByOne(t *testing.T) {
	want := sim.Ledger{"claude.tokens{}": 1e12, "missing": 1, "claude.cost.usd{}": 0.3}
	got := sim.Ledger{"claude.tokens{}": 1e12 + 1, "extra": 1, "claude.cost.usd{}": 0.3 + 1e-16}
	if wrong := want.Diff(got); len(wrong) != 3 {
		t.Errorf("want three differences, got %q", wrong)
	}
}
