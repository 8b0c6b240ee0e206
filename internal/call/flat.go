package call

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxNumber is far above any real count, cost or duration in milliseconds, and keeps their sums from overflowing.
	maxNumber = 1e12
	// No call comes near these: a thousand full context windows of one type of token, and what they would cost.
	maxCallTokens = 1_000_000_000
	maxCallUSD    = 100_000
)

// Parse makes a record of its flat form, wherever that came from: it cleans text, bounds the labels and attempts,
// and skips names that it does not know. The fields that follow from others, such as declines, are worked out again.
// Its errors quote no value.
func Parse(at time.Time, fields iter.Seq2[string, string]) (*Record, error) {
	r, err := ParseStored(at, fields)
	if err == nil && r.absurd() {
		return nil, fmt.Errorf("a call's cost and tokens are absurd: over $%d, or %d of one type", maxCallUSD, maxCallTokens)
	}
	return r, err
}

func (r *Record) absurd() bool {
	u := r.Usage()
	var parts float64
	for i := range r.Attempts {
		a := &r.Attempts[i]
		parts = max(parts, slices.Max(a.TokenCostUSD[:]))
		for _, tool := range a.Tools {
			if parts = max(parts, tool.CostUSD); tool.Requests > maxCallTokens {
				return true
			}
		}
	}
	return max(u.CostUSD, u.WastedUSD, parts) > maxCallUSD || max(slices.Max(u.Tokens[:]), u.UnpricedTokens/TokenTypes) > maxCallTokens
}

// ParseStored is [Parse] for a record that a store has already counted, however large its figures.
func ParseStored(at time.Time, fields iter.Seq2[string, string]) (*Record, error) {
	r := &Record{Time: at}
	var attempts, rates string
	var sum Attempt
	for name, value := range fields {
		i, known := fieldIndex[name]
		switch label, isLabel := strings.CutPrefix(name, LabelPrefix); {
		case value == "":
		case name == CluesField:
			r.Clues = parseClues(value)
		case name == "attempts":
			attempts = value
		case name == "billing":
			r.Subscription = value == BillingSubscription
		case name == "terms":
			r.Terms = parseTerms(value)
		case name == "rates":
			rates = value
		case name == "priced_as":
			sum.PricedAs = CleanText(value)
		case isLabel && IsLabelName(label) && len(r.Labels) < MaxLabels && r.Label(label) == "":
			r.Labels = append(r.Labels, Label{label, CleanText(value)})
		case known && i < len(TextFields):
			*TextFields[i].Of(r) = CleanText(value)
		case known && Fields[i].Kind != Text:
			n, err := Fields[i].ParseNumber(value)
			if err != nil {
				return nil, err
			}
			r.setNumber(name, n, &sum)
		}
	}
	if r.ID == "" {
		return nil, errors.New("a record has no id")
	}
	slices.SortFunc(r.Labels, func(a, b Label) int { return cmp.Compare(a.Name, b.Name) })
	if attempts == "" {
		sum.Model.Name, sum.Kind, sum.Billed = r.ServedModel.Name, KindAnswer, Billed
		r.Attempts = []Attempt{sum}
		return r, r.Attempts[0].setRates(rates)
	}
	var err error
	r.Attempts, err = ParseAttempts(attempts)
	return r, err
}

// ParseNumber reads a value of a field that is not text.
func (f Field) ParseNumber(text string) (float64, error) {
	if f.Kind == Boolean {
		set, err := strconv.ParseBool(text)
		if err != nil {
			return 0, fmt.Errorf("%s must be true or false", f.Name)
		}
		return oneIf(set), nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !plausible(n) || f.Kind == Integer && n != math.Trunc(n) {
		return 0, fmt.Errorf("%s must be a number from 0 to %.0f, and whole if it is a count", f.Name, maxNumber)
	}
	return n, nil
}

func plausible(n float64) bool { return n >= 0 && n <= maxNumber }

func (r *Record) setNumber(name string, n float64, sum *Attempt) {
	switch name {
	case "status":
		r.Error.Status = int(n)
	case "retry":
		r.Retry = n != 0
	case "resumable":
		r.Resumable = n != 0
	case "stalled":
		r.Stalled = n != 0
	case "duration_ms":
		r.Duration = time.Duration(math.Round(n*1000)) * time.Microsecond
	case "first_chunk_ms":
		r.FirstChunk = time.Duration(math.Round(n*1000)) * time.Microsecond
	case "cost_usd":
		sum.CostUSD = n
	case "wasted_usd":
		r.WastedUSD = n
	case "unpriced_tokens":
		sum.UnpricedTokens = int64(n)
	default:
		if i := slices.Index(TokenFields[:], name); i >= 0 {
			sum.Tokens[i] = int64(n)
		}
	}
}

// FlatAttempts is the attempts as JSON. It is empty for the usual call, whose one billed answer the other fields describe.
func (r *Record) FlatAttempts() string {
	if r.usualAttempt() != nil {
		return ""
	}
	return string(r.AttemptsJSON())
}

// usualAttempt is the call's one billed answer, or nil if there is more to say.
func (r *Record) usualAttempt() *Attempt {
	if len(r.Attempts) != 1 {
		return nil
	}
	a := &r.Attempts[0]
	if a.Kind == KindAnswer && a.Billed == Billed && a.Model.Name == r.ServedModel.Name &&
		a.Category == "" && !a.Refused() && len(a.Tools)+len(a.Steps) == 0 {
		return a
	}
	return nil
}

// Clean makes a record one that [Parse] gives back, whatever a caller or an upstream put in it.
func (r *Record) Clean() {
	for _, f := range TextFields {
		*f.Of(r) = CleanText(*f.Of(r))
	}
	r.Labels = slices.DeleteFunc(r.Labels, func(l Label) bool { return !IsLabelName(l.Name) || l.Value == "" })
	r.Labels = r.Labels[:min(len(r.Labels), MaxLabels)]
	for i := range r.Labels {
		r.Labels[i].Value = CleanText(r.Labels[i].Value)
	}
	r.WastedUSD = min(max(r.WastedUSD, 0), maxCallUSD)
	r.Duration, r.FirstChunk = max(r.Duration, 0), max(r.FirstChunk, 0)
	for i := range r.Attempts {
		a, most, mostUSD := &r.Attempts[i], maxCallTokens/int64(len(r.Attempts)), float64(maxCallUSD/len(r.Attempts))
		for t, n := range a.Tokens {
			if a.Tokens[t] = min(max(n, 0), most); a.Tokens[t] != n {
				a.Steps = nil
			}
			a.TokenCostUSD[t] = min(max(a.TokenCostUSD[t], 0), mostUSD)
		}
		a.UnpricedTokens, a.CostUSD = min(max(a.UnpricedTokens, 0), most*TokenTypes), min(max(a.CostUSD, 0), mostUSD)
		for t := range a.Tools {
			tool := &a.Tools[t]
			tool.Requests, tool.CostUSD = min(tool.Requests, most), min(tool.CostUSD, mostUSD)
		}
		a.Category = CleanText(a.Category)
	}
}
