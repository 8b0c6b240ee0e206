package explain

import (
	"slices"

	"github.com/stopscope/stopscope/internal/call"
)

// A mistake or a cache miss is something that the caller did, and is known from the call itself, so it needs no test
// against chance. But it is often the effect of a release or the like, which says more. So it is named beside such a
// cause, and as the cause only where there is no other.

// symptomFields lists the fields of that kind that can add to a measure.
func (m Measure) symptomFields() []string {
	if m.countsHits() {
		return []string{"mistake"}
	}
	return []string{"mistake", "cache_miss"}
}

// symptomShare is how much of the excess must have a symptom for it to be named.
const symptomShare = 0.5

// symptom returns the mistake or cache miss that accounts for most of the excess among some points, or nil.
func (s *search) symptom(points []int32) (best *suspect) {
	for _, c := range s.symptoms {
		for value := 1; value < len(c.values); value++ {
			if c.values[value] == call.MistakeSpendLimitResent {
				continue // The limit rejects every call, resent or not.
			}
			one := s.suspect(points, condition{c, int32(value)})
			one.share = min(1, ratio(one.now.amount-one.before.amount*s.stretch(), s.excess))
			if one.share >= symptomShare && (best == nil || one.share > best.share) {
				best = one
			}
		}
	}
	return best
}

func (s *search) withSymptom(f finding) finding {
	if one := s.symptom(f.members); one != nil {
		f.with = slices.Insert(f.with, 0, one.conditions[0])
	}
	return f
}
