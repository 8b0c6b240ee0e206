package explain

import "math"

// Evidence is a log-likelihood ratio throughout: evidence of x or more comes by chance less often than e^-x.

// tiny stands in for zero where zero would be divided by.
const tiny = 1e-9

// surprise is the evidence that amount is more than its expected share of total: a one-sided binomial test.
func surprise(amount, total, share float64) float64 {
	if amount <= share*total {
		return 0
	}
	return logLikelihood(amount, share) + logLikelihood(total-amount, 1-share) - logLikelihood(total, 1)
}

// logLikelihood is that of a Poisson count at its own rate, less a term that cancels in surprise.
func logLikelihood(amount, exposure float64) float64 {
	if amount <= 0 {
		return 0
	}
	return amount * math.Log(amount/max(exposure, tiny))
}

// A nullHypothesis is an account in which a suspect is not the cause. It gives, for each slice of the window,
// the share of the amount that the suspect would then have.
type nullHypothesis [timeSlices]float64

// largestOddsRatio is used for a suspect that has all of the amount, whose ratio would be infinite.
const largestOddsRatio = 1e6

// rejection is the evidence that the suspect has more than the hypothesis allows. It compares calls only with those of
// the same slice, so whoever happened to be busy during an outage is not blamed. The odds ratio is Mantel and Haenszel's.
func (h *nullHypothesis) rejection(suspect, all *history) float64 {
	var above, below float64
	for i, share := range h {
		above += suspect.slices[i].amount * (1 - share)
		below += (all.slices[i].amount - suspect.slices[i].amount) * share
	}
	if above <= below {
		return 0
	}
	odds, evidence := above/max(below, above/largestOddsRatio), 0.0
	for i, share := range h {
		evidence += suspect.slices[i].amount*math.Log(odds) - all.slices[i].amount*math.Log1p((odds-1)*share)
	}
	return evidence
}

// share is the part of the whole window's amount that the hypothesis expects of the suspect.
func (h *nullHypothesis) share(all *history) (share float64) {
	for i := range h {
		share += h[i] * ratio(all.slices[i].amount, all.now.amount)
	}
	return share
}

const (
	// newcomerShare is the share of the spend that anyone may have without surprise, even one who had none before.
	newcomerShare = 0.01
	// busier is the growth in a suspect's share of the calls from which it clearly calls more.
	busier = 2
)

// nullHypotheses lists the ways in which a suspect could have much of the amount and be no cause.
func (s *search) nullHypotheses(one *suspect) []nullHypothesis {
	all := &s.all
	var volume, habit, inheritance nullHypothesis
	callsNow, callsBefore := ratio(one.now.calls, all.now.calls), ratio(one.before.calls, all.before.calls)
	shareBefore := ratio(one.before.amount, all.before.amount)
	for i := range volume {
		// It makes many of the calls.
		volume[i] = min(1, ratio(one.slices[i].calls, all.slices[i].calls))
		// It has always had that share.
		if habit[i] = min(1, volume[i]*ratio(shareBefore, max(callsNow, callsBefore))); s.of == Cost {
			// Spend comes in large sessions, so its share before could as well have been one typical session larger.
			habit[i] = min(1, max(newcomerShare, shareBefore+ratio(s.earlier.typical, all.before.amount)))
		}
		// It took over traffic that has always had that share.
		inheritance[i] = min(1, ratio(one.slices[i].usual, all.slices[i].usual))
	}
	hypotheses := []nullHypothesis{volume, habit}
	if s.of == Cost { // Making more calls is a true cause of more cost.
		hypotheses = hypotheses[1:]
	}
	// A suspect that is no busier can only have paid more for each call. That is no cause if everyone did.
	if one.replaceable() || s.of == Cost && callsNow < busier*callsBefore {
		hypotheses = append(hypotheses, inheritance)
	}
	return hypotheses
}

func odds(share float64) float64 { return share / max(1-share, tiny) }
