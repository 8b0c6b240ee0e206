package explain

import "math"

// priorHits is how many imagined hits at the expected rate each value starts from, so that a few real ones move it little.
const priorHits = 10

// predict sets each point's usual amount from how its job, user, key, workspace and labels fared before the window.
// A new release so inherits the rate of the traffic that it took over.
func (t *table) predict() {
	var before sum
	hits := 0.0
	for i := range t.points {
		if p := &t.points[i]; p.slice < 0 {
			before.add(p)
			hits += min(1, math.Ceil(p.amount))
		}
	}
	// With no hit before, all calls are alike, and the level does not matter.
	rate := max(ratio(before.amount, before.calls), tiny)
	for i := range t.points {
		t.points[i].usual = t.points[i].calls * rate
	}
	prior := priorHits * max(ratio(before.amount, hits), tiny)
	for _, c := range t.columns {
		if c.replaceable() || c.field == "session" || c.field == "conversation" {
			continue
		}
		sums := make([]sum, len(c.values))
		for i, value := range c.of {
			if t.points[i].slice < 0 {
				sums[value].add(&t.points[i])
			}
		}
		for i, value := range c.of {
			t.points[i].usual *= (sums[value].amount + prior) / (sums[value].usual + prior)
		}
	}
}

func (t *table) everyPoint() []int32 {
	all := make([]int32, len(t.points))
	for i := range all {
		all[i] = int32(i)
	}
	return all
}
