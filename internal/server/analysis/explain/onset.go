package explain

import "time"

const (
	timelineParts = 240
	// stretchEvidence is needed to narrow a window. It is more than riseEvidence, since the best of many stretches is taken.
	stretchEvidence = 3 * riseEvidence
	// The best of many stretches fits a little too well, so a release may fit worse by this much evidence and this share.
	overfitEvidence, overfitShare = 3, 0.03
)

// A timeline has the running sums at the start of the window, and at the end of each of its parts.
type timeline [timelineParts + 1]struct{ amount, exposure float64 }

// timeline holds the amount against what is usual for the calls made. Spend is held against time instead, since more calls are a rise too.
func (t *table) timeline(byTime bool) *timeline {
	var line timeline
	for i := range t.points {
		p, part := &t.points[i], 0
		if p.slice >= 0 {
			part = 1 + partOf(p.at, t.from, t.to, timelineParts)
		}
		line[part].amount += p.amount
		line[part].exposure += p.usual
	}
	for i := range line {
		if i > 0 {
			line[i].amount += line[i-1].amount
			line[i].exposure += line[i-1].exposure
		}
		if byTime {
			line[i].exposure = t.edge(i).Sub(t.start).Hours()
		}
	}
	return &line
}

func (t *table) edge(i int) time.Time {
	return t.to.Add(-t.to.Sub(t.from) / timelineParts * time.Duration(timelineParts-i)).Truncate(time.Millisecond)
}

// worst finds the stretch of the window that differs most from all other time, and gives its edges.
func (line *timeline) worst() (begins, ends int, evidence float64) {
	all := line[timelineParts]
	for from := range timelineParts {
		for to := from + 1; to <= timelineParts; to++ {
			exposure := line[to].exposure - line[from].exposure
			if e := surprise(line[to].amount-line[from].amount, all.amount, ratio(exposure, all.exposure)); e > evidence && exposure > 0 {
				begins, ends, evidence = from, to, e
			}
		}
	}
	return begins, ends, evidence
}

// narrow cuts the window down to the stretch in which the measure is clearly up, if there is one.
func (t *table) narrow() bool {
	t.predict()
	begins, ends, evidence := t.timeline(t.of == Cost).worst()
	found := evidence > stretchEvidence*t.overdispersionBefore().typical
	if found {
		t.cut(t.edge(begins), t.edge(ends))
	}
	return found
}

// tookOver is the evidence against a release that replaced nearly all the traffic, and so left few calls to compare with.
// Its calls must match the rise as well as any stretch of time does, which clears a release that was healthy at first.
func (s *search) tookOver(suspect *suspect, overdispersion float64) float64 {
	amount, total := suspect.before.amount+suspect.now.amount, s.all.before.amount+s.all.now.amount
	byValue := surprise(amount, total, ratio(suspect.before.usual+suspect.now.usual, s.all.before.usual+s.all.now.usual))
	_, _, byTime := s.timeline(false).worst()
	if byValue < byTime-overfitEvidence*overdispersion-overfitShare*byTime {
		return 0
	}
	return byValue
}
