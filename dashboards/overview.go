package dashboards

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/stopscope/stopscope/internal/catalog"
)

// overviewBoard gives each layer a column: how many, when, and who.
func overviewBoard(q queries) board {
	const fixTheCallers = "Slow down for rate_limit, check the key for auth, and read the error in the caller's log for request."
	return board{name: "overview", title: "Overview", question: "Is anything wrong: in which layer, service and model?", sections: []section{
		titled("",
			line(unreadBanner(q)),
			line(
				infrastructureFigure(q).opens("errors"),
				spendFigure(q).opens("errors"),
				q.judgedFigure("Client errors", unitCount, clientColour, q.clientErrors(), clientAlerts).opens("errors").says(
					"Requests that were rate limited, had a bad key or were malformed: every 4xx but a spend limit.", fixTheCallers),
				refusalFigure(q).opens("refusals").halved(),
				refusedBatchFigure(q).opens("refusals").halved(),
			),
			line(
				stalledFigure(q).opens("errors"),
				wastedFigure(q).opens("cost"),
				cancelledFigure(q).opens("errors").halved(),
				mistakesFigure(q).opens("refusals").halved(),
				truncationFigure(q).opens("refusals").halved(),
				unusableFigure(q).opens("refusals").halved(),
			),
			line(
				infrastructureRate(q),
				bars("Spend-limit errors by cause", spendColour, counted(q.failed("spend_limit"), by(catalog.Cause))).says(
					"Calls turned away because a spend limit or the credit balance ran out.", raiseTheLimit),
				bars("Client errors by class", clientColour, counted(q.clientErrors(), by(catalog.Class))).says(
					"429s are rate_limit, 401s and 403s auth, and the other 4xx request.", fixTheCallers),
				lines("Refusal rate", unitShare, modelColour, q.refusalRate()).whenEmpty(noAnswers).says(refusalRateShows, findTheCategory),
			),
			line(
				q.whoIsHit("Infrastructure errors", infrastructureColour, q.failed("infrastructure"), infrastructureAlerts),
				ranked("Spend-limit errors by job and model", unitCount, spendColour, q.failed("spend_limit"), jobAndModel).says(
					"Who is turned away. A limit stops every job that shares its workspace or organisation.", raiseTheLimit),
				q.whoIsHit("Client errors", clientColour, q.clientErrors(), clientAlerts),
				q.whoIsHit("Refusals", modelColour, q.live(catalog.Refusals), refusalAlerts),
			),
		),
		titled("Stalls and truncation", line(
			q.whoIsHit("Stalled calls", infrastructureColour, q.live(catalog.Stalls), stallAlerts),
			lines("Truncation rate", unitShare, modelColour,
				target{"truncated", share(q.truncated().perStep(), q.answered().perStep())}).whenEmpty(noAnswers).says(
				"The share of answers cut off by max_tokens or the context window.",
				"After a step up, look for a release that changed prompts, max_tokens or the model."),
			q.whoIsHit("Truncated answers", modelColour, q.truncated(), truncationAlerts),
		)),
		titled("Traffic and alerts", line(
			amounts("Calls by model", unitCount, counted(q.live(catalog.Requests), by(catalog.Model))).whenEmpty("No traffic").says(
				"Messages requests, however they ended. Each SDK retry is one.",
				"If traffic drops with no errors, check the callers. If it jumps together with errors, it is probably retries."),
			alertTable(q),
		)),
		titled("Stopscope's own health", line(
			figure("Processes reporting", unitCount, neutralColour,
				orZero("count(count by (job, instance) ("+q.of(catalog.BuildInfo).String()+"))")).says(
				"Processes that sent metrics in the last five minutes of the range.",
				"If one is missing, check its OTLP endpoint or its scrape target."),
			q.judgedFigure("Unreadable responses", unitCount, selfColour, q.of(catalog.Requests, is(catalog.Outcome, "unreadable")), unreadableAlerts).says(
				"Successful responses that were no message, so their stop reasons and tokens are unknown.",
				"Look for a gateway that answers with a login page or an unknown content coding."),
			unreadFigure(q),
			figure("Limits reached", unitCount, selfColour, orZero(q.unexpectedOverflow().total())+" + "+totalOf(q, catalog.ReadLimits)).says(
				"Label values recorded as other, and bodies that were passed on without being read in full.",
				"Query "+catalog.LabelOverflow.Prom()+" and "+catalog.ReadLimits.Prom()+" for the reason."),
			litBy("Delivery failures", unitCount, selfColour,
				"("+totalOf(q, catalog.ExportFailures, catalog.NotificationFailures, catalog.StorageFailures)+")", q.alerted(deliveryAlerts)).says(
				"Failed OTLP exports, alert notifications and writes to the embedded store.",
				"Read the process's log, which names the receiver and the cause."),
			figure("Dropped records", unitCount, selfColour, totalOf(q, catalog.DroppedRecords)).says(
				"Call records that did not reach the call log or the OTLP receiver.",
				"Query "+catalog.DroppedRecords.Prom()+" for the sink, and check its disk or its receiver."),
		), line(unreadList(q))),
	}}
}

// unexpectedOverflow leaves out the declared labels, which may well have many values. A banner names those.
func (q queries) unexpectedOverflow() series {
	if len(q.labels) == 0 {
		return q.of(catalog.LabelOverflow)
	}
	return q.of(catalog.LabelOverflow, fmt.Sprintf("%s!~%q", catalog.Overflowed.Prom(), strings.Join(q.labels, "|")))
}

func totalOf(q queries, metrics ...*catalog.Metric) string {
	expr := orZero(q.of(metrics[0]).total())
	for _, m := range metrics[1:] {
		expr += " + " + orZero(q.of(m).total())
	}
	return expr
}

func alertTable(q queries) panel {
	firing := q.alerts("ALERTS", `alertstate="firing"`, `alertname=~"(Claude|Stopscope).+"`, `alertname!="StopscopeWatchdog"`)
	each := grouping{"alertname", "job", "layer", "severity"}
	expr := fmt.Sprintf("sort_desc(%s or 0 * %s)", each.apply("max", firing), each.apply("max", "last_over_time("+firing+"[$__range])"))
	return states("Alerts in this range", expr, map[string]dashboard.ValueMappingResult{
		"1": {Text: new("Firing")},
		"0": {Text: new("Resolved")},
	}).says(
		"Stopscope's alerts that are firing at the end of the range, then those that fired earlier in it.",
		"Follow the alert's runbook. Its layer says whose problem it is.")
}
