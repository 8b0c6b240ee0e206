package intake

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

const (
	// gapPatience is how long a gap may still fill: a Collector sends its backlog in any order.
	gapPatience = 15 * time.Minute
	maxGaps     = 1000
	maxSenders  = 50_000
	forgetAfter = 24 * time.Hour
)

// A number is a record's place among those that its sender has delivered.
type number struct {
	sender   string
	sequence int64
	// at is the time of the call.
	at time.Time
}

// numbering finds the records that were lost between a sender and this exporter.
type numbering struct {
	// Since is when this memory began. An older sender's first records may have come before it.
	Since   time.Time
	Senders map[string]progress
	Gaps    []gap
}

type progress struct {
	Next             int64
	LastCall, SeenAt time.Time
}

// A gap is the numbers from From up to To. Their calls ended between First and Found.
type gap struct {
	Sender       string
	From, To     int64
	First, Found time.Time
}

func (n *numbering) see(one number, now time.Time) {
	p, known := n.Senders[one.sender]
	if !known {
		if len(n.Senders) >= maxSenders {
			n.Since = now
			return
		}
		if p.LastCall = call.TimeOfID(one.sender); p.LastCall.Before(n.Since) {
			p.Next = one.sequence
		}
	}
	if one.sequence < p.Next {
		n.fill(one)
		return
	}
	if one.sequence > p.Next {
		n.Gaps = append(n.Gaps, gap{one.sender, p.Next, one.sequence, slices.MinFunc([]time.Time{p.LastCall, one.at, now}, time.Time.Compare), now})
	}
	if n.Senders == nil {
		n.Senders = map[string]progress{}
	}
	n.Senders[one.sender] = progress{one.sequence + 1, one.at, now}
}

func (n *numbering) fill(one number) {
	i := slices.IndexFunc(n.Gaps, func(g gap) bool { return g.Sender == one.sender && g.From <= one.sequence && one.sequence < g.To })
	if i < 0 {
		return // It was sent again.
	}
	before, after := n.Gaps[i], n.Gaps[i]
	before.To, after.From = one.sequence, one.sequence+1
	n.Gaps = slices.Replace(n.Gaps, i, i+1, slices.DeleteFunc([]gap{before, after}, func(g gap) bool { return g.From == g.To })...)
}

func (g gap) drop() call.Drop {
	return call.Drop{ID: fmt.Sprint(g.Sender, "-", g.From), First: g.First, Last: g.Found, Calls: g.To - g.From}
}

func (n *numbering) missing() (drops []call.Drop) {
	for _, g := range n.Gaps {
		drops = append(drops, g.drop())
	}
	return drops
}

// giveUp returns the gaps that will not fill, and forgets the senders that have gone.
func (n *numbering) giveUp(now time.Time) (lost []call.Drop) {
	for len(n.Gaps) > maxGaps || len(n.Gaps) > 0 && now.Sub(n.Gaps[0].Found) > gapPatience {
		lost, n.Gaps = append(lost, n.Gaps[0].drop()), n.Gaps[1:]
	}
	if now.Second() == 0 {
		maps.DeleteFunc(n.Senders, func(_ string, p progress) bool {
			gone := now.Sub(p.SeenAt) > forgetAfter
			if gone && p.SeenAt.After(n.Since) {
				n.Since = p.SeenAt
			}
			return gone
		})
	}
	return lost
}
