package alertsim

import (
	"time"

	"github.com/stopscope/stopscope/internal/summed"
)

// sums writes the job's series, which the alerts read, from what its processes report in each tick.
type sums struct {
	memory *memory
	// keepsRaw also has each process write its own series, from which Prometheus's rules must make the same sums.
	keepsRaw bool
	// byShape is by the index of a shape.
	byShape []sum
}

type sum struct {
	summed.Series
	stored   *series
	value    float64
	reported bool
}

func newSums(m *memory) *sums {
	all := &sums{memory: m, byShape: make([]sum, len(shapes))}
	for i, s := range shapes {
		all.byShape[i].Series, _ = summed.Of(s.metric)
	}
	return all
}

func (all *sums) add(of *shape, value float64) {
	s := &all.byShape[of.index]
	if s.reported {
		value = s.Operation.Combine(s.value, value)
	}
	s.value, s.reported = value, s.Name != ""
}

func (all *sums) write(at time.Duration) {
	t := millis(at)
	for i := range all.byShape {
		s := &all.byShape[i]
		if !s.reported {
			continue
		}
		if s.stored == nil {
			s.stored = all.memory.series(shapes[i].named(s.Name))
		}
		s.stored.add(t, s.value)
		s.reported = false
	}
}
