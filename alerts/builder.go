package alerts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/promql/parser"
	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
)

var promQL = parser.NewParser(parser.Options{})

type ruleFile struct {
	Groups []ruleGroup `yaml:"groups"`
}

type ruleGroup struct {
	Name     string `yaml:"name"`
	Interval string `yaml:"interval"`
	Rules    []rule `yaml:"rules"`
}

type rule struct {
	Record        string            `yaml:"record,omitempty"`
	Alert         string            `yaml:"alert,omitempty"`
	Expr          string            `yaml:"expr"`
	For           string            `yaml:"for,omitempty"`
	KeepFiringFor string            `yaml:"keep_firing_for,omitempty"`
	Labels        map[string]string `yaml:"labels,omitempty"`
	Annotations   map[string]string `yaml:"annotations,omitempty"`
}

// A builder collects rules in the order in which they must be evaluated.
type builder struct {
	cfg      Config
	selector []string
	// pinned holds the selector's matchers that fix a label of the user's to one
	// value. Recorded series and alerts keep those labels, so that the files for
	// env="prod" and env="staging" can share a server.
	pinned []string
	// perJob identifies the subject of an alert on a process, perGroup of one on calls.
	perJob, perGroup labelSet
	// perGauge is the part of perGroup that gauges have: none of the declared labels.
	perGauge labelSet

	rules []rule
	err   error
}

func newBuilder(cfg Config, selector []string) *builder {
	b := &builder{cfg: cfg, selector: selector, perJob: labelSet{"job"}}
	for _, matcher := range selector {
		if name, _, _ := strings.Cut(matcher, `="`); checkGrouping(name) == nil {
			b.pinned, b.perJob = append(b.pinned, matcher), b.perJob.with(name)
		}
	}
	b.perGroup = b.perJob.with(cfg.GroupBy...)
	b.perGauge = b.perJob
	if slices.ContainsFunc(cfg.GroupBy, isProvider) {
		b.perGauge = b.perJob.with(catalog.Provider.Prom())
	}
	return b
}

// series selects one of Stopscope's metrics, within the user's selector.
func (b *builder) series(m *catalog.Metric, matchers ...string) string {
	return b.named(m.Prom(), matchers...)
}

func (b *builder) named(name string, matchers ...string) string {
	return promq.Select(name, slices.Concat(matchers, b.selector)...)
}

// recorded selects the series of a recording rule.
func (b *builder) recorded(name string, matchers ...string) string {
	return promq.Select("stopscope:"+name, slices.Concat(matchers, b.pinned)...)
}

// record adds a recording rule, unless it is there already, and returns its selector.
func (b *builder) record(name, expr string) string {
	b.recordAs("stopscope:"+name, expr)
	return b.recorded(name)
}

func (b *builder) recordAs(name, expr string) {
	r := rule{Record: name, Expr: b.format(expr)}
	if !slices.ContainsFunc(b.rules, func(old rule) bool { return old.Record == r.Record && old.Expr == r.Expr }) {
		b.rules = append(b.rules, r)
	}
}

// group takes the rules that were added since the last group.
func (b *builder) group(name, interval string) ruleGroup {
	g := ruleGroup{Name: name, Interval: interval, Rules: b.rules}
	b.rules = nil
	return g
}

func (b *builder) file(header string, groups ...ruleGroup) ([]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	out := bytes.NewBufferString(header)
	enc := yaml.NewEncoder(out)
	enc.SetIndent(2)
	err := errors.Join(enc.Encode(ruleFile{Groups: groups}), enc.Close())
	return out.Bytes(), err
}

func (b *builder) format(expr string) string {
	parsed, err := promQL.ParseExpr(expr)
	if err != nil {
		b.err = cmp.Or(b.err, fmt.Errorf("rule %s: %w", expr, err))
		return expr
	}
	return layOut(parsed)
}

// Severities. Only a critical alert is meant to wake someone.
const (
	critical = "critical"
	warning  = "warning"
)

// A layer says whose problem an alert is, and which dashboard shows it.
type layer struct{ name, dashboard string }

var (
	infrastructureLayer = layer{"infrastructure", "errors"}
	spendLayer          = layer{"spend", "errors"}
	clientLayer         = layer{"client", "errors"}
	modelLayer          = layer{"model", "refusals"}
	selfLayer           = layer{"self", "overview"}
)

type alert struct {
	name     string
	layer    layer
	severity string
	// labels tell apart the rules that share a name and a severity.
	labels map[string]string
	expr   string
	// after is how long expr must hold, and linger how long the alert outlasts it.
	after, linger string
	// summary may hold <share>, <count> and <subject>.
	summary string
}

func (b *builder) alert(a alert) {
	labels := map[string]string{"severity": a.severity, "layer": a.layer.name}
	maps.Copy(labels, a.labels)

	subject := "{{ $labels.job }}"
	filters := "{{ with $labels.job }}?var-job={{ urlquery . }}{{ end }}"
	for _, label := range b.cfg.GroupBy {
		subject += fmt.Sprintf("{{ with $labels.%[1]s }} (%[1]s {{ . }}){{ end }}", label)
		filters += fmt.Sprintf("{{ with $labels.%[1]s }}&var-%[1]s={{ urlquery . }}{{ end }}", label)
	}
	summary := strings.NewReplacer(
		"<share>", percentOf("$value"),
		"<count>", `{{ printf "%.0f" $value }}`,
		"<subject>", subject,
	).Replace(a.summary)

	b.rules = append(b.rules, rule{
		Alert: a.name, Expr: b.format(a.expr), For: a.after, KeepFiringFor: a.linger, Labels: labels,
		Annotations: map[string]string{
			"summary":       summary,
			"dashboard_url": b.cfg.DashboardURL + "/d/stopscope-" + a.layer.dashboard + filters,
			"runbook_url":   b.cfg.RunbookURL + "#" + strings.ToLower(a.name),
		},
	})
}

// percentOf is the template that shows a fraction to two or three digits.
func percentOf(value string) string {
	return `{{ printf "%.3g" ` + value + ` | humanizePercentage }}`
}

// lookUp is the template that runs query for the alert's own labels, and gives its first sample to body.
// The query holds <own> where the matchers go.
func lookUp(own labelSet, query, body string) string {
	var matchers, values []string
	for _, label := range own {
		// printf quotes the values, so that they cannot change the query.
		matchers, values = append(matchers, label+"=%q"), append(values, "$labels."+label)
	}
	query = strings.ReplaceAll(query, "<own>", "{"+strings.Join(matchers, ",")+"}")
	return fmt.Sprintf("{{ with printf %q %s | query }}{{ with first . }}%s{{ end }}{{ end }}", query, strings.Join(values, " "), body)
}

// A labelSet lists the labels that an aggregation keeps.
type labelSet []string

func (s labelSet) with(names ...string) labelSet {
	out := slices.Clone(s)
	for _, name := range names {
		if !slices.Contains(out, name) {
			out = append(out, name)
		}
	}
	return out
}

func (s labelSet) String() string { return strings.Join(s, ", ") }

func (s labelSet) sum(expr string) string { return fmt.Sprintf("sum by (%s) (%s)", s, expr) }

func is(l *catalog.Label, value string) string { return l.Prom() + "=" + strconv.Quote(value) }

func isNot(l *catalog.Label, value string) string { return l.Prom() + "!=" + strconv.Quote(value) }

// number hides the error of binary fractions: 1 - 0.99 is written as 0.01.
func number(x float64) string { return strconv.FormatFloat(x, 'g', 10, 64) }

// fill replaces each <name> of a template. Pairs are a name and its text.
func fill(template string, pairs ...string) string {
	pairs = slices.Clone(pairs)
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = "<" + pairs[i] + ">"
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// anyOf joins conditions with the operator that binds least. The first that holds gives the value.
func anyOf(conditions ...string) string { return strings.Join(conditions, " or ") }
