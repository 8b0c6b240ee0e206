package link

import (
	"cmp"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
)

const (
	// repeatWithin is longer than any backoff. Later, the same messages are a new question.
	repeatWithin = 10 * time.Minute
	// commonAfter is how many answers in that time show that many callers send these messages,
	// so that sending them is no sign of a retry.
	commonAfter = 3
)

// kin are the calls that one follows. A retry of a turn has both.
type kin struct {
	// continued is the call whose answer it holds, and repeated the one that it tries again.
	continued, repeated *entry
	// incomplete is set if the call shows that it has a closer relative than any that was found.
	incomplete bool
}

func (k kin) parent() *entry { return cmp.Or(k.repeated, k.continued) }

// held returns the parent if that has yet to be linked itself.
func (k kin) held() *heldCall {
	if parent := k.parent(); parent != nil {
		return parent.held
	}
	return nil
}

func (k kin) waitUntil(h *heldCall) time.Time {
	switch {
	case k.held() != nil:
		return k.held().due
	case k.incomplete:
		return h.deadline
	default:
		return h.due
	}
}

func (x *index) kinOf(e *entry, r *call.Record) (k kin) {
	k.repeated = x.repeatedBy(e, r.Retry)
	var sure bool
	k.continued, sure = x.continuedBy(e, r)
	hasHistory := r.Clues.Earlier != 0 || r.Clues.Quoted.IsID
	k.incomplete = k.repeated == nil && (r.Retry || hasHistory && !sure)
	return k
}

// repeatedBy finds the latest failure with the same messages that nothing has followed yet.
func (x *index) repeatedBy(e *entry, saysRetry bool) *entry {
	var failure, success *entry
	successes := 0
	for other := range x.withMessages(e.Messages) {
		switch {
		case !other.before(e) || e.Start-other.End > int64(repeatWithin):
		case !other.is(repeatable):
			success, successes = later(success, other), successes+1
		case !other.followed:
			failure = later(failure, other)
		}
	}
	switch {
	case failure == nil || saysRetry:
		return failure
	case success != nil && failure.before(success):
		return nil // That call has repeated it.
	case successes >= commonAfter && !differ(failure.model, e.model):
		return nil
	default:
		return failure
	}
}

// continuedBy is sure of a call whose very answer is quoted. Failing that, it takes one that had the same messages.
func (x *index) continuedBy(e *entry, r *call.Record) (parent *entry, sure bool) {
	c := r.Clues
	quoted := answerKey(r.Job, c.Earlier, c.Quoted)
	var exact, likely *entry
	for other := range x.withMessages(keyOf(r.Job, c.Earlier)) {
		switch {
		case !other.is(answered) || other.End >= e.End:
		case quoted != 0 && other.Answer == quoted:
			exact = likelier(exact, other)
		case !c.Quoted.IsID && other.before(e): // An application may edit an answer's text, but not its ids.
			likely = likelier(likely, other)
		}
	}
	// A call that is linked already cannot be this one's child, so its clock need not be trusted.
	if other := x.byAnswer[quoted]; exact == nil && other != nil && (other.End < e.End || other.held == nil && other.id != e.id) {
		exact = other
	}
	return cmp.Or(exact, likely), exact != nil
}

func later(a, b *entry) *entry {
	if a == nil || b.End > a.End {
		return b
	}
	return a
}

// likelier prefers a call that has no child yet.
func likelier(a, b *entry) *entry {
	switch {
	case a == nil || a.followed == b.followed:
		return later(a, b)
	case a.followed:
		return b
	default:
		return a
	}
}

// describe writes the link into a record, with the mistake or the fallback that it shows.
func (k kin) describe(r *call.Record, e *entry) {
	if e.is(partial) && k.continued != nil {
		e.extendThread(r, k.continued)
	}
	switch {
	case r.Clues.TextAfterToolResult && r.Anomaly == call.AnomalyEmptyEndTurn:
		r.Mistake = call.MistakeTextAfterToolResult
	case r.Clues.ToolLoop || e.Alike >= call.LoopTurns:
		r.Mistake = call.MistakeToolLoop
	}
	parent := k.parent()
	if parent == nil {
		return
	}
	r.Parent, r.Link, r.After = parent.id, call.LinkContinues, parent.after.Value()
	if differ(parent.model, e.model) {
		r.ParentModel = parent.model.Value()
	}
	if k.repeated == nil {
		if r.Clues.Resumes && differ(parent.refusedBy, e.model) { // Another model goes on from the partial answer.
			e.inheritRefusal(parent)
			outcome.MarkClientFallback(r)
		}
		return
	}
	r.Link = call.LinkRepeats
	e.inheritRefusal(parent)
	switch {
	case differ(parent.refusedBy, e.model):
		outcome.MarkClientFallback(r)
	// Another system prompt is a fix, and so is asking the API to fall back.
	case r.After == call.StopRefusal && e.model == parent.model && e.model != noModel && e.Prompt == parent.Prompt && r.Fallback.Via != call.ViaServer:
		r.Mistake = call.MistakeRefusalResent
	case r.After == call.SpendLimit && r.Error.Class == call.SpendLimit:
		r.Mistake = call.MistakeSpendLimitResent
	}
}

// inheritRefusal leaves a refusal open while the calls that answer it fail.
func (e *entry) inheritRefusal(parent *entry) {
	if e.is(failed) {
		e.refusedBy = parent.refusedBy
	}
}

// extendThread fills in what the API holds, and so a request leaves out: the system prompt, the tools and the earlier turns.
func (e *entry) extendThread(r *call.Record, parent *entry) {
	e.Prompt, e.Tools = cmp.Or(e.Prompt, parent.Prompt), cmp.Or(e.Tools, parent.Tools)
	r.Prompt, r.Tools = e.Prompt.String(), e.Tools.String()
	if parent.Calls == 0 || r.Clues.Results == 0 {
		return
	}
	if e.Turn, e.Alike = parent.Calls^uint32(r.Clues.Results), 1; e.Turn == parent.Turn {
		e.Alike = min(parent.Alike+1, call.LoopTurns)
	}
}
