package explain

import (
	"math"
	"slices"
)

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
	rate := max(ratio(before.amount, before.calls), 1e-9)
	for i := range t.points {
		t.points[i].usual = t.points[i].calls * rate
	}
	// Each value starts from ten imagined hits at the expected rate, so that a few real ones move it little.
	prior := 10 * max(ratio(before.amount, hits), 1e-9)
	for _, c := range t.columns {
		if c.replaceable() || c.field == "session" {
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

// Clumps say how much amount comes in one piece: about 1 where calls are refused one by one, and more where a session
// is refused turn after turn, a failure is retried, or a few calls are dear. Evidence is counted in such pieces.
type clumps struct{ usual, largest float64 }

func (t *table) clumpsOf(points []int32, counts func(i int32) bool) (c clumps) {
	var all sum
	var alone, retried, squares float64
	clusters := make([]sum, len(t.clusters))
	for _, i := range points {
		if p := &t.points[i]; counts(i) {
			all.add(p)
			clusters[p.cluster].add(p)
			alone, c.largest = alone+p.amount*p.amount, max(c.largest, p.amount)
			if p.retry {
				retried += p.amount
			}
		}
	}
	for _, cluster := range clusters[1:] {
		if surplus := cluster.amount - cluster.usual*ratio(all.amount, all.usual); surplus > 0 {
			squares, c.largest = squares+surplus*surplus, max(c.largest, surplus)
		}
	}
	c.usual = ratio(max(alone, squares), all.amount)
	if t.of != Cost {
		const attempts = 3 // As in the official SDKs.
		c.usual = max(c.usual, max(1, ratio(alone, all.amount))*min(attempts, 1/(1-ratio(retried, all.amount))))
	}
	return c
}

func (t *table) clumpsBefore() clumps {
	return t.clumpsOf(t.everyPoint(), func(i int32) bool { return t.points[i].slice < 0 })
}

func (t *table) everyPoint() []int32 {
	all := make([]int32, len(t.points))
	for i := range all {
		all[i] = int32(i)
	}
	return all
}

// clumpFor is the size of the pieces in which a suspect's evidence is counted. It comes from the other calls, or a
// true cause would pass for one clump. But one large session proves little where other sessions are nearly as large.
func (s *search) clumpFor(one *suspect, singles []*suspect) float64 {
	// Another user who stands out may be a second cause, and is no measure of chance either.
	apart := append(slices.DeleteFunc(slices.Clone(singles), func(other *suspect) bool {
		return !other.standsOut || other.conditions[0].field != "user"
	}), one)
	others := s.clumpsOf(s.left, func(i int32) bool {
		return s.points[i].slice >= 0 && !slices.ContainsFunc(apart, func(other *suspect) bool { return other.holds(i) })
	})
	clusters := make([]float64, len(s.clusters))
	for _, i := range one.members {
		if p := &s.points[i]; p.slice >= 0 && p.cluster != 0 {
			clusters[p.cluster] += p.amount
		}
	}
	usual, spread := max(s.earlier.usual, others.usual), max(1-ratio(slices.Max(clusters), one.now.amount), 1e-3)
	return max(usual, min(usual/(spread*spread), 2*max(s.earlier.largest, others.largest)))
}
