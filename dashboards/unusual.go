package dashboards

import (
	"fmt"
	"slices"

	"github.com/stopscope/stopscope/internal/promq"
	"github.com/stopscope/stopscope/internal/summed"
)

// The alerts say what is unusual, so a panel follows each job's baseline and the user's thresholds.

// Each of these selects the alerts that judge one figure.
const (
	infrastructureAlerts = `alertname="ClaudeInfrastructureErrors"`
	rateLimitAlerts      = `alertname=~"` + rateLimitNames + `"`
	authAlerts           = `alertname="ClaudeAuthFailing"`
	badRequestAlerts     = `alertname="ClaudeBadRequests"`
	clientAlerts         = `alertname=~"ClaudeAuthFailing|ClaudeBadRequests|` + rateLimitNames + `"`
	stallAlerts          = `alertname="ClaudeCallsStalled"`
	refusalAlerts        = `alertname=~"ClaudeRefusalSpike|ClaudeRefusalsUnrescued|ClaudeFallbackUnavailable"`
	unrescuedAlerts      = `alertname=~"ClaudeRefusalsUnrescued|ClaudeFallbackUnavailable"`
	batchAlerts          = `alertname="ClaudeBatchRefusals"`
	truncationAlerts     = `alertname="ClaudeTruncationHigh"`
	unreadableAlerts     = `blind_spot="unreadable"`
	deliveryAlerts       = `blind_spot=~"export|notification|storage"`

	rateLimitNames = "ClaudeRateLimited|ClaudeSpendLimitSuspected|ClaudePlanLimitReached"
)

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

// alerted has a series for each alert that fired in the range, or whose condition holds at its end.
func (q queries) alerted(alerts string) string {
	return fmt.Sprintf("(last_over_time(%s[$__range]) or %s)", q.alerts("ALERTS", alerts, `alertstate="firing"`), q.alerts(summed.Breaching, alerts))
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
	first := marked("sort_desc(" + nonZero(counts) + " and on (job) " + q.alerted(alerts) + ")")
	p.targets[0].expr, p.unusualColour = first+" or on (job, model) "+p.targets[0].expr, c
	return p.says("Who is hit. "+unusualMark+" marks the jobs for which this is unusual: its alert fired in the range, or is about to.",
		"If one job is marked, ask what it changed. If one model is, in every job, move calls to another.")
}

var jobAndModel = grouping{"job", "model"}
