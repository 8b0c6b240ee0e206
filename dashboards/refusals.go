package dashboards

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	refusalRateShows = "The share of completed calls in which the first model refused, whether or not a fallback then answered."
	findTheCategory  = "Find the leading category and model, then the prompt or release behind them. Sending the same request to the same model will not help."
)

func (q queries) answered() series { return q.live(catalog.StopReasons) }

func (q queries) truncated() series {
	return q.answered().where(like(catalog.StopReason, "max_tokens", "model_context_window_exceeded"), isNot(catalog.Resumable, "true"))
}

// refusedCalls counts each call once, however many of its models refused.
func (q queries) refusedCalls() series {
	return q.live(catalog.Refusals, is(catalog.FallbackIteration, "0"))
}

func (q queries) refusalRate() target {
	return target{"refused", share(q.refusedCalls().perStep(), q.answered().perStep())}
}

// refusalBaseline is one figure for the hours before the range, so an incident on screen does not move it.
func (q queries) refusalBaseline() target {
	before := func(s series) string { return fmt.Sprintf("sum(sum_over_time(%s[6h] @ start()))", s) }
	return target{"baseline", share(before(q.refusedCalls()), before(q.answered()))}
}

// unrescued is taken per job and never per model, since a client-side rescue carries the fallback model.
// So it has no value while the model filter leaves out any refusal.
func (q queries) unrescued() panel {
	refused := q.refusedCalls().anyModel().total("job")
	rescued := q.live(catalog.Fallbacks, is(catalog.FallbackResult, "rescued")).anyModel().total("job")
	count := orZero(fmt.Sprintf("sum(clamp_min(%s - %s, 0) or %[1]s)", refused, rescued))
	known := fmt.Sprintf("(%s unless on () %s)", count, nonZero(q.refusedCalls().otherModels().total()))
	return litBy("Unrescued", unitCount, modelColour, known, q.alerted(unrescuedAlerts)+" and on (job) "+nonZero(refused)).whenEmpty("Not known per model")
}

func refusalFigure(q queries) panel {
	return q.judgedFigure("Refusals", unitCount, modelColour, q.live(catalog.Refusals), refusalAlerts).says(
		"Times that a model refused a live call, rescued or not. These are HTTP 200s: no error rate shows them.", findTheCategory)
}

func truncationFigure(q queries) panel {
	return q.judgedFigure("Truncated answers", unitCount, modelColour, q.truncated(), truncationAlerts).says(
		"Answers cut off by max_tokens or the context window. They succeed, and are incomplete. A stop sequence is not a truncation.",
		"Raise max_tokens or shorten the input.")
}

func refusedBatchFigure(q queries) panel {
	return q.judgedFigure("Refused batch items", unitCount, modelColour, q.batched(catalog.StopReasons, is(catalog.StopReason, "refusal")), batchAlerts).says(
		"Batch items that ended in a refusal. The batch reports them as succeeded.", retryTheBatch)
}

func unusableFigure(q queries) panel {
	unusable := q.live(catalog.Anomalies, like(catalog.AnomalyKind, "empty_end_turn", "failed_answer"))
	return q.judgedFigure("Unusable answers", unitCount, modelColour, unusable, unusableAlerts).says(
		"Answers that are empty, or that the API itself calls unusable. They are HTTP 200s.",
		"For empty ones, look for text placed after tool results. For failed ones, simplify the schema or the tools.")
}

func refusalsBoard(q queries) board {
	refusals, fallbacks := q.live(catalog.Refusals), q.live(catalog.Fallbacks)
	return board{name: "refusals", title: "Stop reasons and refusals", question: "What did the model decide?", grouped: true, sections: []section{
		titled("", line(
			refusalFigure(q),
			figure("Rescued", unitCount, neutralColour, orZero(fallbacks.where(is(catalog.FallbackResult, "rescued")).total())).says(
				"Refused calls that a fallback model then answered.",
				"Check that the fallback model's answers and price suit these calls."),
			q.unrescued().says(
				"Refused calls that no fallback answered. It cannot be divided by model, since a rescue can carry another model.",
				"Configure a fallback model. A caller's own retry on another model counts as a rescue."),
			figure("Sticky fallbacks", unitCount, neutralColour, orZero(fallbacks.where(is(catalog.FallbackResult, "sticky")).total())).says(
				"Calls that went straight to the fallback model because of an earlier refusal. They are not rescues.",
				"Start a new conversation to return to the first model."),
			truncationFigure(q),
			refusedBatchFigure(q),
		)),
		titled("Refusals",
			line(
				lines("Refusal rate against its baseline", unitShare, modelColour, q.refusalRate(), q.refusalBaseline()).
					paints("refused", modelColour).paints("baseline", selfColour).whenEmpty(noAnswers).says(
					refusalRateShows+" The baseline is that share over the six hours before the range.", findTheCategory),
				bars("Refusals by category", modelColour, counted(refusals, by(catalog.Category))).inManyHues().says(
					"The policy area that the API named; none when it named none.",
					"When one category jumps, look up its request ids under Calls and read those prompts."),
			),
			line(
				ranked("Refusals by model", unitCount, modelColour, refusals, by(catalog.Model)).says(
					"The model that refused.", "If one model leads, send this kind of work to another."),
				rankedByChoice("Refusals", unitCount, modelColour, refusals).says(
					"Who is affected, by the label under Group by.", "Ask the leading group what changed in its prompts or its users."),
				ranking("Refusals by phase", unitCount, modelColour, "{{phase}} · billed: {{billed}}", refusals.total(by(catalog.Phase, catalog.Billed)...)).says(
					"Whether the model had begun to answer, and whether the attempt is charged.",
					"Make sure that callers discard the partial output of a mid_output refusal."),
			),
		),
		titled("Fallbacks", line(
			bars("Fallbacks by result", modelColour, counted(fallbacks, by(catalog.FallbackResult))).
				paints("rescued", secondColour).paints("sticky", neutralColour).paints("interrupted", selfColour).paints("refused", modelColour).says(
				"Calls on which a fallback model ran, by how it ended.", "If many are refused again, choose another fallback model."),
			ranking("Refusals by fallback iteration", unitCount, modelColour, "iteration {{fallback_iteration}} · {{result}}",
				refusals.total(by(catalog.FallbackIteration, catalog.RefusalResult)...)).says(
				"Iteration 0 is the first model, 1 the first fallback. The result says what followed the refusal.",
				"For fallback_unavailable, check the fallback model's rate limit."),
		)),
		titled("Stop reasons", line(
			amounts("Stop reasons", unitCount, counted(q.answered(), by(catalog.StopReason))).
				paints("refusal", modelColour).whenEmpty(noAnswers).says(
				"Why completed calls ended. A rescued refusal counts under the fallback's stop reason.",
				"Make sure that callers handle every reason shown here, pause_turn and refusal included."),
			bars("Truncated answers by reason", modelColour, counted(q.truncated(), by(catalog.StopReason))).says(
				"Answers that were cut off.", "For max_tokens, raise it. For the context window, shorten or compact the conversation."),
			bars("Anomalies", modelColour, counted(q.live(catalog.Anomalies), by(catalog.AnomalyKind))).inManyHues().says(
				"Successful answers that a caller probably cannot use: empty, failed, or cut off inside a tool call.",
				"For empty_end_turn, look for text placed after tool results. For truncated_tool_use, raise max_tokens."),
		)),
		mistakeSection(q),
		titled("Batches", line(
			ranked("Batch items by result", unitCount, neutralColour, q.batched(catalog.Requests), by(catalog.Outcome)).whenEmpty(noBatches).says(
				"Items by their result type, counted when the results are read. A refused item is completed.",
				"Send expired items again, and read the errors with exporter batch report."),
			ranked("Batch items by stop reason", unitCount, neutralColour, q.batched(catalog.StopReasons), by(catalog.StopReason)).
				paints("refusal", modelColour).whenEmpty(noBatches).says("Why the completed items ended.", retryTheBatch),
			ranked("Batch refusals by category", unitCount, modelColour, q.batched(catalog.Refusals), by(catalog.Category)).says(
				"The policy areas of refused batch items. They never enter the figures for live traffic.", retryTheBatch),
		)),
	}}
}

const (
	retryTheBatch = "Send the refused items to a fallback model with exporter batch retry."
	noAnswers     = "No completed calls"
	noBatches     = "No batch results were read"
)
