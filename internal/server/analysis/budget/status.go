package budget

import (
	"fmt"
	"time"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/config"
)

// gaps is the set of reasons for which a sum may be too low.
type gaps uint8

const (
	unreadable gaps = 1 << iota
	uncovered
	dropped
	folded
	unpriced
)

// level is the value of catalog.BudgetPartial.
func (g gaps) level() float64 {
	switch {
	case g&unreadable != 0:
		return catalog.BudgetUnreadable
	case g != 0:
		return catalog.BudgetLowerBound
	}
	return 0
}

// Status is where a budget stands in its current period.
type Status struct {
	Name     string              `json:"name"`
	Match    map[string][]string `json:"match"`
	Period   string              `json:"period"`
	From     time.Time           `json:"from"`
	To       time.Time           `json:"to"`
	LimitUSD float64             `json:"limit_usd"`
	// SpentUSD and ForecastUSD are nil while they are not known.
	SpentUSD    *float64 `json:"spent_usd"`
	ForecastUSD *float64 `json:"forecast_usd"`
	// RunsOut is when the forecast passes a limit that is not passed yet.
	RunsOut *time.Time `json:"runs_out"`
	// Partial is set when the figures are only lower bounds, and Caveats says why.
	Partial bool     `json:"partial"`
	Caveats []string `json:"caveats,omitempty"`

	gaps gaps
}

// status stands still at the last reading while there is a fault, so that no figure falls for want of news.
func (a *account) status(b config.Budget, now time.Time, fault error) Status {
	p := period(b.Period)
	s := Status{Name: b.Name, Match: b.Match, Period: b.Period, LimitUSD: b.USD}
	s.From, s.To = p.around(now)
	var spent float64
	var coveredFrom time.Time
	history := a.history()
	for _, d := range history {
		if d.start.Before(s.From) {
			continue
		}
		spent, s.gaps = spent+d.total(), s.gaps|d.Gaps
		if d.Gaps&uncovered != 0 {
			coveredFrom = d.From
		}
	}
	if fault != nil {
		s.gaps |= unreadable
	}
	s.Partial, s.Caveats = s.gaps != 0, s.caveats(fault, a.ReadAt, coveredFrom)
	if spent == 0 && s.gaps&(unreadable|uncovered) != 0 {
		return s
	}
	s.SpentUSD = &spent
	if slots, ok := p.expect(history, a.ReadAt); ok {
		s.project(slots)
	}
	return s
}

func (s *Status) project(slots []expected) {
	total := *s.SpentUSD
	for _, slot := range slots {
		if left := s.LimitUSD - total; left >= 0 && slot.usd > left {
			s.RunsOut = new(slot.from.Add(time.Duration(left / slot.usd * float64(slot.to.Sub(slot.from)))).Truncate(time.Second))
		}
		total += slot.usd
	}
	s.ForecastUSD = &total
}

func (s *Status) caveats(fault error, readAt, coveredFrom time.Time) (sentences []string) {
	const layout = "2006-01-02 15:04 UTC"
	say := func(g gaps, sentence string) {
		if s.gaps&g != 0 {
			sentences = append(sentences, sentence)
		}
	}
	say(unreadable, fmt.Sprintf("The call log cannot be read: %.300v.", fault))
	if !readAt.Before(s.From) {
		say(unreadable, "The figures are from "+readAt.UTC().Format(layout)+".")
	}
	say(uncovered, "The log lacks calls from before "+coveredFrom.UTC().Format(layout)+".")
	say(dropped, "Some calls of this period were dropped, or are waiting to be written.")
	say(folded, `Some calls may be missing, since the log folded their values into "other".`)
	say(unpriced, "Some tokens have no price.")
	return sentences
}
