package dashboards

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	checkTheProvider = "Check the provider's status page, then your own network and gateways. Retry with backoff, or move traffic to another provider."
	raiseTheLimit    = "Raise the limit or add credit in the Claude Console. Retrying does not help."
)

// failed selects one class of error. Nothing selects the classes of two layers, since each is somebody else's problem.
func (q queries) failed(class string) series {
	s := q.of(catalog.Errors, is(catalog.Class, class))
	if class == "spend_limit" {
		return s
	}
	// A batch item failed hours before it is read, so it says nothing of the present.
	return s.where(isNot(catalog.Operation, "batch_item"))
}

func (q queries) clientErrors() series {
	return q.of(catalog.Errors, like(catalog.Class, "rate_limit", "auth", "request"), isNot(catalog.Operation, "batch_item"))
}

func infrastructureFigure(q queries) panel {
	return q.judgedFigure("Infrastructure errors", unitCount, infrastructureColour, q.failed("infrastructure"), infrastructureAlerts).says(
		"Requests that failed through no fault of the request: overloads, 5xx, timeouts and broken connections.", checkTheProvider)
}

func spendFigure(q queries) panel {
	return figure("Spend-limit errors", unitCount, spendColour, orZero(q.failed("spend_limit").total())).says(
		"Calls turned away because a spend limit or the credit balance ran out. One is enough to act on.", raiseTheLimit)
}

func stalledFigure(q queries) panel {
	return q.judgedFigure("Stalled calls", unitCount, infrastructureColour, q.live(catalog.Stalls), stallAlerts).says(
		"Calls that the caller gave up on while it waited for the model. A stream that someone stops midway is not one.",
		"See which model hangs, and move calls to another. If all do, check the network path and the provider's status.")
}

func cancelledFigure(q queries) panel {
	return figure("Cancelled calls", unitCount, neutralColour, orZero(q.cancelled().total())).says(
		"Messages calls that the caller gave up on, stalled or not. Through the proxy, a client's timeout counts here.",
		"Compare the callers' timeouts with the call duration.")
}

func infrastructureRate(q queries) panel {
	failing := q.live(catalog.Errors, is(catalog.Class, "infrastructure"))
	return lines("Infrastructure error rate", unitShare, infrastructureColour,
		target{"failed", share(failing.perStep(), q.live(catalog.Requests).perStep())}).whenEmpty("No traffic").says(
		"The share of messages requests that ended in an infrastructure error. Refusals and spend limits are not in it.", checkTheProvider)
}

func errorsBoard(q queries) board {
	infrastructure, spend := q.failed("infrastructure"), q.failed("spend_limit")
	const (
		slowDown = "Spread the calls out, cache more of the prompt, or ask for a higher limit."
		fixKey   = "Check that the key is current and that its workspace may use the model."
		fixCall  = "Find the caller and read the error's message in its log. The same request will fail again."
	)
	return board{name: "errors", title: "Errors", question: "Is the request failing?", grouped: true, sections: []section{
		titled("", line(
			infrastructureFigure(q),
			spendFigure(q),
			q.judgedFigure("Rate-limit errors", unitCount, clientColour, q.failed("rate_limit"), rateLimitAlerts).says(
				"429s and throttling that are not spend limits.", slowDown),
			q.judgedFigure("Auth errors", unitCount, clientColour, q.failed("auth"), authAlerts).says("401s and 403s.", fixKey),
			q.judgedFigure("Bad requests", unitCount, clientColour, q.failed("request"), badRequestAlerts).says("Every other 4xx.", fixCall),
			stalledFigure(q),
		)),
		titled("Infrastructure",
			line(
				infrastructureRate(q),
				bars("Infrastructure errors by type", infrastructureColour, counted(infrastructure, by(catalog.ErrorType))).inManyHues().says(
					"The API's error type, or connection_error, timeout or truncated when it gave none.",
					"For overloaded_error and api_error, back off. For the other three, check the network path first."),
			),
			line(
				bars("Infrastructure errors by gate", infrastructureColour,
					target{"no response", nonZero(infrastructure.where(is(catalog.Status, "0")).perStep())},
					target{"HTTP {{status}}", nonZero(infrastructure.where(isNot(catalog.Status, "0"), isNot(catalog.Status, "200")).perStep(catalog.Status.Prom()))},
					target{"inside a 200", nonZero(infrastructure.where(is(catalog.Status, "200")).perStep())},
				).inManyHues().says(
					"How far the call got: no response, an error status, or an error inside a stream that began with 200.",
					"Retry errors inside a 200 yourself: SDKs do not, and monitors that read only the status miss them."),
				rankedByChoice("Infrastructure errors", unitCount, infrastructureColour, infrastructure).says(
					"Who is affected, by the label under Group by.", "If only one group is, look at its network path or provider."),
			),
		),
		titled("Spend limits", line(
			bars("Spend-limit errors by status", spendColour, target{"HTTP {{status}}", nonZero(spend.perStep(catalog.Status.Prom()))}).says(
				"A spend limit arrives as 429, 400 or 402, so it passes for a rate limit or a bad request elsewhere.", raiseTheLimit),
			ranking("Spend-limit errors by cause and workspace", unitCount, spendColour, "{{cause}} · {{workspace}}",
				named(catalog.Workspace.Prom(), spend.total(by(catalog.Cause, catalog.Workspace)...))).says(
				"Which limit ran out, and where.",
				"Raise org_limit and workspace_limit in the Console, and top up credit_balance. Ask Anthropic about tier_cap and contract."),
		)),
		titled("Rate limits and callers",
			line(
				bars("Rate-limit errors by model", clientColour, counted(q.failed("rate_limit"), by(catalog.Model))).inManyHues().says(
					"429s and throttling that are not spend limits.", slowDown),
				lines("Rate-limit headroom", unitShare, clientColour, q.headroom()).inManyHues().whenEmpty("No rate-limit headers").says(
					"What is left of each limit, for the model and workspace that have the least. Bedrock and Vertex AI do not report it.",
					"Act before it reaches zero: filter by model to find the tight one, then spread its calls or ask for more."),
			),
			line(
				bars("Auth errors by type", clientColour, counted(q.failed("auth"), by(catalog.ErrorType))).inManyHues().says("401s and 403s.", fixKey),
				bars("Bad requests by type", clientColour, counted(q.failed("request"), by(catalog.ErrorType))).inManyHues().says("Every other 4xx.", fixCall),
				bars("Retries and cancelled calls", clientColour,
					target{"retries", nonZero(q.of(catalog.Retries).perStep())},
					target{"cancelled", nonZero(q.cancelled().perStep())},
				).says(
					"Requests that an official SDK marked as a retry, and calls that the caller gave up on.",
					"Retries hide errors from callers and add load: find the class of error behind them."),
			),
		),
		titled("Latency", line(
			percentiles("Call duration", q.of(catalog.Duration, is(catalog.GenAIErrorType, ""))).says(
				"From the request to the end of the body, for calls that succeeded. Declared labels do not filter it.",
				"If it rises while the time to first chunk does not, the answers got longer."),
			percentiles("Time to first chunk", q.of(catalog.TimeToFirstChunk)).whenEmpty("No streamed calls").says(
				"From the request to the first bytes of a stream. Declared labels do not filter it.",
				"If it rises, check the cache hit ratio and the size of prompts, then the provider's status."),
			lines("Calls in flight", unitShort, neutralColour, target{"in flight", "sum(" + q.of(catalog.ActiveRequests).String() + ")"}).
				whenEmpty("None reported").says(
				"Requests that have begun and not ended. Only the job and provider filters apply.",
				"If it climbs while nothing completes, the upstream hangs: give the callers a deadline."),
		)),
	}}
}

func (q queries) cancelled() series { return q.live(catalog.Requests, is(catalog.Outcome, "canceled")) }

func (q queries) headroom() target {
	g := by(catalog.Resource)
	return target{g.legend(), g.apply("min", fmt.Sprintf("%s / (%s > 0)", q.of(catalog.RateLimitRemaining), q.of(catalog.RateLimit)))}
}

func percentiles(title string, histogram series) panel {
	return lines(title, unitSeconds, neutralColour,
		target{"median", histogram.quantile(0.5)},
		target{"95th percentile", histogram.quantile(0.95)},
	).whenEmpty(noAnswers).paints("median", neutralColour).paints("95th percentile", secondColour)
}
