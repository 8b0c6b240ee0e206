// Package explain finds the release, user or other value that accounts for a rise in refusals, errors, cost,
// latency or the like. It shows what goes with the rise, which is no proof.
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
	// Incident, if set, lies before the window and is left out of what is usual. Or else whoever
	// caused it would seem to have always had all the hits. It does not apply to cost.
	Incident Span
}

// A Span is a range of time.
type Span struct{ From, To time.Time }

// The verdicts.
const (
	Explained = "explained"
	Even      = "even"
	TooFew    = "too_few"
	NoRise    = "no_rise"
	NoCalls   = "no_calls"
)

// An Answer lists the causes, best first.
type Answer struct {
	Of      Measure `json:"of"`
	Verdict string  `json:"verdict"`
	// Upstream is set on an even rise where there is evidence that the API changed, and not its callers.
	Upstream bool    `json:"upstream"`
	Summary  string  `json:"summary"`
	Causes   []Cause `json:"causes"`
	// The time before lasts from BeforeFrom to From.
	BeforeFrom time.Time `json:"before_from"`
	From       time.Time `json:"from"`
	To         time.Time `json:"to"`
	Figures
	// Sampled is set when the search read a sample. Only a cause's share is then an estimate.
	Sampled bool `json:"sampled"`
	// Partial is set when the log lacks some of the calls.
	Partial bool `json:"partial"`

	// narrowed is set when From and To are those of the rise, and not of the question.
	narrowed bool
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
	// The rates of all other calls, in the window and before it.
	RateWithout       *float64 `json:"rate_without"`
	RateWithoutBefore *float64 `json:"rate_without_before"`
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
	t, all, err := r.table(ctx)
	if err != nil {
		return nil, err
	}
	// With no calls before the window, its own calm part is all that there is to compare with.
	a.narrowed = all.now.calls > 0 && (q.Narrow || all.before.calls == 0) && t.narrow()
	a.BeforeFrom, a.From, a.To = t.start.UTC(), t.from.UTC(), t.to.UTC()
	if a.narrowed {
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
		a.Verdict, a.Upstream = t.verdictWithoutCause()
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
	a.compose()
	return a, nil
}

// Rose reports whether the measure was clearly up.
func (a *Answer) Rose() bool { return a.Verdict != NoRise && a.Verdict != NoCalls }

const (
	// recentWindow is what counts as now, and recentRise how long ago a rise that still goes on may have begun.
	recentWindow = 15 * time.Minute
	recentRise   = 3 * time.Hour
)

// explainRecent answers a question with no start. A fixed window would soon hold nothing but a lasting incident, and
// have it in the time before too. So it takes the rise that still goes on, or else the last one.
func explainRecent(ctx context.Context, log calllog.Reader, q Question) (*Answer, error) {
	wide := q
	wide.From, wide.Narrow, q.From = q.To.Add(-recentRise), true, q.To.Add(-recentWindow)
	rise, err := Explain(ctx, log, wide)
	if err != nil || rise.narrowed && rise.Rose() && rise.To.After(q.From) {
		return rise, err
	}
	now, err := Explain(ctx, log, q)
	if err == nil && !now.Rose() && rise.Rose() {
		return rise, nil
	}
	return now, err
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
	c.Figures, c.Filters = r.figures(own), merged(r.Hits().Filters, filters)
	c.RateWithout, c.RateWithoutBefore = r.rate(all.now.without(own.now)), r.rate(all.before.without(own.before))
	if c.FirstSeen = own.now.first.UTC(); !own.before.first.IsZero() {
		c.FirstSeen = own.before.first.UTC()
	}
	return c, nil
}
