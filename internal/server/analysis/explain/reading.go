package explain

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A reading asks the log what one answer needs, and notes in the answer how whole the replies were.
type reading struct {
	log calllog.Reader
	Question
	answer *Answer
}

func (r *reading) table(ctx context.Context) (t *table, all tallies, err error) {
	if all.now, err = r.tally(ctx, r.From, r.To, nil); err != nil || all.now.calls == 0 {
		return newTable(r.Of, r.From, r.To), all, err
	}
	// A window that begins before the log does is cut to what the log has, and the answer gives that start.
	if begins := earlier(all.now.coveredFrom, all.now.first.Truncate(time.Millisecond)); begins.After(r.From) {
		r.From, all.now.span = begins, r.To.Sub(begins)
	}
	t = newTable(r.Of, r.From, r.To)
	window := r.To.Sub(r.From)
	enough := time.Duration(min(float64(longestBefore), float64(window)*enoughBefore/float64(all.now.calls)))
	if all.before, err = r.tally(ctx, r.From.Add(-max(window, enough)), r.From, nil); err != nil {
		return nil, all, err
	}
	// The time before begins with its first call, or a job that started an hour ago would seem to have been idle.
	if all.before.calls > 0 {
		t.start = all.before.first.Truncate(time.Second)
		all.before.span = r.From.Sub(t.start)
	}
	if err = r.sample(ctx, t, r.From, r.To, all.now); err == nil {
		err = r.sample(ctx, t, t.start, r.From, all.before)
	}
	for i, p := range t.points {
		if r.Of != Cost && !p.at.Before(r.Incident.From) && p.at.Before(r.Incident.To) {
			t.points[i] = point{at: p.at}
		}
	}
	t.cut(r.From, r.To)
	return t, all, err
}

// causeFields say who asked for what, as against what came of it.
var causeFields = func() (names []string) {
	for _, f := range call.TextFields {
		if f.Asked || f.Name == "conversation" {
			names = append(names, f.Name)
		}
	}
	return names
}()

// perCall groups by the id, so that each row is one call and has its time.
var perCall = slices.Concat([]string{"id", "retry", "error_class", "mistake", "cache_miss"}, causeFields, []string{calllog.EveryLabel})

// sample adds a span's calls to the table. Hits are sampled apart, since they are rare.
func (r *reading) sample(ctx context.Context, t *table, from, to time.Time, total tally) error {
	read := func(s calllog.Selection, count float64, weigh func(calllog.Row) (calls, amount float64)) error {
		if count == 0 {
			return nil
		}
		s.From, s.To, s.OneIn = from, to, int(math.Ceil(count/sampleSize))
		rows, err := r.log.Totals(ctx, s, perCall)
		r.answer.Sampled = r.answer.Sampled || s.OneIn > 1
		t.add(rows, float64(s.OneIn), weigh)
		return err
	}
	if !r.Of.countsHits() {
		return read(r.scope(), float64(total.logged), func(row calllog.Row) (float64, float64) {
			return float64(r.Of.callsOf(row)), measures[r.Of].amount(row)
		})
	}
	if err := read(r.scope(), float64(total.logged), func(row calllog.Row) (float64, float64) { return float64(r.Of.callsOf(row)), 0 }); err != nil {
		return err
	}
	return read(r.Hits(), total.amount, func(row calllog.Row) (float64, float64) { return 0, float64(row.Calls) })
}

// A tally is the exact count of some calls in a span of time.
type tally struct {
	// logged includes the calls that the measure is no share of.
	calls, logged int64
	amount        float64
	span          time.Duration
	// first is the time of the earliest call, and coveredFrom the start of what the log can answer for.
	first, coveredFrom time.Time
}

func (t tally) without(part tally) tally {
	t.calls, t.amount = t.calls-part.calls, max(0, t.amount-part.amount)
	return t
}

type tallies struct{ before, now tally }

func (r *reading) tallies(ctx context.Context, filters map[string][]string) (both tallies, err error) {
	if both.now, err = r.tally(ctx, r.answer.From, r.answer.To, filters); err == nil {
		both.before, err = r.tally(ctx, r.answer.BeforeFrom, r.answer.From, filters)
	}
	return both, err
}

func (r *reading) tally(ctx context.Context, from, to time.Time, filters map[string][]string) (tally, error) {
	whole, err := r.tallySpan(ctx, from, to, filters)
	if err != nil || r.Of == Cost || r.Incident.To.IsZero() {
		return whole, err
	}
	incident, err := r.tallySpan(ctx, later(from, r.Incident.From), earlier(to, r.Incident.To), filters)
	return whole.without(incident), err
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (r *reading) tallySpan(ctx context.Context, from, to time.Time, filters map[string][]string) (tally, error) {
	t, scope := tally{span: to.Sub(from)}, r.scope()
	if t.span <= 0 {
		return t, nil
	}
	total := func(s calllog.Selection) (row calllog.Row, err error) {
		s.From, s.To, s.Filters = from, to, merged(s.Filters, filters)
		table, err := r.log.Totals(ctx, s, nil)
		if len(table.Rows) > 0 {
			row = table.Rows[0]
		}
		t.coveredFrom, r.answer.Partial = table.Coverage.From, r.answer.Partial || LacksCalls(table.Coverage)
		return row, err
	}
	row, err := total(scope)
	t.calls, t.logged, t.first = r.Of.callsOf(row), row.Calls, row.First
	amount, onlySomeHits := measures[r.Of].amount, len(scope.Filters)+len(scope.Except) < len(r.Filters)+len(r.Except)
	switch {
	case err != nil:
	case !r.Of.countsHits() || amount != nil && !onlySomeHits:
		t.amount = amount(row)
	default:
		row, err = total(r.Hits())
		t.amount = float64(row.Calls)
	}
	return t, err
}

// LacksCalls reports whether calls are missing from the time that the log covers. That it covers no earlier time loses none.
func LacksCalls(c calllog.Coverage) bool {
	return c.Dropped > 0 || c.Waiting > 0 || len(c.Gaps) > 0 || c.Folded
}

func (r *reading) figures(t tallies) Figures {
	return Figures{Calls: t.now.calls, Rate: r.rate(t.now), RateBefore: r.rate(t.before)}
}

func (r *reading) rate(t tally) *float64 {
	switch {
	case t.calls <= 0:
		return nil
	case r.Of == Cost:
		return new(t.amount / t.span.Hours())
	}
	return new(t.amount / float64(t.calls))
}
