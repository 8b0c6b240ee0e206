package alertsim

import (
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/catalog"
)

// A fate is one way for an attempt to end.
type fate struct {
	counts []*shape
	// lasts is the mean of an exponential duration.
	lasts time.Duration
	// retried is set for the errors that the official SDKs try twice more.
	retried bool
	// hangs is set when the attempt ends only with the incident.
	hangs bool
	// billed is set for the answers of the main model.
	billed bool
}

const callTime = 15 * time.Second

var (
	requestCompleted = onCalls(catalog.Requests, "workspace", "w", "outcome", "completed")
	requestFailed    = onCalls(catalog.Requests, "workspace", "w", "outcome", "error")
	requestCanceled  = onCalls(catalog.Requests, "workspace", "w", "outcome", "canceled")
	endTurn          = onCalls(catalog.StopReasons, "stop_reason", "end_turn")
	returned         = decline("returned")
	refusal          = onCalls(catalog.StopReasons, "stop_reason", "refusal")
)

func answer(counts ...*shape) *fate {
	return &fate{counts: append(counts, requestCompleted), lasts: callTime - firstToken, billed: true}
}

func decline(result string) *shape {
	return onCalls(catalog.Refusals, "category", "cyber", "fallback_iteration", "0", "result", result)
}

func failure(retried bool, pairs ...string) *fate {
	return &fate{counts: []*shape{requestFailed, onCalls(catalog.Errors, append(pairs, "workspace", "w")...)}, lasts: time.Second, retried: retried}
}

func batchItem(m *catalog.Metric, pairs ...string) *shape {
	return newShape(m, append(pairs, "operation", "batch_item")...)
}

var (
	answered = answer(endTurn)
	cutOff   = answer(onCalls(catalog.StopReasons, "stop_reason", "max_tokens"))
	rescued  = answer(endTurn, decline("handed_over"), onCalls(catalog.Fallbacks, "result", "rescued"))
	refused  = answer(refusal, returned)
	// insisted is a refusal whose user asks twice more.
	insisted   = answer(refusal, returned)
	noFallback = answer(refusal, decline("fallback_unavailable"))

	overloaded   = failure(true, "class", "infrastructure", "status", "529")
	rateLimited  = failure(true, "class", "rate_limit", "status", "429")
	bare429      = failure(true, "class", "rate_limit", "status", "429", "cause", "no_retry_after")
	overPlan     = failure(true, "class", "rate_limit", "status", "429", "cause", "plan_limit")
	overSpent    = failure(true, "class", "spend_limit", "status", "429", "cause", "tier_cap")
	unauthorized = failure(false, "class", "auth", "status", "401")
	invalid      = failure(false, "class", "request", "status", "400")

	empty   = answer(endTurn, onCalls(catalog.Anomalies, "kind", "empty_end_turn"))
	looping = answer(onCalls(catalog.Mistakes, "mistake", "tool_loop"))

	answeredByOther = &fate{counts: []*shape{onModel(otherModel, catalog.Requests, "workspace", "w", "outcome", "completed")}, lasts: callTime}
	rescuedByOther  = &fate{counts: append(slices.Clone(answeredByOther.counts), rescued.counts[1:3]...), lasts: callTime}
	givenUpOnOther  = &fate{
		counts: []*shape{onModel(otherModel, catalog.Requests, "workspace", "w", "outcome", "canceled"), onModel(otherModel, catalog.Stalls)},
		lasts:  time.Minute,
	}

	// stopped is a stream that its reader stops midway, and dropped a call that is cancelled before its first byte.
	stopped    = &fate{counts: []*shape{requestCanceled}, lasts: callTime}
	dropped    = &fate{counts: givenUp.counts, lasts: time.Second}
	givenUp    = &fate{counts: []*shape{requestCanceled, onCalls(catalog.Stalls)}, lasts: time.Minute}
	hung       = &fate{counts: answered.counts, hangs: true}
	unreadable = &fate{counts: []*shape{onCalls(catalog.Requests, "workspace", "w", "outcome", "unreadable")}, lasts: callTime}
	overflowed = answer(endTurn, newShape(catalog.LabelOverflow, "label", "model"))
	teamFolded = answer(endTurn, newShape(catalog.LabelOverflow, "label", "team"))

	itemRead     = batchItem(catalog.Requests, "outcome", "completed")
	itemAnswered = &fate{counts: []*shape{itemRead, batchItem(catalog.StopReasons, "stop_reason", "end_turn")}}
	itemRefused  = &fate{counts: []*shape{
		itemRead, batchItem(catalog.StopReasons, "stop_reason", "refusal"),
		batchItem(catalog.Refusals, "category", "cyber", "fallback_iteration", "0", "result", "returned"),
	}}
)

type chance struct {
	fate  *fate
	share float64
}

// Ordinary noise. Its errors go on during an incident, as a network's would.
var (
	strayErrors = []chance{{overloaded, 0.0014}, {rateLimited, 0.0004}, {invalid, 0.0002}}
	oddAnswers  = []chance{{rescued, 0.01}, {cutOff, 0.01}, {stopped, 0.004}, {dropped, 0.001}, {empty, 0.005}}
)
