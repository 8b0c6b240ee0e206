package dashboards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
	"github.com/stopscope/stopscope/internal/threshold"
)

// The alerts say what is unusual, so a panel follows each job's baseline and the user's thresholds.

// Each of these selects the alerts that judge one figure.
var (
	infrastructureAlerts = oneOf(alertdef.InfrastructureErrors)
	rateLimitAlerts      = oneOf(rateLimits...)
	authAlerts           = oneOf(alertdef.AuthFailing)
	badRequestAlerts     = oneOf(alertdef.BadRequests)
	clientAlerts         = oneOf(append(rateLimits, alertdef.AuthFailing, alertdef.BadRequests)...)
	stallAlerts          = oneOf(alertdef.CallsStalled)
	refusalAlerts        = oneOf(alertdef.RefusalSpike, alertdef.RefusalsUnrescued, alertdef.FallbackUnavailable)
	unrescuedAlerts      = oneOf(alertdef.RefusalsUnrescued, alertdef.FallbackUnavailable)
	batchAlerts          = oneOf(alertdef.BatchRefusals)
	truncationAlerts     = oneOf(alertdef.TruncationHigh)
	unusableAlerts       = oneOf(alertdef.UnusableAnswers)
	cacheAlerts          = oneOf(alertdef.CacheBroken)
	loopAlerts           = oneOf(alertdef.ToolLoop)
	unreadableAlerts     = oneOf(alertdef.Unreadable)
	deliveryAlerts       = oneOf(alertdef.ExportFailing, alertdef.NotificationFailing, alertdef.StorageFailing)

	rateLimits = []*alertdef.Alert{alertdef.RateLimited, alertdef.SpendLimitSuspected, alertdef.PlanLimitReached}
)

// oneOf is the matcher for some alerts: all of them blind spots, or none.
func oneOf(alerts ...*alertdef.Alert) string {
	label, values := "alertname", []string{}
	for _, a := range alerts {
		if a.BlindSpot != "" {
			label = threshold.BlindLabel
		}
		values = append(values, cmp.Or(a.BlindSpot, a.Name))
	}
	return fmt.Sprintf("%s=~%q", label, strings.Join(values, "|"))
}

// The name of an unusual series begins with a mark, by which it gets its colour.
const (
	unusualMark   = "▲"
	unusualLegend = "{{unusual}}"
)

func marked(expr string) string {
	return fmt.Sprintf(`label_replace(%s, "unusual", "%s ", "", "")`, expr, unusualMark)
}

func (q queries) alerts(name string, matchers ...string) string {
	return promq.Select(name, slices.Concat(q.alertSelector, []string{chosen("job")}, matchers)...)
}

// alerted has a series for each alert that fired in the range. One that was only pending may never fire.
func (q queries) alerted(alerts string) string {
	return "last_over_time(" + q.alerts("ALERTS", alerts, `alertstate="firing"`) + "[$__range])"
}

// hit keeps the counts, by job and model, of the jobs with one of the alerts. It leaves out a model
// that fares better than its job as a whole, since another model is then the reason.
func (q queries) hit(s series, alerts string) string {
	counts, requests := s.total(jobAndModel...), q.live(catalog.Requests)
	return fmt.Sprintf("%s and on (job) %s unless %s / %s < on (job) group_left () 0.9 * %s / %s", nonZero(counts), q.alerted(alerts),
		counts, requests.total(jobAndModel...), s.anyModel().total("job"), requests.anyModel().total("job"))
}

// judgedFigure is lit when a job that adds to it has one of the alerts.
func (q queries) judgedFigure(title, unit string, c colour, s series, alerts string) panel {
	return litBy(title, unit, c, orZero(s.total()), q.alerted(alerts)+" and on (job) "+nonZero(s.total("job")))
}

// litBy is a figure that is lit while the condition has a series.
func litBy(title, unit string, c colour, expr, condition string) panel {
	p := figure(title, unit, neutralColour, fmt.Sprintf("%s * on () group_left (unusual) (%s or on () vector(1))", expr, marked("group("+condition+")")))
	p.targets[0].legend, p.unusualColour = unusualLegend+title, c
	return p
}

// whoIsHit lists a counter by job and model. The jobs with one of the alerts come first, however few their calls.
func (q queries) whoIsHit(what string, c colour, s series, alerts string) panel {
	counts := s.total(jobAndModel...)
	p := ranking(what+" by job and model", unitCount, selfColour, unusualLegend+jobAndModel.legend(), counts)
	first := marked("sort_desc(" + q.hit(s, alerts) + ")")
	p.targets[0].expr, p.unusualColour = first+" or on (job, model) "+p.targets[0].expr, c
	return p.says("Who is hit. "+unusualMark+" marks where it is unusual: the job's alert fired in the range, and this model has its share of the cause.",
		"If one job is marked, ask what it changed. If one model is, in every job, move calls to another.")
}

var jobAndModel = grouping{"job", "model"}
