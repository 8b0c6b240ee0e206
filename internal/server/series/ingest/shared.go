package ingest

import (
	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/summed"
)

// Spans of time, in milliseconds.
const (
	// A value that has not changed is written again after this long.
	repeatAfter = 30_000
	// A process's gauge counts for this long.
	gaugeLife = 150_000
)

// A sharedSeries is written on behalf of several processes of a job.
type sharedSeries struct {
	labels labels.Labels
	users  int
	weight float64
	// t and v are its last sample.
	t int64
	v float64
	// gauges has the processes' last values, if it combines gauges.
	gauges map[*process]reading
}

func (f *fleet) join(p *process, ls labels.Labels, weight float64) *sharedSeries {
	s := p.job.shared[ls.Hash()]
	if s == nil {
		s = &sharedSeries{labels: ls, weight: weight}
		p.job.shared[ls.Hash()] = s
		f.charge(p.job, weight)
	}
	s.users++
	return s
}

func (f *fleet) leave(p *process, s *sharedSeries) {
	if s == nil {
		return
	}
	delete(s.gauges, p)
	if s.users--; s.users == 0 {
		delete(p.job.shared, s.labels.Hash())
		f.charge(p.job, -s.weight)
	}
}

// put moves a sample behind the last one, since the processes' exports do not arrive in order.
func (s *sharedSeries) put(a *appender, t int64, v float64) error {
	s.t, s.v = max(t, s.t+1), v
	return a.put(s.labels, s.t, v)
}

func (s *sharedSeries) addIncrease(a *appender, t int64, increase float64, keepZeros bool) error {
	if increase > 0 || keepZeros && t-s.t >= repeatAfter {
		return s.put(a, t, increase)
	}
	return nil
}

// addToTotal keeps a counter. After a silence it first repeats the old total, from which alerts measure the rise.
func (s *sharedSeries) addToTotal(a *appender, t int64, increase float64) error {
	if t-s.t >= repeatAfter {
		if err := s.put(a, t-1, s.v); err != nil {
			return err
		}
	}
	if increase == 0 {
		return nil
	}
	return s.put(a, t, s.v+increase)
}

// combine follows each change of a sum. The rate limits change with every call, so they are only sampled.
func (s *sharedSeries) combine(a *appender, op summed.Operation, p *process, t int64, v float64) error {
	if s.gauges == nil {
		s.gauges = map[*process]reading{}
	}
	before, had := s.gauges[p]
	s.gauges[p] = reading{t: t, v: v}
	if t-s.t < 2*repeatAfter && (op != summed.Sum || had && before.v == v) {
		return nil
	}
	for other, r := range s.gauges {
		if t-r.t > gaugeLife {
			delete(s.gauges, other)
		} else if other != p {
			v = op.Combine(v, r.v)
		}
	}
	return s.put(a, t, v)
}
