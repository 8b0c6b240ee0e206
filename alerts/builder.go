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
	"github.com/stopscope/stopscope/internal/threshold"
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
	// subject is the part of perGroup that a notification names. The job comes first.
	subject labelSet
	// apart holds the labels that are in perGroup for some values only.
	apart map[string][]string
	// recipes holds, by name, how to make each eventCount for a window.
	recipes map[string]func(window string) string
	// breaches holds the parts of [summed.Breaching].
	breaches []string

	rules []rule
	err   error
}

func newBuilder(cfg Config, selector []string) *builder {
	b := &builder{cfg: cfg, selector: selector, perJob: labelSet{"job"}, recipes: map[string]func(string) string{}}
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
