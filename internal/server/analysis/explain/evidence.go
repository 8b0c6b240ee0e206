package explain

import "math"

// Evidence is a log-likelihood ratio throughout: one of x or more comes by chance less often than e^-x.

// surprise is the evidence that more of a total fell to one side than its share.
func surprise(amount, total, share float64) float64 {
	if amount <= share*total {
		return 0
	}
	return fit(amount, share) + fit(total-amount, 1-share) - fit(total, 1)
}

// fit is the log-likelihood of an amount at its own rate, less a term that is the same however the amount is split.
func fit(amount, exposure float64) float64 {
	if amount <= 0 {
		return 0
	}
	return amount * math.Log(amount/max(exposure, 1e-12))
}

// An alibi is an innocent account of a suspect's amount: the share of each slice that would be its own in an even rise.
type alibi [timeSlices]float64

// against is the evidence that the suspect took more than the alibi allows. It compares calls only with those of the
// same slice, so whoever happened to be busy during an outage is not blamed. The odds ratio is Mantel and Haenszel's.
func (a *alibi) against(suspect, all *history) float64 {
	var above, below float64
	for i, share := range a {
		above += suspect.slices[i].amount * (1 - share)
		below += (all.slices[i].amount - suspect.slices[i].amount) * share
	}
	if above <= below {
		return 0
	}
	odds, evidence := above/max(below, above*1e-6), 0.0
	for i, share := range a {
		evidence += suspect.slices[i].amount*math.Log(odds) - all.slices[i].amount*math.Log1p((odds-1)*share)
	}
	return evidence
}

// share is the part of the window's amount that the alibi accounts for.
func (a *alibi) share(all *history) (share float64) {
	for i := range a {
		share += a[i] * ratio(all.slices[i].amount, all.now.amount)
	}
	return share
}

// newcomerShare is the share of the spend that anyone may have without surprise, even one who had none before.
const newcomerShare = 0.01

// alibis lists the ways in which a suspect could have much of the amount and be no cause.
func (s *search) alibis(one *suspect) []alibi {
	all := &s.all
	var volume, habit, inheritance alibi
	callsNow, callsBefore := ratio(one.now.calls, all.now.calls), ratio(one.before.calls, all.before.calls)
	shareBefore := ratio(one.before.amount, all.before.amount)
	for i := range volume {
		// It makes many of the calls.
		volume[i] = min(1, ratio(one.slices[i].calls, all.slices[i].calls))
		// It has always had that share.
		if habit[i] = min(1, volume[i]*ratio(shareBefore, max(callsNow, callsBefore))); s.of == Cost {
			// One more clump might as well have fallen to it.
			habit[i] = min(1, max(newcomerShare, shareBefore+ratio(s.earlier.usual, all.before.amount)))
		}
		// It took over traffic that has always had that share.
		inheritance[i] = min(1, ratio(one.slices[i].usual, all.slices[i].usual))
	}
	alibis := []alibi{volume, habit}
	if s.of == Cost { // More calls do account for more cost.
		alibis = alibis[1:]
	}
	// One that calls no more than before can only have paid more for each call, as all may have.
	if one.replaceable() || s.of == Cost && callsNow < 2*callsBefore {
		alibis = append(alibis, inheritance)
	}
	return alibis
}

func odds(share float64) float64 { return share / max(1-share, 1e-9) }
