package alerts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
	"github.com/stopscope/stopscope/internal/summed"
	"github.com/stopscope/stopscope/internal/threshold"
)

var promQL = parser.NewParser(parser.Options{})

type ruleFile struct {
	Groups []*ruleGroup `yaml:"groups"`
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
	For           model.Duration    `yaml:"for,omitempty"`
	KeepFiringFor model.Duration    `yaml:"keep_firing_for,omitempty"`
	Labels        map[string]string `yaml:"labels,omitempty,flow"`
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
	// subject is the part of perGroup that a notification names. The job comes first.
	subject labelSet
	// apart holds the labels that are in perGroup for some values only.
	apart map[string][]string

	fast, slow, sums *ruleGroup
	err              error
}

func newBuilder(cfg Config, selector []string) *builder {
	b := &builder{
		cfg: cfg, selector: selector, perJob: labelSet{"job"},
		// Prometheus's default of a minute would delay every alert.
		fast: &ruleGroup{Name: "stopscope", Interval: "10s"},
		slow: &ruleGroup{Name: "stopscope-slow", Interval: "1m"},
		sums: &ruleGroup{Name: summed.RuleGroup, Interval: "15s"},
	}
	for _, matcher := range selector {
		if name, _, _ := strings.Cut(matcher, `="`); threshold.CheckGroupable(name) == nil {
			b.pinned, b.perJob = append(b.pinned, matcher), b.perJob.with(name)
		}
	}
	b.apart = setApart(cfg.Overrides, b.perJob.with(cfg.GroupBy...))
	b.subject = labelSet{"job"}.with(cfg.GroupBy...).with(slices.Sorted(maps.Keys(b.apart))...)
	b.perGroup = b.perJob.with(b.subject...)
	b.perGauge = b.perJob
	if slices.ContainsFunc(cfg.GroupBy, isProvider) {
		b.perGauge = b.perJob.with(catalog.Provider.Prom())
	}
	return b
}

// named selects a series within the user's selector.
func (b *builder) named(name string, matchers ...string) string {
	return promq.Select(name, slices.Concat(matchers, b.selector)...)
}

// summed selects a counter's increases, or a gauge with its instances combined.
func (b *builder) summed(m *catalog.Metric, matchers ...string) string {
	return b.ofJobs(summedName(m), matchers...)
}

// ofJobs selects a series that has no instance, so the sums have applied any matcher on that.
func (b *builder) ofJobs(name string, matchers ...string) string {
	return promq.Select(name, slices.Concat(matchers, promq.WithoutInstance(b.selector))...)
}

func summedName(m *catalog.Metric) string {
	s, _ := summed.Of(m)
	return s.Name
}

// gauge leaves out a pushed series that has ended, which gets no stale marker.
func gauge(series string) string { return fmt.Sprintf("%[1]s and last_over_time(%[1]s[2m])", series) }

// recorded selects the series of a recording rule.
func (b *builder) recorded(name string, matchers ...string) string {
	return promq.Select("stopscope:"+name, slices.Concat(matchers, b.pinned)...)
}

// remembered selects what a rule recorded at its last evaluation, or up to 15 minutes before.
func (b *builder) remembered(name string) string {
	return "last_over_time(" + b.recorded(name) + "[15m] offset 1ms)"
}

// record adds a recording rule, unless it is there already, and returns its selector.
func (b *builder) record(g *ruleGroup, name, expr string) string {
	b.add(g, rule{Record: "stopscope:" + name, Expr: expr})
	return b.recorded(name)
}

func (b *builder) add(g *ruleGroup, r rule) {
	if _, err := promQL.ParseExpr(r.Expr); err != nil {
		b.err = cmp.Or(b.err, fmt.Errorf("rule %s: %w", r.Expr, err))
	}
	if r.Record == "" || !slices.ContainsFunc(g.Rules, func(old rule) bool { return old.Record == r.Record && old.Expr == r.Expr }) {
		g.Rules = append(g.Rules, r)
	}
}

// clock records the time under the selector's fixed labels.
func (b *builder) clock(g *ruleGroup, name string) string {
	expr := "vector(time())"
	for _, matcher := range b.pinned {
		label, quoted, _ := strings.Cut(matcher, "=")
		expr = fmt.Sprintf(`label_replace(%s, %q, %s, "", "")`, expr, label, strings.ReplaceAll(quoted, "$", "$$"))
	}
	return b.record(g, strings.TrimPrefix(name, "stopscope:"), expr)
}

var ruleStart = regexp.MustCompile(`(?m)^ *- (alert|name):`)

func (b *builder) file(header string) ([]byte, error) {
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	enc.CompactSeqIndent()
	err := errors.Join(b.err, enc.Encode(ruleFile{Groups: []*ruleGroup{b.fast, b.slow, b.sums}}), enc.Close())
	return append([]byte(header), ruleStart.ReplaceAll(out.Bytes(), []byte("\n$0"))...), err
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

func duration(d time.Duration) string { return model.Duration(d).String() }

// terms gives the text of each <name> in a template.
type terms map[string]string

var placeholder = regexp.MustCompile(`<[a-zA-Z][\w:]*>`)

// fill keeps the template's layout, which is the rule file's.
func (t terms) fill(template string) string {
	return expand(template, func(name string) string { return t[name] })
}

// expand replaces each <name>, and indents a text of several lines as far as the line that takes it.
func expand(template string, textOf func(name string) string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(template, "\n")) {
		indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
		out.WriteString(placeholder.ReplaceAllStringFunc(line, func(name string) string {
			return strings.ReplaceAll(textOf(strings.Trim(name, "<>")), "\n", "\n"+indent)
		}))
	}
	return out.String()
}

// anyOf joins conditions with the operator that binds least. The first that holds gives the value.
func anyOf(conditions ...string) string { return strings.Join(conditions, "\nor ") }
