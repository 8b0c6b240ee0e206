// Package logtest holds the tests that every store of the call log must pass, and the calls that they use.
package logtest

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A Fleet makes the calls of 40 services in 12 teams, each deployed daily, for 2,000 users of 300 customers.
type Fleet struct{ random *rand.Rand }

// NewFleet returns the same fleet for the same seed.
func NewFleet(seed uint64) Fleet { return Fleet{rand.New(rand.NewPCG(seed, 0))} }

var models = []string{"claude-opus-5", "claude-sonnet-5", "claude-haiku-4-5"}

// Call makes a call that ended at a time. One in ten is not healthy.
func (f Fleet) Call(at time.Time) *call.Record {
	n := f.random.IntN
	user := n(1 + n(2000))
	job := (user + n(3)) % 40
	model := call.Model{Name: models[(job+n(2))%len(models)]}
	r := &call.Record{
		ID: fmt.Sprintf("%012x%04x%016x", at.UnixMilli(), n(1<<16), f.random.Uint64()), Time: at.UTC(),
		Duration: time.Duration(n(9e6)) * time.Microsecond, Source: call.FromProxy,
		Caller: call.Caller{
			Job: fmt.Sprint("service-", job), Version: at.UTC().Format("v2006.01.02"), Key: fmt.Sprintf("%012x", 0xabcdef012345+job), Prompt: fmt.Sprintf("%012x", 0x123456abcdef+job),
			User: fmt.Sprint("user-", user), Session: fmt.Sprintf("session-%d-%d", user, at.Unix()/1800), Client: "python/1.4.0",
			Labels: []call.Label{{Name: "customer", Value: fmt.Sprint("customer-", user%300)}, {Name: "team", Value: fmt.Sprint("team-", job%12)}}[n(10)/9:],
		},
		Provider: call.ProviderAnthropic, Operation: call.OpMessages, Workspace: fmt.Sprint("wrkspc_01JwQvzr7rXLA5AGx3HKfF", job%5), Model: model, ServedModel: model,
		RequestID: fmt.Sprintf("req_011C%020x", f.random.Uint64()), Retry: n(50) == 0, Outcome: call.Completed, StopReason: "end_turn",
	}
	answer := call.Attempt{Model: model, Kind: call.KindAnswer, Billed: call.Billed, Tokens: call.Tokens{int64(n(4000)), int64(n(900)), int64(n(30000)), int64(n(2) * 700), int64(n(9) / 8 * 50)}}
	answer.CostUSD = float64(answer.Tokens[call.Input])*3e-6 + float64(answer.Tokens[call.Output])*15e-6
	r.Attempts = []call.Attempt{answer}
	switch n(50) {
	case 0:
		r.Outcome, r.StopReason, r.Attempts, r.ServedModel = call.Errored, "", nil, call.Model{}
		r.Error = call.Error{Class: call.Infrastructure, Type: "overloaded_error", Status: 529}
	case 1:
		r.Outcome, r.StopReason, r.Attempts, r.RequestID = call.Errored, "", nil, ""
		r.Error = call.Error{Class: call.SpendLimit, Type: "rate_limit_error", Cause: "usage_limit", Status: 429}
	case 2:
		refused := answer
		refused.Kind, refused.Category, refused.Refusal = call.KindRefused, "cyber", call.Refusal{Phase: call.MidOutput, Result: "rescued"}
		r.Attempts, r.Fallback = []call.Attempt{refused, answer}, call.Fallback{Model: model, Via: "server", Result: "rescued"}
	case 3:
		r.StopReason = call.StopMaxTokens
	case 4:
		r.Outcome, r.StopReason, r.Attempts[0].Kind = call.Canceled, "", call.KindInterrupted
	case 5:
		r.Attempts[0].Tools = []call.ToolUse{{Name: "web_search", Requests: 2, CostUSD: 0.02}}
	case 6:
		r.Attempts[0].CostUSD, r.Attempts[0].UnpricedTokens = 0, answer.Tokens.Prompt()
	case 7:
		r.TraceID, r.FirstChunk = fmt.Sprintf("%032x", f.random.Uint64()), r.Duration.Truncate(time.Second)
	}
	return r
}

// Calls makes n calls, evenly spread from one time up to another.
func (f Fleet) Calls(n int, from, to time.Time) []*call.Record {
	calls := make([]*call.Record, n)
	for i := range calls {
		calls[i] = f.Call(from.Add(to.Sub(from) / time.Duration(n) * time.Duration(i)))
	}
	return calls
}

// varied gives some calls what the fleet's lack: other models' attempts, other operations, subscriptions and links.
func varied(calls []*call.Record) []*call.Record {
	for i, r := range calls {
		if r.Conversation, r.Subscription = fmt.Sprint("conversation-", i/7), i%5 == 0; len(r.Attempts) != 1 {
			continue
		}
		answer := r.Attempts[0]
		refusal := func(model string, iteration int) call.Attempt {
			a := answer
			a.Model.Name, a.Kind, a.Category = model, call.KindRefused, "bio"
			a.Refusal = call.Refusal{Phase: call.MidOutput, Iteration: iteration, Result: "handed_over"}
			return a
		}
		switch i % 8 {
		case 0:
			r.Attempts = []call.Attempt{refusal(models[1], 0), refusal(models[0], 1), answer}
		case 1:
			r.Model.Name = "claude-asked-for"
		case 2:
			r.Operation, r.StopReason, r.Attempts = call.OpCountTokens, "", nil
		case 3:
			r.Operation, r.StopReason, r.Attempts, r.BatchID = call.OpBatches, "", nil, "msgbatch_3"
		case 4:
			r.Operation, r.CustomID = call.OpBatchItem, fmt.Sprint("item-", i%5)
		case 5:
			r.Parent, r.Link, r.After, r.CacheMiss, r.WastedUSD = calls[i-1].ID, call.LinkContinues, "tool_use", call.MissExpired, 0.0125
		case 6:
			r.Link, r.ParentModel, r.Mistake = call.LinkRepeats, models[2], call.MistakeToolLoop
		}
	}
	return calls
}
