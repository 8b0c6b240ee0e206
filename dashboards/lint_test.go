package dashboards_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

func TestLint(t *testing.T) {
	for name, cfg := range map[string]dashboards.Config{
		"default":    {},
		"customised": {Selector: `env=~"prod$|$job"`, Labels: []string{"team", "group_by", "datasource"}},
	} {
		t.Run(name, func(t *testing.T) {
			boards := generate(t, cfg)
			for name, b := range boards {
				if b.UID != "stopscope-"+name {
					t.Errorf("%s has the uid %s", name, b.UID)
				}
				for _, fault := range lint(b, cfg) {
					t.Errorf("%s: %s", name, fault)
				}
				links := b.Links
				for _, p := range b.Panels {
					links = append(links, p.FieldConfig.Defaults.Links...)
				}
				linked := map[string]bool{}
				for _, l := range links {
					path, _, _ := strings.Cut(l.URL, "?")
					linked[strings.TrimPrefix(path, "/d/stopscope-")] = true
				}
				if got, want := slices.Sorted(maps.Keys(linked)), slices.Sorted(maps.Keys(boards)); !slices.Equal(got, want) {
					t.Errorf("%s links to %v, want %v", name, got, want)
				}
			}
		})
	}
}

func TestLintFindsFaults(t *testing.T) {
	query := func(expr string) func(*panel) { return func(p *panel) { p.Targets[0].Expr = expr } }
	const filters = `job=~"$job", provider=~"$provider"`
	for want, spoil := range map[string]func(*panel){
		"does not parse":         query(`sum(`),
		"unknown metric":         query(`claude_calls_total`),
		"has no label":           query(`stopscope:claude_requests:increase{` + filters + `, class="auth"}`),
		"never has the value":    query(`stopscope:claude_errors:increase{` + filters + `, class="infra"}`),
		"groups by":              query(`sum by (category) (stopscope:claude_requests:increase{` + filters + `})`),
		"mixes layers":           query(`stopscope:claude_errors:increase{` + filters + `, class="spend_limit"} + stopscope:claude_refusals:increase{` + filters + `}`),
		"several error classes":  query(`stopscope:claude_errors:increase{` + filters + `}`),
		"adds up several":        query(`stopscope:claude_errors:increase{` + filters + `, class=~"auth|spend_limit"}`),
		"ignores the filter":     query(`stopscope:claude_requests:increase`),
		"undefined variable":     query(`stopscope:claude_requests:increase{` + filters + `, model=~"$family"}`),
		"needs a recent feature": query(`increase(stopscope:claude_requests:increase{` + filters + `}[1h] anchored)`),
		"legend names":           func(p *panel) { p.Targets[0].LegendFormat = "{{model}}" },
		"overlaps":               func(p *panel) { p.GridPos.W++ },
		"shares its id":          func(p *panel) { p.ID++ },
		"unit":                   func(p *panel) { p.FieldConfig.Defaults.Unit = "dollars" },
		"what to do":             func(p *panel) { p.Description = "Errors." },
	} {
		b := generate(t, dashboards.Config{})["overview"]
		spoil(&b.Panels[slices.IndexFunc(b.Panels, func(p panel) bool { return p.Title == "Infrastructure errors" })])
		if got := strings.Join(lint(b, dashboards.Config{}), "\n"); !strings.Contains(got, want) {
			t.Errorf("want a fault with %q, got %q", want, got)
		}
	}
}

type reporter func(format string, args ...any)

func lint(b board, cfg dashboards.Config) (faults []string) {
	about := func(subject string) reporter {
		return func(format string, args ...any) { faults = append(faults, subject+": "+fmt.Sprintf(format, args...)) }
	}
	names := map[string]bool{}
	for _, v := range b.Templating.List {
		if names[v.Name] {
			about(v.Name)("is defined twice")
		}
		names[v.Name] = true
		if v.Type == "query" {
			series := strings.TrimPrefix(v.Query[:strings.LastIndex(v.Query, ",")], "label_values(")
			parse(b, series, about(v.Name))
		}
	}
	for i, p := range b.Panels {
		fault := about(p.Title)
		at := p.GridPos
		if at.W == 0 || at.H == 0 || at.X+at.W > 24 {
			fault("is off the grid")
		}
		for _, other := range b.Panels[i+1:] {
			if o := other.GridPos; at.X < o.X+o.W && o.X < at.X+at.W && at.Y < o.Y+o.H && o.Y < at.Y+at.H {
				fault("overlaps %s", other.Title)
			}
			if p.ID == other.ID {
				fault("shares its id with %s", other.Title)
			}
		}
		if p.Type != "row" {
			lintPanel(b, p, cfg, fault)
		}
	}
	return faults
}

var (
	describesAction = regexp.MustCompile(`^\S.{8,}\.\n\nWhat to do: \S.{15,}\.$`)
	legendLabel     = regexp.MustCompile(`{{(\w+)}}`)
	knownUnits      = []string{"none", "locale", "short", "percentunit", "currencyUSD", "s", "suffix"}
)

func lintPanel(b board, p panel, cfg dashboards.Config, fault reporter) {
	if !slices.Contains(knownUnits, strings.Split(p.FieldConfig.Defaults.Unit, ":")[0]) {
		fault("the UI does not know the unit %q", p.FieldConfig.Defaults.Unit)
	}
	if !describesAction.MatchString(p.Description) {
		fault("the description must say what it shows and what to do")
	}
	if len(p.Targets) == 0 {
		fault("has no query")
	}
	layers := map[string]bool{}
	for _, target := range p.Targets {
		expr := parse(b, target.Expr, fault)
		if expr == nil {
			continue
		}
		available := map[string]bool{}
		var grouped []string
		parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
			switch n := node.(type) {
			case *parser.VectorSelector:
				for _, label := range lintSelector(n, cfg, p.Title == "Unread", fault) {
					available[label] = true
				}
				layers[layerOf(n, fault)] = true
			case *parser.Call:
				if n.Func.Name == "label_replace" {
					added, source := n.Args[1].(*parser.StringLiteral).Val, n.Args[3].(*parser.StringLiteral).Val
					grouped = append(grouped, added)
					// With no source, the query makes the label up.
					available[added] = available[added] || source == ""
				}
			case *parser.AggregateExpr:
				grouped = append(grouped, n.Grouping...)
			}
			return nil
		})
		for _, label := range grouped {
			if !available[label] {
				fault("groups by %s, which its metrics lack", label)
			}
		}
		for _, m := range legendLabel.FindAllStringSubmatch(b.expand(target.LegendFormat, nil), -1) {
			if !slices.Contains(grouped, m[1]) {
				fault("the legend names %s, which the query drops", m[1])
			}
		}
	}
	if delete(layers, ""); len(layers) > 1 {
		fault("mixes layers: %v", layers)
	}
}

func parse(b board, text string, fault reporter) parser.Expr {
	text = b.expand(text, nil)
	if ref := reference.FindString(text); ref != "" {
		fault("undefined variable %s", ref)
	}
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		fault("does not parse: %v", err)
		return nil
	}
	return expr
}

// lintSelector returns the labels that the selected series have. One for a whole job obeys no filter but the job's.
func lintSelector(s *parser.VectorSelector, cfg dashboards.Config, wholeJob bool, fault reporter) []string {
	if s.Anchored || s.Smoothed {
		fault("%s needs a recent feature that Mimir and older Prometheus lack", s.Name)
	}
	if s.Name == "ALERTS" {
		return []string{"alertname", "job", "layer", "severity"}
	}
	if s.Name == summed.Clock {
		return nil
	}
	metric := metricOf(s)
	if metric == nil {
		fault("unknown metric %s", s.Name)
		return nil
	}

	required := []string{"job"}
	if cfg.Selector != "" {
		required = append(required, "env")
	}
	if metric.UserLabels && !wholeJob {
		required = slices.Concat(required, []string{"provider"}, cfg.Labels)
	}
	has := append([]string{model.MetricNameLabel}, required...)
	if metric == catalog.BuildInfo {
		has = append(has, "instance")
	}
	if metric.Kind == catalog.Histogram {
		has = append(has, "le")
	}
	for _, l := range metric.Labels {
		has = append(has, l.Prom())
	}
	for _, name := range required {
		if matcherOf(s, name) == nil && (name != "job" || metric.Label("budget") == nil && metric != catalog.LabelOverflow) { // Their job is the exporter's.
			fault("%s ignores the filter on %s", s.Name, name)
		}
	}
	for _, m := range s.LabelMatchers {
		if !slices.Contains(has, m.Name) {
			fault("%s has no label %s", s.Name, m.Name)
		}
		l := metric.Label(m.Name)
		if l == nil || l.Values == nil || m.Value == ".*" || m.Value == "" {
			continue
		}
		for value := range strings.SplitSeq(m.Value, "|") {
			if !slices.Contains(l.Values, value) {
				fault("%s never has the value %q", m.Name, value)
			}
		}
	}
	return has
}

// metricOf knows the summed series only, since any other would make a panel's cost grow with the instances.
func metricOf(s *parser.VectorSelector) *catalog.Metric {
	for _, series := range summed.All {
		if series.Name == s.Name {
			return series.Metric
		}
	}
	if s.Name == catalog.BuildInfo.Prom() {
		return catalog.BuildInfo
	}
	return nil
}

// layerOf names the layer that a selection shows. Totals of all traffic belong to none.
func layerOf(s *parser.VectorSelector, fault reporter) string {
	switch metricOf(s) {
	case catalog.Errors:
		if class := matcherOf(s, "class"); class != nil && class.Type == labels.MatchEqual {
			return class.Value
		} else if class != nil && class.Type == labels.MatchRegexp && !class.Matches("infrastructure") && !class.Matches("spend_limit") {
			return "client"
		}
		fault("adds up several error classes")
	case catalog.Requests:
		if outcome := matcherOf(s, "outcome"); outcome != nil && outcome.Matches("error") {
			fault("adds up several error classes")
		}
	case catalog.Refusals, catalog.Fallbacks, catalog.StopReasons, catalog.Anomalies:
		return "model"
	}
	return ""
}

func matcherOf(s *parser.VectorSelector, name string) *labels.Matcher {
	for _, m := range s.LabelMatchers {
		if m.Name == name {
			return m
		}
	}
	return nil
}
