package metrics

import "math"

// Tokens and cost take up to ten measurements a call, which in the SDK would be half of all
// that a call costs. They are tallied here and observed at collection, so they have no exemplars.

func (s *series) tally(amount float64) {
	for {
		old := s.total.Load()
		if s.total.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+amount)) {
			return
		}
	}
}

func (s *seriesSet) eachTally(observe func(s *series, total float64)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, one := range s.byKey {
		observe(one, math.Float64frombits(one.total.Load()))
	}
}
