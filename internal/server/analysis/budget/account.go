package budget

import (
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/config"
)

const oneDay = 24 * time.Hour

// A period is a day or a month of UTC.
type period string

func (p period) around(t time.Time) (start, end time.Time) {
	start = t.UTC().Truncate(oneDay)
	if p == config.Daily {
		return start, start.Add(oneDay)
	}
	start = start.AddDate(0, 0, 1-start.Day())
	return start, start.AddDate(0, 1, 0)
}

// slot is how finely spending is read. The log has totals by day for many more fields than by hour.
func (p period) slot() (field string, length time.Duration) {
	if p == config.Daily {
		return calllog.Hour, time.Hour
	}
	return calllog.Day, oneDay
}

// daysBack reaches the start of the period, and far enough for its forecast.
func (p period) daysBack() int {
	if p == config.Daily {
		return 14
	}
	return 30
}

// A day is what the log has said of some calls on one date.
type day struct {
	// USD has a sum for each slot.
	USD []float64 `json:"usd"`
	// From and To are the part of the day that the log could answer for.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// First is the time of its first call that cost anything, or zero.
	First time.Time `json:"first,omitzero"`
	Gaps  gaps      `json:"gaps,omitempty"`
}

func (d *day) total() (usd float64) {
	for _, slot := range d.USD {
		usd += slot
	}
	return usd
}

func (d *day) noteFirst(at time.Time) {
	if d.First.IsZero() || !at.IsZero() && at.Before(d.First) {
		d.First = at
	}
}

func (d *day) whole() bool { return d.To.Sub(d.From) == oneDay }

// An account holds the recent spending of the calls that a budget matches.
type account struct {
	// Days is by the Unix time of each one's start.
	Days map[int64]*day `json:"days"`
	// ReadAt is when every day was last known.
	ReadAt time.Time `json:"read_at"`
}

// note takes a fresh reading. Money does not come back when the log loses calls or merges their values.
func (a *account) note(start time.Time, fresh *day) {
	const forgetful = uncovered | folded
	if old := a.Days[start.Unix()]; old != nil && fresh.Gaps&forgetful != 0 && len(old.USD) == len(fresh.USD) {
		for i, usd := range old.USD {
			fresh.USD[i] = max(fresh.USD[i], usd)
		}
		fresh.noteFirst(old.First)
		if old.whole() && old.Gaps&forgetful == 0 {
			fresh.From, fresh.To, fresh.Gaps = old.From, old.To, old.Gaps
		}
	}
	a.Days[start.Unix()] = fresh
}

// A dated day knows its place in the calendar.
type dated struct {
	*day
	start time.Time
}

// history lists the days up to the last reading, oldest first.
func (a *account) history() (days []dated) {
	for start, d := range a.Days {
		if d != nil && start <= a.ReadAt.Unix() {
			days = append(days, dated{d, time.Unix(start, 0).UTC()})
		}
	}
	slices.SortFunc(days, func(x, y dated) int { return x.start.Compare(y.start) })
	return days
}
