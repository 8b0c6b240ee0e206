package explain

import (
	"cmp"
	"slices"
)

// A condition is that a field has a value.
type condition struct {
	*column
	value int32
}

func (c condition) holds(point int32) bool { return c.of[point] == c.value }

func (c condition) public() Value { return Value{Field: c.field, Value: c.values[c.value]} }

// A suspect is a value, or a pair of values, with the points that have it.
type suspect struct {
	conditions []condition
	members    []int32
	history
	// share is its part of the excess.
	share float64
	// standsOut is set when the share is large, and well beyond what any null hypothesis expects.
	standsOut bool
	// evidence rejects the null hypothesis that suits it best. fit ranks suspects, by how sharply each separates hits from other calls.
	evidence, fit float64
}

func (s *suspect) holds(point int32) bool {
	return !slices.ContainsFunc(s.conditions, func(c condition) bool { return !c.holds(point) })
}

func (s *suspect) replaceable() bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return c.replaceable() })
}

// A value is new if its share of the calls before the window was under newShare times its share in the window.
const newShare = 0.2

// changed reports whether the suspect is a release, or the like, that came with the window.
func (s *suspect) changed(all *history) bool {
	return s.replaceable() && ratio(s.before.calls, all.before.calls) < newShare*ratio(s.now.calls, all.now.calls)
}

// mostSuspects bounds the work, since every pair of them is tried.
const mostSuspects = 48

// singles returns the values that have at least the given amount in the window.
func (s *search) singles(least float64) []*suspect {
	var all []*suspect
	for _, c := range s.columns {
		amounts := make([]float64, len(c.values))
		for _, i := range s.left {
			if p := &s.points[i]; p.slice >= 0 {
				amounts[c.of[i]] += p.amount
			}
		}
		for value, amount := range amounts {
			if amount < least {
				continue
			}
			if one := s.suspect(s.left, condition{c, int32(value)}); len(one.members) < len(s.left) {
				all = append(all, one)
			}
		}
	}
	for _, one := range all {
		s.weigh(one)
	}
	slices.SortStableFunc(all, func(a, b *suspect) int { return cmp.Compare(b.share, a.share) })
	return all[:min(len(all), mostSuspects)]
}

// suspect picks those of the points that meet the last condition. They meet the others already.
func (s *search) suspect(points []int32, conditions ...condition) *suspect {
	one, last := &suspect{conditions: conditions}, conditions[len(conditions)-1]
	for _, i := range points {
		if last.holds(i) {
			one.members = append(one.members, i)
			one.add(&s.points[i])
		}
	}
	return one
}

// overlap is the share of the calls, among those of either suspect, that belong to both.
// Slices of time are weighted by their excess, since the two may have had little in common before the rise.
func (s *search) overlap(a, b *suspect) float64 {
	var both history
	for _, i := range a.members {
		if b.holds(i) {
			both.add(&s.points[i])
		}
	}
	// A sample may hold a rare value's hits and none of its other calls.
	if a.now.calls+b.now.calls == 0 {
		return ratio(both.now.amount, a.now.amount+b.now.amount-both.now.amount)
	}
	var shared, either float64
	for i, slice := range s.all.slices {
		weight := max(0, slice.amount-s.usual()/timeSlices)
		shared += weight * both.slices[i].calls
		either += weight * (a.slices[i].calls + b.slices[i].calls - both.slices[i].calls)
	}
	return ratio(shared, either)
}
