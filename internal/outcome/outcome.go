// Package outcome holds the rules that say what a call meant: its outcome, the
// class of its error, who declined and what is billed. It does no I/O.
package outcome

import (
	"cmp"
	"net/http"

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
)

// An Exchange is everything seen of one HTTP attempt.
type Exchange struct {
	Operation string
	// Asked is the model in the request, if it was found.
	Asked string
	// MarkedFallback is set when the caller said that this retries a refusal.
	MarkedFallback bool
	Head           wire.Head
	Message        *wire.Message
	Ending         Ending
}

// A Verdict is what an exchange or a batch item counts as. Models are ids as sent.
type Verdict struct {
	Outcome string
	// Error is set when Outcome is Errored, and StopReason when a message is Completed.
	Error      call.Error
	StopReason string
	Anomaly    string

	Declines []Decline
	// Fallback has no Via when no fallback model ran.
	Fallback Fallback
	Spends   []Spend
	// Last stands for the last attempt, which server tools are charged to. It has no tokens.
	Last        Spend
	ServerTools [wire.MaxServerTools]wire.ServerTool
}

// Judge gives the verdict on an HTTP attempt.
func Judge(x Exchange, billing Billing) Verdict {
	var v Verdict
	m := x.Message
	switch {
	case x.Head.Status >= http.StatusBadRequest:
		v.fail(classify(x.Head, m.Error))
		m = &wire.Message{} // An error body has no usage, whatever it says.
	case x.Head.Status != 0 && x.Operation != call.OpMessages:
		v.Outcome = call.Completed
	case m.StopReason != "":
		v.Outcome, v.StopReason, v.Anomaly = call.Completed, m.StopReason, anomaly(m)
	case m.Failed:
		v.fail(classify(wire.Head{Status: http.StatusOK}, m.Error))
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
	}
	return v
}

// JudgeResult gives the verdict on a line of batch results.
func JudgeResult(r wire.Result, billing Billing) Verdict {
	v := Verdict{Outcome: call.Unreadable}
	switch r.Type {
	case wire.ResultSucceeded:
		if r.Message.StopReason != "" {
			return Judge(Exchange{Operation: call.OpMessages, Head: wire.Head{Status: http.StatusOK}, Message: r.Message}, billing)
		}
	case wire.ResultErrored:
		v.fail(classify(wire.Head{Status: http.StatusOK}, r.Message.Error))
	case wire.ResultCanceled:
		v.Outcome = call.Canceled
	case wire.ResultExpired:
		v.Outcome = call.Expired
	}
	return v
}

func (v *Verdict) fail(e call.Error) { v.Outcome, v.Error = call.Errored, e }

func anomaly(m *wire.Message) string {
	switch {
	case m.StopReason == "end_turn" && m.Blocks == 0:
		return "empty_end_turn"
	case m.EndsInToolUse && (m.StopReason == "max_tokens" || m.StopReason == "model_context_window_exceeded"):
		return "truncated_tool_use"
	default:
		return ""
	}
}

// account works out who ran, who declined and what each of them used.
func (v *Verdict) account(m *wire.Message, asked string, marked bool, billing Billing) {
	var room [4]attempt
	attempts := attemptsOf(room[:0], m, cmp.Or(m.Model, asked))
	owners := assignIterations(attempts, m.Iterations)
	clientRetry := marked || m.Usage.FallbackCredit
	v.findDeclines(attempts, m, clientRetry, billing)
	v.findFallback(attempts[len(attempts)-1].model, m, clientRetry)
	v.findSpends(attempts, owners, m)
}
