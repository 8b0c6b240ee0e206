package calllog

import (
	"context"
	"maps"
	"slices"
	"time"
)

// ClientRescued is a filter that takes only false. It leaves out the calls that a client's fallback went on to answer.
// A record is never changed, so only the rescue, which names its parent, can tell.
const ClientRescued = "client_rescued"

const (
	// longestRescue is how long after a refusal its rescue may end.
	longestRescue = 20 * time.Minute
	maxRescues    = 10_000
)

// withoutRescued turns [ClientRescued] into the ids that it leaves out.
func (l *Log) withoutRescued(ctx context.Context, s Selection) (Selection, error) {
	if len(s.Filters[ClientRescued]) == 0 {
		return s, nil
	}
	if slices.ContainsFunc(s.Filters[ClientRescued], func(value string) bool { return value != "false" }) {
		return s, badRequest("%s takes only false; the rescues themselves are fallback=rescued", ClientRescued)
	}
	rescues := Selection{From: s.From, Filters: map[string][]string{"fallback": {"rescued"}, "fallback_via": {"client"}, "job": s.Filters["job"]}}
	if !s.To.IsZero() {
		rescues.To = s.To.Add(longestRescue)
	}
	s.Filters = maps.Clone(s.Filters)
	delete(s.Filters, ClientRescued)
	page, err := l.config.Store.List(ctx, rescues, maxRescues, "")
	if page.Next != "" {
		return s, badRequest("the range has over %d rescues, too many for %s; ask for a shorter one", maxRescues, ClientRescued)
	}
	except := map[string][]string{}
	maps.Copy(except, s.Except)
	except["id"] = slices.Clone(except["id"])
	for i := range page.Calls {
		except["id"] = append(except["id"], page.Calls[i].Parent)
	}
	s.Except, s.addedValues = except, len(page.Calls)
	return s, err
}
