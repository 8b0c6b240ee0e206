package dashboards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
	"github.com/stopscope/stopscope/internal/summed"
)

// queries writes PromQL that obeys the user's selector and the dashboard's filters.
type queries struct {
	selector, alertSelector []string
	labels                  []string
}

// series is a selection from one metric.
type series struct {
	name     string
	matchers []string
}

// sentModel matches the ids that belong to the chosen families: with a platform's prefix, a version or a date.
const sentModel = `(.*[./])?($model)(-0|-latest|-v[0-9].*|[-@][0-9]{8}.*)?`

// of selects a metric's summed series, if it has one, under each filter that it has a label for.
func (q queries) of(m *catalog.Metric, matchers ...string) series {
	name, all := m.Prom(), slices.Concat(q.selector, []string{chosen("job")})
	if s, ok := summed.Of(m); ok {
		// The rules have applied any matcher on the instance.
		name, all = s.Name, promq.WithoutInstance(all)
	}
	for _, l := range m.Labels {
		switch l {
		case catalog.Provider, catalog.Model:
			all = append(all, chosen(l.Prom()))
		case catalog.GenAIProvider:
			all = append(all, like(l, "$provider"))
		case catalog.GenAIRequestModel:
			all = append(all, like(l, sentModel))
		}
	}
	if m.UserLabels {
		for _, label := range q.labels {
			all = append(all, chosen(label))
		}
	}
	return series{name: name, matchers: append(all, matchers...)}
}

// live selects messages calls, which is all that a ratio of live traffic may hold.
func (q queries) live(m *catalog.Metric, matchers ...string) series {
	return q.of(m, is(catalog.Operation, "messages")).where(matchers...)
}

func (q queries) batched(m *catalog.Metric, matchers ...string) series {
	return q.of(m, is(catalog.Operation, "batch_item")).where(matchers...)
}

func chosen(label string) string { return fmt.Sprintf(`%s=~"$%s"`, label, variableOf(label)) }

func is(l *catalog.Label, value string) string { return fmt.Sprintf("%s=%q", l.Prom(), value) }

func isNot(l *catalog.Label, value string) string { return fmt.Sprintf("%s!=%q", l.Prom(), value) }

func like(l *catalog.Label, patterns ...string) string {
	return fmt.Sprintf("%s=~%q", l.Prom(), strings.Join(patterns, "|"))
}

func (s series) where(matchers ...string) series {
	s.matchers = slices.Concat(s.matchers, matchers)
	return s
}

func (s series) String() string { return promq.Select(s.name, s.matchers...) }

// A grouping names the labels that a sum keeps.
type grouping []string

func by(labels ...*catalog.Label) grouping {
	g := make(grouping, len(labels))
	for i, l := range labels {
		g[i] = l.Prom()
	}
	return g
}

func (g grouping) apply(aggregation, expr string) string {
	if len(g) == 0 {
		return aggregation + "(" + expr + ")"
	}
	return aggregation + " by (" + strings.Join(g, ", ") + ") (" + expr + ")"
}

func (g grouping) legend() string { return "{{" + strings.Join(g, "}} · {{") + "}}" }

// count adds up the increases in a window.
func (s series) count(window string, g grouping) string {
	return g.apply("sum", "sum_over_time("+s.String()+window+")")
}

// total counts the events of the dashboard's time range.
func (s series) total(g ...string) string { return s.count("[$__range]", g) }

// perStep counts the events of each step of a chart. Grafana rounds the range's
// end down to the step, so only a window that looks ahead holds the newest events.
func (s series) perStep(g ...string) string { return s.count("[$__interval] offset -$__interval", g) }

// quantile reads a histogram.
func (s series) quantile(phi float64) string {
	return fmt.Sprintf("histogram_quantile(%v, %s)", phi, s.perStep("le"))
}

// orZero stands in for a counter that has not been incremented yet, and so does not exist.
func orZero(expr string) string { return "(" + expr + " or vector(0))" }

// share is absent, rather than 0 or NaN, while there is nothing to take a share of.
func share(part, whole string) string { return orZero(part) + " / (" + whole + " > 0)" }

// nonZero keeps groups in which nothing happened out of legends and lists.
func nonZero(expr string) string { return expr + " > 0" }

const notSet = "(not set)"

// named gives the series that lack a label a value to show.
func named(label, expr string) string {
	return fmt.Sprintf(`label_replace(%s, %q, %q, %[2]q, "")`, expr, label, notSet)
}

func (s series) anyModel() series { return s.unfiltered(catalog.Model.Prom()) }

func (s series) anyJob() series { return s.unfiltered("job") }

// unfiltered lifts the reader's filter on a label.
func (s series) unfiltered(label string) series {
	s.matchers = slices.DeleteFunc(slices.Clone(s.matchers), func(m string) bool { return m == chosen(label) })
	return s
}

// otherModels selects what the model filter leaves out.
func (s series) otherModels() series { return s.anyModel().where(`model!~"$model"`) }
