package call

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// How a call is paid for.
const (
	BillingAPI          = "api"
	BillingSubscription = "subscription"
)

// Billing is the public name of how the call is paid for.
func (r *Record) Billing() string {
	if r.Subscription {
		return BillingSubscription
	}
	return BillingAPI
}

// Terms is a set of the conditions that change a call's price.
// It is empty where they are not known, as in the records of earlier releases.
type Terms uint8

// The terms.
const (
	// TermsKnown is in every set that is not empty.
	TermsKnown Terms = 1 << iota
	TermBatch
	TermFast
	// TermUS is inference in the US only.
	TermUS
	// TermRegional is a cloud's endpoint that is not the global one.
	TermRegional
	TermGovCloud
	// TermCached is an answer from a gateway's cache, for which no model ran.
	TermCached
	// TermPriority is Priority Tier, which is priced as standard but paid for by a commitment.
	TermPriority
)

// termNames are in the order of the bits.
var termNames = []string{"standard", "batch", "fast", "us", "regional", "gov", "cached", "priority"}

// Has reports whether a term is in the set.
func (t Terms) Has(term Terms) bool { return t&term != 0 }

// String lists the terms with commas, or is "standard" if it is known that none holds.
func (t Terms) String() (list string) {
	if t == TermsKnown {
		return termNames[0]
	}
	for i := 1; i < len(termNames); i++ {
		if t.Has(1 << i) {
			list += "," + termNames[i]
		}
	}
	return strings.TrimPrefix(list, ",")
}

// parseTerms gives the empty set if a later release has added a term, since the price then depends on more than is known here.
func parseTerms(list string) Terms {
	terms := TermsKnown
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(termNames, name)
		if i < 0 {
			return 0
		}
		terms |= 1 << i
	}
	return terms
}

// RoundRate drops the noise that multiplying leaves in a price per million tokens.
func RoundRate(rate float64) float64 { return math.Round(rate*1e9) / 1e9 }

// CostAt is the cost of some tokens at a price per million.
func CostAt(rate float64, tokens int64) float64 { return float64(tokens) * rate / 1e6 }

// flatRates lists what the usual call paid for a million tokens of each type, as in "3,15,0.3".
// That carries its cost by type in fewer bytes than the costs would, and repeats from call to call.
func (r *Record) flatRates() string {
	a := r.usualAttempt()
	if a == nil {
		return ""
	}
	list := make([]byte, 0, 64)
	for i, usd := range a.TokenCostUSD {
		if usd > 0 && a.Tokens[i] > 0 {
			list = strconv.AppendFloat(list, RoundRate(usd*1e6/float64(a.Tokens[i])), 'f', -1, 64)
		}
		list = append(list, ',')
	}
	return strings.TrimRight(string(list), ",")
}

func (a *Attempt) setRates(list string) error {
	for i := 0; i < TokenTypes && list != ""; i++ {
		var text string
		if text, list, _ = strings.Cut(list, ","); text == "" {
			continue
		}
		rate, err := strconv.ParseFloat(text, 64)
		if a.TokenCostUSD[i] = CostAt(rate, a.Tokens[i]); err != nil || !plausible(a.TokenCostUSD[i]) {
			return errors.New("rates must be prices with commas between them")
		}
	}
	return nil
}

func (r *Record) flatPricedAs() string {
	if a := r.usualAttempt(); a != nil {
		return a.PricedAs
	}
	return ""
}

// UsageIncomplete reports whether a model may have used more tokens than the record has:
// the call ended before its final counts came, or its answer had none.
func (r *Record) UsageIncomplete() bool {
	switch {
	case r.Anomaly == AnomalyNoUsage:
		return true
	case r.Operation != OpMessages:
		return false
	case r.Outcome == Errored:
		return r.Error.Status == 200 || r.Error.Type == "timeout"
	default:
		return r.Outcome != Completed
	}
}
