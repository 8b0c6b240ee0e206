// Package explain finds the release, user or other value that accounts for a rise in refusals, errors, truncation
// or cost. It shows what goes with the rise, which is no proof.
package explain

import (
	"context"
	"math"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A Question asks what accounts for a measure in a window, against the time before it.
type Question struct {
	Of Measure
	calllog.Selection
	// Narrow cuts the window down to the stretch in which the measure is up.
	Narrow bool
}

// The verdicts.
const (
	Explained = "explained"
	Even      = "even"
	NoRise    = "no_rise"
	NoCalls   = "no_calls"
)

// An Answer lists the causes, best first.
type Answer struct {
	Of      Measure `json:"of"`
	Verdict string  `json:"verdict"`
	Summary string  `json:"summary"`
	Causes  []Cause `json:"causes"`
	// The time before lasts from BeforeFrom to From.
	BeforeFrom time.Time `json:"before_from"`
	From       time.Time `json:"from"`
	To         time.Time `json:"to"`
	Figures
	// Sampled is set when the search read a sample. Only a cause's share is then an estimate.
	Sampled bool `json:"sampled"`
	// Partial is set when the log lacks some of the calls.
	Partial bool `json:"partial"`
}

// Figures describe some calls in the window and before it. A rate is null where there were no calls.
type Figures struct {
	Calls      int64    `json:"calls"`
	Rate       *float64 `json:"rate"`
	RateBefore *float64 `json:"rate_before"`
}

// A Value is one value of a field.
type Value struct {
	Field string `json:"field"`
	Value string `json:"value"`
}

// A Cause is a value that accounts for much of the rise.
type Cause struct {
	Value
	// And is the second half of a pair, where neither half is the cause alone.
	And *Value `json:"and,omitempty"`
	// With lists the values that pick nearly the same calls.
	With []Value `json:"with,omitempty"`
	// Job is set if one job made these calls.
	Job string `json:"job,omitempty"`
	// Share is its part of the excess, to two places.
	Share float64 `json:"share"`
	Figures
	RateWithout *float64 `json:"rate_without"`
	// FirstSeen looks no further back than the time before. New marks a release, prompt or the like that came with the rise.
	FirstSeen time.Time `json:"first_seen"`
	New       bool      `json:"new"`
	Summary   string    `json:"summary"`
	// Filters select the calls that the measure counts, for the list of calls.
	Filters map[string][]string `json:"filters"`
}

const (
	// sampleSize bounds each of the four reads of the log: calls and hits, in the window and before it.
	sampleSize = 12_000
	// The time before is as long as the window. Where calls are few it is longer, to hold enoughBefore of them.
	enoughBefore  = 50_000
	longestBefore = 6 * time.Hour
)

// Explain answers a question from the log.
func Explain(ctx context.Context, log calllog.Reader, q Question) (*Answer, error) {
	r := &reading{log: log, Question: q, answer: &Answer{Of: q.Of, Verdict: NoCalls, Causes: []Cause{}}}
	a := r.answer
	a.From = q.From
	t, all, err := r.table(ctx)
	if err != nil {
		return nil, err
	}
	// With no calls before the window, its own calm part is all that there is to compare with.
	narrowed := all.now.calls > 0 && (q.Narrow || all.before.calls == 0) && t.narrow()
	a.BeforeFrom, a.From, a.To = t.start.UTC(), t.from.UTC(), t.to.UTC()
	if narrowed {
		if all, err = r.tallies(ctx, nil); err != nil {
			return nil, err
		}
	}
	a.Figures = r.figures(all)

	rose, findings := t.find()
	switch {
	case len(findings) > 0:
		a.Verdict = Explained
	case rose:
		a.Verdict = Even
	case a.Calls > 0:
		a.Verdict = NoRise
	}
	for _, f := range findings {
		cause, err := r.describe(ctx, f, all)
		if err != nil {
			return nil, err
		}
		a.Causes = append(a.Causes, cause)
	}
	a.Summary = a.sentence()
	return a, nil
}

// describe takes a finding's figures from the whole log, and not from the sample.
func (r *reading) describe(ctx context.Context, f finding, all tallies) (Cause, error) {
	c := Cause{Value: f.conditions[0].public(), Job: f.job, Share: math.Round(100*f.share) / 100, New: f.isNew}
	filters := map[string][]string{c.Field: {c.Value.Value}}
	if len(f.conditions) > 1 {
		c.And = new(f.conditions[1].public())
		filters[c.And.Field] = []string{c.And.Value}
	}
	for _, other := range f.with {
		c.With = append(c.With, other.public())
	}
	own, err := r.tallies(ctx, filters)
	if err != nil {
		return c, err
	}
	c.Figures, c.Filters = r.figures(own), merged(r.hits().Filters, filters)
	c.RateWithout = r.rate(all.now.without(own.now))
	if c.FirstSeen = own.now.first.UTC(); !own.before.first.IsZero() {
		c.FirstSeen = own.before.first.UTC()
	}
	c.Summary = c.sentence(r.Of, r.answer.RateBefore, r.rate(all.before.without(own.before)))
	return c, nil
}
