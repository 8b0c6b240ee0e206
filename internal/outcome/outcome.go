// Package outcome holds the rules that say what a call meant: its outcome, the
// class of its error, who refused and what is billed. It does no I/O.
package outcome

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

// An Ending is how an exchange stopped.
type Ending uint8

const (
	// Ended is a body that ended or broke, or a request that got no response.
	Ended Ending = iota
	// TimedOut is a passed deadline.
	TimedOut
	// Abandoned is a caller who cancelled, closed or dropped the body.
	Abandoned
	// NotUnderstood is a body that is no message.
	NotUnderstood
	// NotSent is a request that was too malformed to be sent.
	NotSent
)

// An Exchange is everything seen of one HTTP request.
type Exchange struct {
	Operation string
	// Asked is the model in the request, if it was found.
	Asked string
	// MarkedFallback is set when the caller said that this retries a refusal.
	MarkedFallback bool
	Head           wire.Head
	Message        *wire.Message
	Ending         Ending
	// Regional and GovCloud are those of the route. They change only the price.
	Regional, GovCloud bool
}

// A Verdict is what an exchange or a batch item counts as. Models are ids as sent.
type Verdict struct {
	Outcome string
	// Error is set when Outcome is Errored, and StopReason when a message is Completed.
	Error      call.Error
	StopReason string
	Anomaly    string
	// CacheWarm is set for a call that asked for no answer, only that its prompt be cached.
	CacheWarm bool

	Refusals []Refusal
	// Fallback has no Via when no fallback model ran.
	Fallback Fallback
	Spends   []Spend
	// Last stands for the last attempt, which server tools are charged to. It has no tokens.
	Last        Spend
	ServerTools [wire.MaxServerTools]wire.ServerTool
}

// Judge gives the verdict on an HTTP request.
func Judge(x Exchange, billing Billing) Verdict {
	var v Verdict
	m := x.Message
	switch {
	case x.Head.Status >= http.StatusBadRequest || x.Head.Challenged:
		m = v.judgeError(x.Head, &wire.Message{Error: m.Error}) // An error body has no usage, whatever it says.
	case x.Head.Status != 0 && x.Operation != call.OpMessages:
		v.Outcome = call.Completed
	case m.StopReason != "":
		v.Outcome, v.StopReason, v.Anomaly = call.Completed, m.StopReason, anomaly(m, x.Head.Cached)
		v.CacheWarm = isCacheWarm(m)
	case m.Failed:
		m = v.judgeError(wire.Head{Status: http.StatusOK}, m)
	case x.Ending == NotSent:
		v.fail(malformed)
	case x.Ending == Abandoned:
		v.Outcome = call.Canceled
	case x.Ending == NotUnderstood:
		v.Outcome = call.Unreadable
	case x.Ending == TimedOut:
		v.fail(ourError("timeout", x.Head.Status))
	case x.Head.Status == 0:
		v.fail(ourError("connection_error", 0))
	default:
		v.fail(ourError("truncated", x.Head.Status))
	}
	if x.Operation == call.OpMessages {
		if !m.Recognized && m.StopReason == "" {
			m = &wire.Message{} // Another API's usage is not Claude's.
		}
		v.account(m, x.Asked, x.MarkedFallback, billing)
		if x.Head.Cached {
			v.waiveCharges()
		}
	}
	return v
}

// JudgeResult gives the verdict on a line of batch results.
func JudgeResult(r wire.Result, billing Billing) Verdict {
	v := Verdict{Outcome: call.Unreadable}
	switch r.Type {
	case wire.ResultSucceeded:
		if r.Message.StopReason != "" {
			v = Judge(Exchange{Operation: call.OpMessages, Head: wire.Head{Status: http.StatusOK}, Message: r.Message}, billing)
			v.CacheWarm = false // A batch cannot ask for one.
		}
	case wire.ResultErrored:
		v.fail(failureOf(wire.Head{Status: http.StatusOK}, r.Message.Error).classify())
	case wire.ResultCanceled:
		v.Outcome = call.Canceled
	case wire.ResultExpired:
		v.Outcome = call.Expired
	}
	return v
}

func (v *Verdict) fail(e call.Error) { v.Outcome, v.Error = call.Errored, e }

// judgeError returns the message to account for.
func (v *Verdict) judgeError(head wire.Head, m *wire.Message) *wire.Message {
	f := failureOf(head, m.Error)
	if !f.isRefusal() {
		v.fail(f.classify())
		return m
	}
	refused := *m
	refused.StopReason = call.StopRefusal
	v.Outcome, v.StopReason = call.Completed, call.StopRefusal
	return &refused
}

// unusableAnswers are the stop reasons with which the API tells the caller to discard the answer. The last two are Converse's.
var unusableAnswers = []string{"schema_enforcement_failed", "malformed_model_output", "malformed_tool_use"}

// anomaly names the worst thing about an answer.
func anomaly(m *wire.Message, cached bool) string {
	endsInToolUse := m.IncompleteBlock == "tool_use" || m.IncompleteBlock == "" && m.EndsInToolUse
	switch {
	case m.Guardrail || m.StopReason == wire.StopGuardrail:
		return wire.StopGuardrail
	case slices.Contains(unusableAnswers, m.StopReason):
		return "failed_answer"
	case endsInToolUse && (m.StopReason == call.StopMaxTokens || m.StopReason == call.StopContextWindow):
		return "truncated_tool_use"
	case m.StopReason == "end_turn" && m.Blocks == 0:
		return "empty_end_turn"
	case lacksUsage(m) && !cached: // OpenRouter rightly gives zeros for an answer from its cache.
		return call.AnomalyNoUsage
	default:
		return ""
	}
}

// lacksUsage also takes in a gateway that writes zeros for the counts that it does not have.
func lacksUsage(m *wire.Message) bool {
	return !m.Usage.Counted || m.UnreadableCount || m.Blocks > 0 && len(m.Iterations) == 0 && TokensOf(m.Usage.Tokens) == call.Tokens{}
}

func isCacheWarm(m *wire.Message) bool {
	return m.StopReason == call.StopMaxTokens && m.Blocks == 0 && !lacksUsage(m) && m.Usage.Output == 0 &&
		!slices.ContainsFunc(m.Iterations, func(it wire.Iteration) bool { return it.Output > 0 })
}

// account works out who ran, who refused and what each of them used.
func (v *Verdict) account(m *wire.Message, asked string, marked bool, billing Billing) {
	var room [4]attempt
	attempts := attemptsOf(room[:0], m, cmp.Or(m.Model, asked))
	owners := assignIterations(attempts, m.Iterations)
	clientRetry := marked || m.Usage.FallbackCredit
	v.findRefusals(attempts, m, clientRetry, billing)
	v.findFallback(attempts[len(attempts)-1].model, m, clientRetry)
	v.findSpends(attempts, owners, m)
}
