package alerts

import (
	"fmt"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/promq"
)

// A condition writes an alert's expression, and records what that reads.
type condition func(*builder, *alertdef.Alert) string

// forms has the conditions that need nothing but an entry in the table.
var forms = map[alertdef.Form]condition{
	alertdef.ShareOfRequests: (*builder).shareOfRequests,
	alertdef.ShareOfAnswers:  (*builder).shareOfAnswers,
	alertdef.OneEvent:        (*builder).oneEvent,
}

// ownConditions has the others.
var ownConditions = map[*alertdef.Alert]condition{
	alertdef.InfrastructureErrors: (*builder).fastBurn,
	alertdef.ErrorBudgetBurn:      (*builder).slowBurn,
	alertdef.CallsStalled:         (*builder).callsStalled,
	alertdef.SlowResponses:        (*builder).slowResponses,
	alertdef.SpendLimitSuspected:  (*builder).spendLimitSuspected,
	alertdef.BudgetAtRisk:         (*builder).budgetAtRisk,
	alertdef.BudgetExceeded:       (*builder).budgetExceeded,
	alertdef.SpendSurge:           (*builder).spendSurge,
	alertdef.CacheBroken:          (*builder).cacheBroken,
	alertdef.RateLimited:          (*builder).rateLimited,
	alertdef.HeadroomLow:          (*builder).headroomLow,
	alertdef.ToolLoop:             (*builder).toolLoop,
	alertdef.RefusalSpike:         (*builder).refusalSpike,
	alertdef.FallbackUnavailable:  (*builder).fallbackUnavailable,
	alertdef.BatchRefusals:        (*builder).batchRefusals,
	alertdef.Unpriced:             (*builder).unpriced,
	alertdef.LabelOverflow:        (*builder).labelOverflow,
	alertdef.ExportFailing:        (*builder).exportFailing,
	alertdef.StorageFailing:       (*builder).storageFailing,
	alertdef.RecordsDropped:       (*builder).recordsDropped,
	alertdef.NotificationFailing:  (*builder).notificationFailing,
	alertdef.BudgetsUnreadable:    (*builder).budgetsUnreadable,
	alertdef.CollectorDown:        (*builder).collectorDown,
	alertdef.CollectorLoss:        (*builder).collectorLoss,
	alertdef.Down:                 (*builder).down,
	alertdef.Watchdog:             func(*builder, *alertdef.Alert) string { return "vector(1)" },
}

func (b *builder) alert(a *alertdef.Alert) {
	condition, own := ownConditions[a]
	if !own {
		condition = forms[a.Form]
	}
	group := b.fast
	if a == alertdef.SpendSurge {
		group = b.slow // It reads a week.
	}
	b.add(group, rule{
		Alert: a.Name, Expr: condition(b, a), For: model.Duration(a.For), KeepFiringFor: model.Duration(a.KeepFiringFor),
		Labels: a.Labels(), Annotations: b.annotations(a),
	})
}

// active selects the series that Prometheus keeps of an alert while it is pending or firing.
func (b *builder) active(a *alertdef.Alert, matchers ...string) string {
	own := []string{fmt.Sprintf("alertname=%q, severity=%q", a.Name, a.Severity)}
	return promq.Select("ALERTS", append(append(own, matchers...), b.pinned...)...)
}

const firing = `alertstate="firing"`

var valueTemplates = map[alertdef.Unit]string{
	alertdef.Share:      `{{ printf "%.3g" $value | humanizePercentage }}`,
	alertdef.Count:      `{{ printf "%.0f" $value }}`,
	alertdef.USD:        `${{ printf "%.2f" $value }}`,
	alertdef.USDPerHour: `${{ printf "%.2f" $value }} an hour`,
	alertdef.Factor:     `{{ printf "%.1f" $value }} times`,
}

func (b *builder) annotations(a *alertdef.Alert) map[string]string {
	subject, view := "{{ $labels.job }}", "?var-job={{ urlquery $labels.job }}"
	for _, label := range b.subject[1:] {
		subject += fmt.Sprintf("{{ with $labels.%[1]s }} (%[1]s {{ . }}){{ end }}", label)
		view += fmt.Sprintf("{{ with $labels.%[1]s }}&var-%[1]s={{ urlquery . }}{{ end }}", label)
	}
	if a.ProcessWide {
		view = ""
	}
	all := map[string]string{
		"summary": terms{
			"subject": subject, "value": valueTemplates[a.Unit], "inWorkspace": "{{ with $labels.workspace }} in workspace {{ . }}{{ end }}",
		}.fill(a.Summary),
		"dashboard_url": b.cfg.DashboardURL + "/d/stopscope-" + a.Dashboard + view,
		"runbook_url":   b.cfg.RunbookURL + "#" + strings.ToLower(a.Name),
	}
	if a == alertdef.BudgetAtRisk || a == alertdef.BudgetExceeded {
		all["description"] = b.budgetFigures(a)
	}
	return all
}
