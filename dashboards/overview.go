package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
)

func overviewBoard(q queries) board {
	return board{name: "overview", title: "Overview", question: "Is anything wrong, and in which layer?", sections: []section{
		titled("",
			line(
				infrastructureFigure(q).opens("errors"),
				spendFigure(q).opens("errors"),
				refusalFigure(q).opens("refusals"),
				figure("Truncated answers", unitCount, modelColour, orZero(q.truncated().total())).opens("refusals").says(
					"Answers cut off by max_tokens or the context window. They succeed, and are incomplete.",
					"Raise max_tokens or shorten the input."),
			),
			line(
				infrastructureRate(q),
				bars("Spend-limit errors by cause", spendColour, counted(q.failed("spend_limit"), by(catalog.Cause))).says(
					"Calls turned away because a spend limit or the credit balance ran out.", raiseTheLimit),
				lines("Refusal rate", unitShare, modelColour, q.refusalRate()).whenEmpty("No traffic").says(refusalRateShows, findTheCategory),
				lines("Truncation rate", unitShare, modelColour,
					target{"truncated", share(q.truncated().perStep(), q.answered().perStep())}).whenEmpty("No traffic").says(
					"The share of answers cut off by max_tokens or the context window.",
					"After a step up, look for a release that changed prompts, max_tokens or the model."),
			),
		),
		titled("Traffic and alerts", line(
			areas("Calls by model", unitPerMinute,
				target{"{{model}}", nonZero(q.live(catalog.Requests).perMinute(catalog.Model.Prom()))}).whenEmpty("No traffic").says(
				"Messages attempts a minute, however they ended. Each SDK retry is an attempt.",
				"If traffic drops with no errors, check the callers. If it jumps together with errors, it is probably retries."),
			alertTable(),
		)),
		titled("Stopscope's own health", line(
			figure("Processes reporting", unitCount, neutralColour,
				orZero("count(count by (job, instance) ("+q.of(catalog.BuildInfo).String()+"))")).says(
				"Processes that sent metrics in the last five minutes of the range.",
				"If one is missing, check its OTLP endpoint or its scrape target."),
			figure("Unreadable responses", unitCount, selfColour,
				orZero(q.of(catalog.Requests, is(catalog.Outcome, "unreadable")).total())).says(
				"Successful responses that were no message, so their stop reasons and tokens are unknown.",
				"Look for a gateway that answers with a login page or an unknown content coding."),
			figure("Passed unread", unitCount, selfColour, orZero(q.of(catalog.UnreadRequests, isNot(catalog.UnreadReason, "method")).total())).says(
				"POSTs that the proxy passed on without counting: a route that Stopscope does not read, or another vendor's model.",
				"If these are Claude calls, check the client's base URL. "+catalog.UnreadRequests.Prom()+" has the reason."),
			figure("Limits reached", unitCount, selfColour, totalOf(q, catalog.LabelOverflow, catalog.ReadLimits)).says(
				"Label values recorded as other, and bodies that were passed on without being read in full.",
				"Query "+catalog.LabelOverflow.Prom()+" and "+catalog.ReadLimits.Prom()+" for the reason. Keep ids out of declared labels."),
			figure("Delivery failures", unitCount, selfColour,
				totalOf(q, catalog.ExportFailures, catalog.NotificationFailures, catalog.StorageFailures, catalog.DroppedRecords)).says(
				"Failed OTLP exports, alert notices and writes to the embedded store, and call records that were dropped.",
				"Read the process's log, which names the receiver and the cause."),
		)),
	}}
}

func totalOf(q queries, metrics ...*catalog.Metric) string {
	expr := orZero(q.of(metrics[0]).total())
	for _, m := range metrics[1:] {
		expr += " + " + orZero(q.of(m).total())
	}
	return expr
}

// alertTable ignores the user's selector, since the rules sum its labels away.
func alertTable() panel {
	firing := promq.Select("ALERTS", chosen("job"), `alertstate="firing"`, `alertname=~"(Claude|Stopscope).+"`, `alertname!="StopscopeWatchdog"`)
	each := grouping{"alertname", "job", "layer", "severity"}
	expr := fmt.Sprintf("sort_desc(%s or 0 * %s)", each.apply("max", firing), each.apply("max", "last_over_time("+firing+"[$__range])"))
	return states("Alerts in this range", expr, map[string]dashboard.ValueMappingResult{
		"1": {Text: new("Firing")},
		"0": {Text: new("Resolved")},
	}).says(
		"Stopscope's alerts that are firing at the end of the range, then those that fired earlier in it.",
		"Follow the alert's runbook. Its layer says whose problem it is.")
}
