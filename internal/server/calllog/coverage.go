package calllog

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// maxGaps keeps a crash loop from filling an answer. Further gaps are joined to their neighbours.
const maxGaps = 10

// Coverage says how far an answer can be trusted to be whole.
type Coverage struct {
	// From and To are the part of the range that the store could answer for. Short is set when that is less than was asked for.
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Short bool      `json:"short"`
	// Partial is set when calls are missing, or may be, for any reason.
	Partial bool `json:"partial"`
	// Dropped counts the calls of about that time that were never stored, whether or not the filters would match them.
	Dropped int64 `json:"dropped"`
	// Waiting counts the calls that are held up because the store cannot be written.
	Waiting int64 `json:"waiting,omitempty"`
	// Gaps are the times in which an unknown number of calls was lost, in order.
	Gaps []Gap `json:"gaps,omitempty"`
	// Folded is set when some values were merged into "other".
	Folded bool `json:"folded"`
	// CoarseBefore is set if the answer asks more of an earlier release's daily totals than they kept.
	CoarseBefore time.Time `json:"coarse_before,omitzero"`

	// counted has the calls of each drop in Dropped, since a drop may be told of both before and after it is stored.
	counted map[string]int64
}

// A Gap runs from the last moment known to be written until the log was kept again.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Cover describes an answer from a store that can speak for the nanoseconds from first up to end.
func (s Selection) Cover(first, end int64, now time.Time) Coverage {
	from, to := s.Bounds()
	short := first > from && !s.From.IsZero() || end < to
	to = min(to, max(from, now.UnixNano()))
	from = min(max(from, first), to)
	return Coverage{From: time.Unix(0, from).UTC(), To: time.Unix(0, max(from, min(to, end))).UTC(), Short: short, Partial: short}
}

// Lose notes a drop, if it touches the selection's range. One that has no count is a gap.
func (c *Coverage) Lose(s Selection, d call.Drop) {
	if from, to := s.Bounds(); d.Last.UnixNano() < from || d.First.UnixNano() >= to {
		return
	}
	c.Partial = true
	if more := d.Calls - c.counted[d.ID]; d.Calls > 0 {
		if c.counted == nil {
			c.counted = map[string]int64{}
		}
		if more > 0 {
			c.Dropped, c.counted[d.ID] = c.Dropped+more, c.counted[d.ID]+more
		}
		if d.ID == "" {
			delete(c.counted, "")
		}
		return
	}
	gaps := append(c.Gaps, Gap{d.First.UTC(), d.Last.UTC()})
	slices.SortFunc(gaps, func(a, b Gap) int { return a.From.Compare(b.From) })
	c.Gaps = gaps[:1]
	for _, gap := range gaps[1:] {
		if last := &c.Gaps[len(c.Gaps)-1]; gap.From.After(last.To) && len(c.Gaps) < maxGaps {
			c.Gaps = append(c.Gaps, gap)
		} else if gap.To.After(last.To) {
			last.To = gap.To
		}
	}
}

// ReachBack says when a log begins that was made at some time, given the first calls of earlier days, latest first.
// History that was sent to it counts for as long as no day is missing, so one stray record claims nothing.
func ReachBack(began int64, firsts []int64) int64 {
	const day = int64(24 * time.Hour)
	for _, first := range firsts {
		if first/day >= began/day-1 {
			began = min(began, first)
		}
	}
	return began
}

// Caveats says in sentences what keeps the answer from being whole.
func (c Coverage) Caveats() (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if c.Short && c.From.Before(c.To) {
		say("The log covers only %s to %s of this range.", c.From.Format(time.RFC3339), c.To.Format(time.RFC3339))
	} else if c.Short {
		say("The log covers none of this range.")
	}
	if c.Dropped > 0 {
		say("%d calls of this time were dropped, and are left out.", c.Dropped)
	}
	if c.Waiting > 0 {
		say("%d calls are waiting to be written, and are left out.", c.Waiting)
	}
	for _, gap := range c.Gaps {
		say("Calls from %s to %s may be missing, after an unclean stop or a restore.", gap.From.Format(time.RFC3339), gap.To.Format(time.RFC3339))
	}
	if c.Folded {
		say(`Some values were folded into "other".`)
	}
	if !c.CoarseBefore.IsZero() {
		say("Before %s UTC only an earlier release's daily totals are left: they take every request for a message to the model asked for, billed by the API.",
			c.CoarseBefore.Format(time.DateOnly))
	}
	return sentences
}

// MarshalJSON adds the caveats, so that every reader says the same.
func (c Coverage) MarshalJSON() ([]byte, error) {
	type fields Coverage
	return json.Marshal(struct {
		fields
		Caveats []string `json:"caveats"`
	}{fields(c), append([]string{}, c.Caveats()...)})
}
