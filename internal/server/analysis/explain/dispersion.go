package explain

import "slices"

// Overdispersion is how far calls are from being independent. A session is refused turn after turn, a failure is
// retried, and one expensive call outweighs many cheap ones, so ten hits may be only one event. It is measured as
// the amount that one event brings, and evidence is divided by it, as in a quasi-Poisson model.
type overdispersion struct {
	// typical is about 1 where calls are refused one by one.
	typical float64
	// largest is the most that one call or session brought.
	largest float64
}

// sdkRequests is how often the official SDKs send a call that keeps failing.
const sdkRequests = 3

func (t *table) overdispersionOf(points []int32, counts func(i int32) bool) (d overdispersion) {
	var all sum
	var callSquares, clusterSquares, retried float64
	clusters := make([]sum, len(t.clusters))
	for _, i := range points {
		if p := &t.points[i]; counts(i) {
			all.add(p)
			clusters[p.cluster].add(p)
			callSquares, d.largest = callSquares+p.amount*p.amount, max(d.largest, p.amount)
			if p.retry {
				retried += p.amount
			}
		}
	}
	for _, cluster := range clusters[1:] {
		if surplus := cluster.amount - cluster.usual*ratio(all.amount, all.usual); surplus > 0 {
			clusterSquares, d.largest = clusterSquares+surplus*surplus, max(d.largest, surplus)
		}
	}
	d.typical = ratio(max(callSquares, clusterSquares), all.amount)
	if t.of.countsHits() {
		requestsPerCall := min(sdkRequests, 1/(1-ratio(retried, all.amount)))
		d.typical = max(d.typical, max(1, ratio(callSquares, all.amount))*requestsPerCall)
	}
	return d
}

func (t *table) overdispersionBefore() overdispersion {
	return t.overdispersionOf(t.everyPoint(), func(i int32) bool { return t.points[i].slice < 0 })
}

const (
	// leastSpread keeps the penalty finite for a suspect that is a single session.
	leastSpread = 1e-3
	// outlierFactor caps that penalty at this many times the largest of the other sessions.
	outlierFactor = 2
)

// overdispersionFor is what a suspect's evidence is divided by. It is measured on the other calls, since the suspect's
// own would make any true cause look like one large event. It grows if one session has most of the suspect's amount,
// because one large session proves little where others are nearly as large.
func (s *search) overdispersionFor(one *suspect, singles []*suspect) float64 {
	// Another user who stands out may be a second cause, and so says nothing about chance either.
	apart := append(slices.DeleteFunc(slices.Clone(singles), func(other *suspect) bool {
		return !other.standsOut || other.conditions[0].field != "user"
	}), one)
	others := s.overdispersionOf(s.left, func(i int32) bool {
		return s.points[i].slice >= 0 && !slices.ContainsFunc(apart, func(other *suspect) bool { return other.holds(i) })
	})
	clusters := make([]float64, len(s.clusters))
	for _, i := range one.members {
		if p := &s.points[i]; p.slice >= 0 && p.cluster != 0 {
			clusters[p.cluster] += p.amount
		}
	}
	typical, spread := max(s.earlier.typical, others.typical), max(1-ratio(slices.Max(clusters), one.now.amount), leastSpread)
	return max(typical, min(typical/(spread*spread), outlierFactor*max(s.earlier.largest, others.largest)))
}
