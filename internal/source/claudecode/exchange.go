package claudecode

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/wire"
)

// An exchange gathers the events of one request, which may come in different exports.
type exchange struct {
	// end is the api_request or the api_error.
	end, refusal *event
	handovers    []*event
	// due is when to stop waiting for the rest.
	due time.Time
}

const (
	// afterEnd allows for a refusal whose export was overtaken, and for a proxy's record of the same call.
	afterEnd = 2 * time.Second
	// afterRefusal is several of Claude Code's export intervals. If it has been closed, the tokens never come.
	afterRefusal = time.Minute
	// afterHandover allows for the fallback model's whole answer.
	afterHandover = 20 * time.Minute
)

func (x *exchange) add(e *event, now time.Time) {
	switch {
	case e.name != eventRefusal:
		if x.end == nil {
			x.end, x.due = e, now.Add(afterEnd)
		}
		return
	case !e.handover:
		x.refusal = e
	case len(x.handovers) < wire.MaxHandovers && !slices.ContainsFunc(x.handovers, func(h *event) bool { return h.sequence == e.sequence }):
		x.handovers = append(x.handovers, e)
		slices.SortFunc(x.handovers, func(a, b *event) int { return cmp.Compare(a.sequence, b.sequence) })
	}
	if x.end == nil && x.refusal != nil {
		x.due = now.Add(afterRefusal)
	} else if x.end == nil {
		x.due = now.Add(afterHandover)
	}
}

// last is the latest event.
func (x *exchange) last() *event {
	if last := cmp.Or(x.end, x.refusal); last != nil {
		return last
	}
	return x.handovers[len(x.handovers)-1]
}

// record judges the events as the transport would have judged the response.
func (x *exchange) record(rules assess.Rules, followsRefusal bool) *call.Record {
	last := x.last()
	said := outcome.Exchange{Head: wire.Head{Status: http.StatusOK}, Message: &wire.Message{}}
	switch {
	case last.name == eventError:
		said = last.failure
	case last.handover:
		said.Ending = outcome.Abandoned
	default:
		// Only a refusal's stop reason is exported, and nothing of the content.
		said.Message.StopReason, said.Message.Usage, said.Message.Blocks = catalog.Unknown, last.usage, 1
	}
	m := said.Message
	m.Recognized, m.Model = said.Head.Status == http.StatusOK, last.model
	if x.refusal != nil && last.name != eventError {
		m.StopReason, m.StopDetails, m.Blocks, m.Model = call.StopRefusal, x.refusal.trigger, 0, x.refusal.model
	}
	said.Operation, said.Asked, said.MarkedFallback = call.OpMessages, last.model, followsRefusal
	said.Head.RequestID, said.Head.Subscription = last.record.RequestID, last.record.Subscription
	for i, h := range x.handovers {
		to := m.Model
		if i+1 < len(x.handovers) {
			to = x.handovers[i+1].model
		}
		m.Handovers, said.Asked = append(m.Handovers, wire.Handover{From: h.model, To: to, Trigger: h.trigger}), x.handovers[0].model
	}
	r := last.record
	rules.Exchange(&r, said)
	takeReportedCost(&r, rules, last.costUSD)
	return &r
}
