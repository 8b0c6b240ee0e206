package alerts_test

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

var promQL = parser.NewParser(parser.Options{})

// parse also checks the expressions and templates, as Prometheus does when it loads a file.
func parse(t *testing.T, cfg alerts.Config) []rulefmt.Rule {
	t.Helper()
	file, errs := rulefmt.Parse(generate(t, cfg), false, model.LegacyValidation, promQL, slog.Default())
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	if len(file.Groups) != 3 || file.Groups[2].Name != summed.RuleGroup {
		t.Fatal("want the alerts, the slow group and the sums")
	}
	return slices.Concat(file.Groups[1].Rules, file.Groups[0].Rules)
}

func everythingOn() alerts.Config {
	cfg := alerts.DefaultConfig()
	cfg.DownJobs, cfg.GroupBy, cfg.Selector = ".+", []string{"team"}, `env="prod"`
	return cfg
}

// An origin says what a series is made of.
type origin struct {
	labels []string
	// layers names the layers whose events it counts. Traffic, which all may divide by, has none.
	layers []string
	// mixed is set on errors whose class has not been chosen.
	mixed bool
}

var layerOfClass = map[string]string{
	"infrastructure": "infrastructure", "spend_limit": "spend", "rate_limit": "client", "auth": "client", "request": "client",
}

// A linter follows series from the catalogue through the recording rules, in the file's order.
type linter struct {
	known  map[string]origin
	faults []string
	// silencing is set on the right of an unless.
	silencing bool
}

func lint(rules []rulefmt.Rule) []string {
	l := linter{known: map[string]origin{}}
	for _, m := range catalog.Metrics {
		o := origin{labels: []string{"job", "instance", "env"}, mixed: m == catalog.Errors}
		for _, label := range m.Labels {
			o.labels = append(o.labels, label.Prom())
		}
		if m.UserLabels {
			o.labels = append(o.labels, "team")
		}
		if m == catalog.Refusals || m == catalog.Fallbacks || m == catalog.StopReasons {
			o.layers = []string{"model"}
		}
		if s, ok := summed.Of(m); ok {
			l.known[s.Name] = o
		}
		if m == catalog.BuildInfo {
			l.known[m.Prom()] = o // The server gives the rules no other series as it was sent.
		}
	}
	l.known["ALERTS"] = origin{labels: []string{"env", "alertname", "alertstate", "severity"}}
	for _, r := range rules {
		expr, _ := promQL.ParseExpr(r.Expr)
		_, twice := l.known[r.Record]
		if r.Record != "" {
			l.known[r.Record] = origin{labels: []string{"env"}} // It may read its own past.
		}
		switch o := l.follow(expr); {
		case twice:
			l.fault("%s is recorded twice", r.Record)
		case strings.HasSuffix(r.Record, ":time"): // It has only the selector's labels.
		case r.Record != "":
			l.known[r.Record] = o
		case o.mixed, slices.ContainsFunc(o.layers, func(layer string) bool { return layer != r.Labels["layer"] }):
			l.fault("%s counts events of another layer", r.Alert)
		}
	}
	return l.faults
}

func (l *linter) fault(format string, args ...any) {
	l.faults = append(l.faults, fmt.Sprintf(format, args...))
}

func (l *linter) follow(node parser.Node) origin {
	switch n := node.(type) {
	case *parser.VectorSelector:
		return l.selected(n)
	case *parser.AggregateExpr:
		o := l.follow(n.Expr)
		if !n.Without {
			l.need(o, n, n.Grouping...)
			o.labels = n.Grouping
		}
		return o
	case *parser.BinaryExpr:
		left := l.follow(n.LHS)
		if n.Op == parser.LUNLESS {
			// Another layer's events may silence an alert.
			defer func(was bool) { l.silencing = was }(l.silencing)
			l.silencing = true
			l.follow(n.RHS)
			return left
		}
		both := merge(left, l.follow(n.RHS))
		if len(both.layers) > 1 && !l.silencing {
			l.fault("%s mixes the layers %v", n, both.layers)
		}
		return both
	}
	var o origin
	for child := range parser.ChildrenIter(node) {
		o = merge(o, l.follow(child))
	}
	return o
}

func merge(a, b origin) origin {
	layers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.layers, b.layers))))
	return origin{slices.Concat(a.labels, b.labels), layers, a.mixed || b.mixed}
}

func (l *linter) need(o origin, where parser.Node, names ...string) {
	for _, name := range names {
		if !slices.Contains(o.labels, name) {
			l.fault("%s has no label %s", where, name)
		}
	}
}

func (l *linter) selected(s *parser.VectorSelector) origin {
	if s.Name == "up" || strings.HasPrefix(s.Name, "otelcol_") {
		return origin{labels: []string{"job"}}
	}
	o, ok := l.known[s.Name]
	if !ok {
		l.fault("%s is neither catalogued nor recorded above", s.Name)
		return o
	}
	metric := slices.IndexFunc(summed.All, func(m summed.Series) bool { return m.Name == s.Name })
	for _, m := range s.LabelMatchers {
		switch {
		case m.Name == model.MetricNameLabel:
			continue
		case m.Name == "class" && m.Type == labels.MatchEqual:
			o.layers, o.mixed = []string{layerOfClass[m.Value]}, false
		case m.Name == "cause" && m.Value == "plan_limit":
			o.layers, o.mixed = []string{"client"}, false
		case m.Name == "cause":
			o.layers, o.mixed = []string{"spend"}, false
		}
		l.need(o, s, m.Name)
		label := map[string]*catalog.Label{"class": catalog.Class, "cause": catalog.Cause, "outcome": catalog.Outcome}[m.Name]
		if metric >= 0 {
			label = summed.All[metric].Metric.Label(m.Name)
		}
		for value := range strings.SplitSeq(m.Value, "|") {
			if label != nil && label != catalog.Overflowed && value != "" && !slices.ContainsFunc(label.Values, regexp.MustCompile("^"+value+"$").MatchString) {
				l.fault("%s has no value %q", m.Name, value)
			}
		}
	}
	return o
}

func TestRulesUseTheCatalogueAndKeepLayersApart(t *testing.T) {
	for _, cfg := range []alerts.Config{alerts.DefaultConfig(), everythingOn()} {
		for _, fault := range lint(parse(t, cfg)) {
			t.Error(fault)
		}
	}
}

func TestLintFindsFaults(t *testing.T) {
	for expr, want := range map[string]string{
		`claude_refusals_total`:                    "neither catalogued",
		`@refusals{class="auth"}`:                  "has no label class",
		`sum by (workspace) (@refusals{})`:         "has no label workspace",
		`@fallbacks{result="handed_over"}`:         "has no value",
		`@refusals{} + @errors{class="auth"}`:      "mixes the layers",
		`@errors{class="auth"} / sum(@requests{})`: "another layer",
		`sum(@errors{})`:                           "another layer",
	} {
		expr = strings.NewReplacer("@", "stopscope:claude_", "{", ":increase{").Replace(expr)
		got := lint([]rulefmt.Rule{{Alert: "Test", Expr: expr, Labels: map[string]string{"layer": "model"}}})
		if !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("%s: got %q, want a fault with %q", expr, got, want)
		}
	}
}

func TestSelectorIsOnEveryQuery(t *testing.T) {
	for _, r := range parse(t, everythingOn()) {
		expr, _ := promQL.ParseExpr(r.Expr)
		for _, matchers := range parser.ExtractSelectors(expr) {
			if text := fmt.Sprint(matchers); strings.Contains(text, `env="prod"`) == strings.Contains(text, "otel-collector") {
				t.Errorf("%s%s selects %s", r.Record, r.Alert, text)
			}
		}
	}
}

func TestEveryRecordedSeriesIsRead(t *testing.T) {
	rules := parse(t, alerts.DefaultConfig())
	for i, r := range rules {
		if r.Record != "" && !slices.ContainsFunc(rules[i+1:], func(later rulefmt.Rule) bool { return strings.Contains(later.Expr, r.Record) }) {
			t.Errorf("nothing reads %s", r.Record)
		}
	}
}

func TestTheFileIsShortEnoughToRead(t *testing.T) {
	if size := len(generate(t, alerts.DefaultConfig())); size > 80_000 {
		t.Errorf("the file has %d bytes", size)
	}
	var queries int
	for _, r := range parse(t, alerts.DefaultConfig()) {
		if summary := r.Annotations["summary"]; len(summary) > 300 || strings.Contains(summary, "query") || strings.Contains(summary, ". ") && !strings.Contains(summary, "{{ . }}") {
			t.Errorf("want one short sentence that runs no query, got %s", summary)
		}
		for _, text := range r.Annotations {
			queries += strings.Count(text, "| query")
		}
	}
	if queries > 40 {
		t.Errorf("the annotations run %d queries", queries)
	}
}

func TestEveryAlertIsDocumentedAndTested(t *testing.T) {
	sections := map[string]string{}
	for _, section := range strings.Split(read(t, "../docs/runbooks.md"), "\n## ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		sections[name] = body
	}
	manual, unclaimed := read(t, "../docs/alerts.md"), maps.Clone(sections)

	for _, r := range parse(t, everythingOn()) {
		if r.Alert == "" {
			continue
		}
		delete(unclaimed, r.Alert)
		tests := read(t, filepath.Join("testdata", r.Labels["layer"]+".yaml")) + read(t, "testdata/spend-budgets.yaml") + read(t, "testdata/baselines.yaml")
		dashboard := regexp.MustCompile(`/d/stopscope-(\w+)`).FindStringSubmatch(r.Annotations["dashboard_url"])
		for want, ok := range map[string]bool{
			"a runbook section with an action": strings.Contains(sections[r.Alert], "**Do:**"),
			"a link to that section":           strings.HasSuffix(r.Annotations["runbook_url"], "#"+strings.ToLower(r.Alert)),
			"a link to a dashboard":            strings.Contains(read(t, "../dashboards/"+dashboard[1]+".json"), `"stopscope-`+dashboard[1]+`"`),
			"a figure in its summary":          strings.Contains(r.Annotations["summary"], "$value") || r.Labels["severity"] == "none",
			"a row in docs/alerts.md":          strings.Contains(manual, "| `"+r.Alert+"` | "+r.Labels["layer"]+", "+r.Labels["severity"]),
			"a promtool test":                  strings.Contains(tests, "alertname: "+r.Alert),
		} {
			if !ok {
				t.Errorf("%s lacks %s", r.Alert, want)
			}
		}
	}
	delete(unclaimed, "StopscopeServerUnreachable") // A proxy sends it, with no rule.
	for name := range unclaimed {
		t.Errorf("the runbook section %s has no alert", name)
	}
}
