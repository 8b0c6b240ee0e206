package dashboards_test

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/util/teststorage"

	"github.com/stopscope/stopscope/alerts"
)

// A server is a Prometheus that evaluates the rules up to second 3600.
type server struct {
	selector string
	// rulesFrom is the second of the first evaluation: -420 if zero.
	rulesFrom int
	// every is the seconds between evaluations: 60 if zero, which is quicker to test than the rules' own 15.
	every int
	// It is down between these seconds, and then gets what was sent meanwhile.
	downFrom, downUntil int
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load skips most evaluations, to be quick.
func load(t *testing.T, h history) database {
	return server{rulesFrom: -600, downFrom: -300, downUntil: 3480}.load(t, h)
}

func (s server) load(t *testing.T, h history) database {
	t.Helper()
	db := database{t, teststorage.New(t), promqltest.NewTestEngine(t, false, 5*time.Minute, 1e7)}
	type sample struct {
		series labels.Labels
		second int
		value  float64
	}
	var waiting []sample
	for name, values := range h {
		series, err := promQL.ParseMetric(name)
		must(t, err)
		for second, value := range values {
			waiting = append(waiting, sample{series, second, value})
		}
	}
	slices.SortFunc(waiting, func(a, b sample) int { return a.second - b.second })

	cfg := alerts.DefaultConfig()
	cfg.Selector = s.selector
	live := db.sums(cfg, h)
	for second := cmp.Or(s.rulesFrom, -420); second <= 3600; second += cmp.Or(s.every, 60) {
		if second > s.downFrom && second < s.downUntil {
			continue
		}
		db.evaluate(live, second, second == s.downUntil && s.downUntil > 0, func() {
			app := db.storage.Appender(t.Context())
			for ; len(waiting) > 0 && waiting[0].second <= second; waiting = waiting[1:] {
				_, err := app.Append(0, waiting[0].series, at(waiting[0].second).UnixMilli(), waiting[0].value)
				must(t, err)
			}
			must(t, app.Commit())
		})
	}
	return db
}

var promQL = parser.NewParser(parser.Options{})

// evaluate runs the rules after the samples have been delivered or, if those are late, before.
func (db database) evaluate(group *rules.Group, second int, late bool, deliver func()) {
	if late {
		defer deliver()
	} else {
		deliver()
	}
	group.Eval(db.Context(), at(second))
	for _, rule := range group.Rules() {
		must(db.T, rule.LastError())
	}
}

// sums loads the rules that dashboards need, less those of metrics that the history lacks.
func (db database) sums(cfg alerts.Config, h history) *rules.Group {
	text, err := alerts.Rules(cfg)
	must(db.T, err)
	file, errs := rulefmt.Parse(text, false, model.LegacyValidation, promQL, slog.Default())
	if len(errs) > 0 {
		db.Fatal(errs)
	}
	present := strings.Join(slices.Collect(maps.Keys(h)), " ") + " process history counter"
	var list []rules.Rule
	for _, r := range file.Groups[len(file.Groups)-1].Rules {
		expr, err := promQL.ParseExpr(r.Expr)
		must(db.T, err)
		if strings.Contains(present, strings.Split(r.Record, ":")[1]) {
			list = append(list, rules.NewRecordingRule(r.Record, expr, labels.EmptyLabels()))
		}
	}
	return rules.NewGroup(rules.GroupOptions{Interval: time.Minute, Rules: list, Opts: &rules.ManagerOptions{
		QueryFunc: rules.EngineQueryFunc(db.engine, db.storage), AppendableV2: db.storage, Logger: slog.Default(), Metrics: rules.NewGroupMetrics(nil),
	}})
}
