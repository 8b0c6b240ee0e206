package explain

import (
	"cmp"
	"math"
	"slices"
)

const (
	mostCauses = 3
	// mostTrials bounds how many suspects are tested for each cause.
	mostTrials = 8
	// leastRise is the factor by which the window must exceed the time before, with riseEvidence behind it.
	leastRise    = 1.2
	riseEvidence = 4
	// leastShare is the part of the excess that a cause must have.
	leastShare = 0.25
	// leastOdds is the odds ratio by which that part must exceed what any null hypothesis expects.
	leastOdds = 3
	// leastEvidence is needed against a cause, however few values its field has.
	leastEvidence = 6
	// A pair has more ways to fit by chance, and is harder to act on. So its fit is divided by pairHandicap,
	// and must then beat its halves' by pairEvidence.
	pairHandicap = 1.1
	pairEvidence = 3
	// together is the overlap from which two values are one finding.
	together = 0.9
	// A release with takeoverShare of the excess may be blamed on its timing alone. That is weaker proof
	// than a comparison, so it takes timingFactor times the evidence.
	takeoverShare = 0.8
	timingFactor  = 2
)

// A finding is a cause, and the values that name the same calls.
type finding struct {
	*suspect
	with  []condition
	job   string
	isNew bool
}

// A search looks for one cause among the points that earlier ones have left.
type search struct {
	*table
	left []int32
	all  history
	// excess is that of the whole window.
	excess  float64
	earlier overdispersion
}

// find reports whether there is a clear rise, and what accounts for it.
func (t *table) find() (rose bool, findings []finding) {
	t.predict()
	s := &search{table: t, left: t.everyPoint(), earlier: t.overdispersionBefore()}
	s.addUp()
	s.excess = s.all.now.amount - s.usual()
	rose = s.isUp() && s.isClearlyUp()
	for len(findings) < mostCauses && s.isUp() {
		f, ok := s.best()
		if !ok {
			break
		}
		findings, s.left = append(findings, s.withSymptom(f)), slices.DeleteFunc(s.left, f.holds)
		s.addUp()
	}
	if len(findings) == 0 && s.isUp() {
		// Repeats of one call are one event, which is no clear rise, and still the cause of what the reader sees.
		if one := s.symptom(s.left); one != nil && (rose || s.of.countsHits() && one.now.amount >= riseEvidence) {
			findings = append(findings, finding{suspect: one, job: s.jobOf(one)})
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return cmp.Compare(b.share, a.share) })
	return rose, findings
}

func (s *search) addUp() {
	s.all = history{}
	for _, i := range s.left {
		s.all.add(&s.points[i])
	}
}

// stretch is how many times larger the window is than the time before: in calls, or for cost in time.
func (s *search) stretch() float64 {
	if s.of == Cost {
		return ratio(s.to.Sub(s.from).Hours(), s.from.Sub(s.start).Hours())
	}
	return ratio(s.all.now.calls, s.all.before.calls)
}

// usual is the amount that the window would have had without a rise.
func (s *search) usual() float64 { return s.all.before.amount * s.stretch() }

// isUp reports whether enough of the excess is left to have a cause. With no earlier calls every hit counts as
// excess, but cost and latency are never zero and so cannot be judged.
func (s *search) isUp() bool {
	now := s.all.now.amount
	return (s.of.countsHits() || s.all.before.calls > 0) && now > leastRise*s.usual() && now-s.usual() >= leastShare*s.excess
}

func (s *search) isClearlyUp() bool {
	now, stretch := s.all.now.amount, s.stretch()
	if s.all.before.calls == 0 {
		return now > riseEvidence*s.earlier.typical
	}
	return surprise(now, now+s.all.before.amount, stretch/(1+stretch)) > riseEvidence*s.earlier.typical
}

// weigh tests a suspect against each null hypothesis, and keeps the result that favours it most.
func (s *search) weigh(one *suspect) {
	hypotheses, expected := s.nullHypotheses(one), 0.0
	one.evidence = math.Inf(1)
	for _, h := range hypotheses {
		expected, one.evidence = max(expected, h.share(&s.all)), min(one.evidence, h.rejection(&one.history, &s.all))
	}
	own := one.now.amount - s.usualShare(one)*s.usual()
	one.share = min(1, own/s.excess)
	one.standsOut = one.share >= leastShare && odds(own/(s.all.now.amount-s.usual())) >= leastOdds*odds(expected)
	// Ranked by evidence alone, cost would blame whoever had the most expensive session.
	if one.fit = one.evidence * one.share; s.of != Cost {
		one.fit = hypotheses[0].rejection(&one.history, &s.all)
	}
}

// usualShare is the part of the usual amount that is the suspect's own, or that it inherited.
func (s *search) usualShare(one *suspect) float64 {
	share := ratio(one.before.amount, s.all.before.amount)
	if one.replaceable() {
		return max(share, ratio(one.now.usual, s.all.now.usual))
	}
	return share
}

func (s *search) best() (finding, bool) {
	singles := s.singles(leastShare * s.excess)
	suspects := slices.DeleteFunc(slices.Concat(singles, s.pairs(singles)), func(one *suspect) bool { return !one.standsOut })
	slices.SortStableFunc(suspects, func(a, b *suspect) int { return cmp.Compare(b.fit, a.fit) })
	for _, one := range suspects[:min(len(suspects), mostTrials)] {
		if one.evidence > s.needed(one)*s.overdispersionFor(one, singles) {
			return s.finding(s.changeBehind(one, singles), singles), true
		}
	}
	for _, one := range singles {
		if one.share < takeoverShare || !one.changed(&s.all) {
			continue
		}
		if d := s.overdispersionFor(one, singles); s.tookOver(one, d) > timingFactor*s.needed(one)*d {
			return s.finding(one, singles), true
		}
	}
	return finding{}, false
}

// needed is the evidence that a cause must have. Among n innocent values one will reach about ln n by chance.
// As in Tarone's test, a value counts only if it had calls enough to be a suspect.
func (s *search) needed(one *suspect) float64 {
	tried := float64(len(s.columns))
	for _, c := range one.conditions {
		calls := make([]float64, len(c.values))
		for _, i := range s.left {
			if p := &s.points[i]; p.slice >= 0 {
				calls[c.of[i]] += p.calls
			}
		}
		tried *= float64(1 + len(slices.DeleteFunc(calls, func(n float64) bool { return n == 0 || s.of.countsHits() && n < leastShare*s.excess })))
	}
	return max(leastEvidence, math.Log(tried))
}

// changeBehind prefers a new release or prompt that accounts for as much as the culprit does, with no more calls.
func (s *search) changeBehind(culprit *suspect, singles []*suspect) *suspect {
	for _, one := range singles {
		if one.standsOut && one.changed(&s.all) && !culprit.changed(&s.all) && one.share >= together*culprit.share &&
			one.now.calls <= culprit.now.calls && one.evidence > pairEvidence*s.overdispersionFor(one, singles) {
			return one
		}
	}
	return culprit
}

// pairs tries two values together, such as one client on one model, where each has some evidence against it.
func (s *search) pairs(singles []*suspect) (pairs []*suspect) {
	halves := slices.DeleteFunc(slices.Clone(singles), func(one *suspect) bool {
		return one.share < leastShare || one.fit < s.earlier.typical || s.of == Cost && one.fit < pairEvidence*s.earlier.typical
	})
	slices.SortStableFunc(halves, func(a, b *suspect) int { return cmp.Compare(len(a.members), len(b.members)) })
	for i, few := range halves {
		for _, many := range halves[i+1:] {
			if few.conditions[0].column == many.conditions[0].column {
				continue
			}
			pair := s.suspect(few.members, few.conditions[0], many.conditions[0])
			s.weigh(pair)
			pair.fit = pair.fit/pairHandicap - pairEvidence*s.earlier.typical
			if pair.fit > max(few.fit, many.fit) && pair.share >= together*min(few.share, many.share) {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

// finding names the best suspect by the value that says most, among those that pick the same calls.
func (s *search) finding(best *suspect, singles []*suspect) finding {
	alike := slices.DeleteFunc(slices.Clone(singles), func(one *suspect) bool { return one != best && s.overlap(best, one) < together })
	// First comes what changed, then the other fields in their order, then old releases, and last "no value".
	rank := func(one *suspect) int {
		c := one.conditions[0]
		switch {
		case c.value == 0:
			return 2 * len(byPrecedence)
		case one.changed(&s.all):
			return c.precedence() - len(byPrecedence)
		case c.replaceable() && c.field != "model" && c.field != "provider":
			// An old release merely names the calls of its job.
			return len(byPrecedence) + c.precedence()
		}
		return c.precedence()
	}
	slices.SortStableFunc(alike, func(a, b *suspect) int { return cmp.Compare(rank(a), rank(b)) })
	f := finding{suspect: best}
	if len(alike) > 0 {
		f.suspect = alike[0]
		f.share = best.share
	} else {
		slices.SortFunc(best.conditions, func(a, b condition) int { return cmp.Compare(a.precedence(), b.precedence()) })
	}
	for _, one := range alike {
		if c := one.conditions[0]; !slices.Contains(f.conditions, c) && c.value != 0 {
			f.with = append(f.with, c)
		}
	}
	f.job, f.isNew = s.jobOf(f.suspect), f.changed(&s.all)
	return f
}

// jobOf is the job behind all of a suspect's amount in the window, or "".
func (t *table) jobOf(one *suspect) (name string) {
	job := t.column("job")
	for _, i := range one.members {
		if p := &t.points[i]; p.slice >= 0 && p.amount > 0 {
			if name != "" && name != job.values[job.of[i]] {
				return ""
			}
			name = job.values[job.of[i]]
		}
	}
	return name
}
