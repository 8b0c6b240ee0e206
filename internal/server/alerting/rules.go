package alerting

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/summed"
)

// A ruleSet is one rules file, ready to run.
type ruleSet struct {
	groups []*rules.Group
	// due has the time of each group's next evaluation.
	due   []time.Time
	rules []*rules.AlertingRule
}

func (a *Alerter) load(text []byte) (*ruleSet, error) {
	// A failing rule would log a warning at each evaluation; evaluate reports it instead.
	log := fault.LibraryLogger(a.cfg.Logger, zerolog.ErrorLevel)
	promQL := parser.NewParser(parser.Options{})
	file, errs := rulefmt.Parse(text, false, model.UTF8Validation, promQL, log)
	if len(errs) > 0 {
		return nil, errs[0]
	}
	opts := &rules.ManagerOptions{
		QueryFunc: a.query, AppendableV2: a, Logger: log, ExternalURL: &url.URL{}, Metrics: rules.NewGroupMetrics(nil),
		NotifyFunc: func(context.Context, string, ...*rules.Alert) {},
	}
	set := &ruleSet{}
	for _, group := range file.Groups {
		if group.Name == summed.RuleGroup {
			continue // Its series are written as metrics come in.
		}
		var list []rules.Rule
		for _, r := range group.Rules {
			expr, err := promQL.ParseExpr(r.Expr)
			if err != nil {
				return nil, err
			}
			ls := rules.FromMaps(group.Labels, r.Labels)
			if r.Alert == "" {
				list = append(list, rules.NewRecordingRule(r.Record, expr, ls))
				continue
			}
			rule := rules.NewAlertingRule(r.Alert, expr, time.Duration(r.For), time.Duration(r.KeepFiringFor),
				ls, labels.FromMap(r.Annotations), labels.EmptyLabels(), "", true, log)
			list, set.rules = append(list, rule), append(set.rules, rule)
		}
		set.groups = append(set.groups, rules.NewGroup(rules.GroupOptions{
			Name: group.Name, Interval: cmp.Or(time.Duration(group.Interval), a.cfg.Interval), Limit: group.Limit,
			QueryOffset: (*time.Duration)(group.QueryOffset), Rules: list, Opts: opts,
		}))
	}
	set.due = make([]time.Time, len(set.groups))
	return set, nil
}

// Prepare checks another rules file, and returns what puts it in force from the next evaluation.
// Active alerts carry over. The pace of evaluation stays that of the first file.
// apart holds, by label, the values to which the file gives alerts of their own.
func (a *Alerter) Prepare(text []byte, apart map[string][]string) (apply func(), err error) {
	set, err := a.load(text)
	return func() {
		a.tracker.mu.Lock()
		defer a.tracker.mu.Unlock()
		a.tracker.apart = apart
		a.next.Store(set)
	}, err
}

func (a *Alerter) switchRules() {
	next := a.next.Swap(nil)
	if next == nil {
		return
	}
	for _, group := range next.groups {
		for _, old := range a.groups {
			if old.Name() == group.Name() {
				group.CopyState(old)
			}
		}
	}
	a.ruleSet = next
}
