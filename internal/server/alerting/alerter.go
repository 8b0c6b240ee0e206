// Package alerting evaluates the rules on the history, keeps the state of alerts, and gives the notifier those that fire.
package alerting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/explain"
	"github.com/stopscope/stopscope/internal/server/folder"
	"github.com/stopscope/stopscope/internal/server/history"
	"github.com/stopscope/stopscope/internal/server/ingest"
	"github.com/stopscope/stopscope/internal/server/limits"
	"github.com/stopscope/stopscope/internal/server/notify"
	"github.com/stopscope/stopscope/internal/server/query"
	"github.com/stopscope/stopscope/internal/server/silence"
	"github.com/stopscope/stopscope/internal/server/trouble"
	"github.com/stopscope/stopscope/internal/summed"
)

// Spans of time, in ticks.
const (
	// A pause this long is an outage, which a notice reports if the store is its cause.
	outageIntervals = 6
	// After an outage or a restart no alert ends for this long, while its rule's window fills again.
	settleIntervals = 12
)

// Config says which rules run, on what, and who is told.
type Config struct {
	// Rules is a Prometheus rules file.
	Rules []byte
	// Interval is the time between evaluations of a group that sets none of its own.
	Interval time.Duration
	History  *history.History
	Writer   *ingest.Writer
	Folder   *folder.Folder
	// Notifier may be nil.
	Notifier *notify.Notifier
	// Causes and Silences may be nil.
	Causes   *explain.Watcher
	Silences *silence.Book
	Faults   *trouble.Board
	Logger   zerolog.Logger
}

// An Alerter evaluates the rules and passes on what fires. It runs Prometheus's rule groups
// on a goroutine of its own, because rules.Manager's goroutines are out of trouble.Guard's reach.
type Alerter struct {
	cfg Config
	// engine is not the API's, so that no dashboard can hold up an alert.
	engine *promql.Engine
	groups []*rules.Group
	// tick is the shortest of their intervals.
	tick  time.Duration
	rules []*rules.AlertingRule

	// The rest belongs to the goroutine that runs.
	handle    *history.Handle
	due       []time.Time
	lastRun   time.Time
	settledAt time.Time
	restored  bool
	saved     string
	downSince time.Time
}

// New fails if the rules are not valid.
func New(cfg Config) (*Alerter, error) {
	a := &Alerter{cfg: cfg, engine: query.NewEngine(cfg.Logger)}
	// A failing rule would log a warning at each evaluation; evaluate reports it instead.
	log := trouble.LibraryLogger(cfg.Logger, zerolog.ErrorLevel)
	promQL := parser.NewParser(parser.Options{})
	file, errs := rulefmt.Parse(cfg.Rules, false, model.UTF8Validation, promQL, log)
	if len(errs) > 0 {
		return nil, errs[0]
	}
	opts := &rules.ManagerOptions{
		QueryFunc: a.query, AppendableV2: a, Logger: log, ExternalURL: &url.URL{}, Metrics: rules.NewGroupMetrics(nil),
		NotifyFunc: func(context.Context, string, ...*rules.Alert) {},
	}
	for _, group := range file.Groups {
		if group.Name == summed.RuleGroup {
			continue // Its series are written as metrics come in.
		}
		interval := cmp.Or(time.Duration(group.Interval), cfg.Interval)
		a.tick = min(cmp.Or(a.tick, interval), interval)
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
			list, a.rules = append(list, rule), append(a.rules, rule)
		}
		a.groups = append(a.groups, rules.NewGroup(rules.GroupOptions{
			Name: group.Name, Interval: interval, Limit: group.Limit,
			QueryOffset: (*time.Duration)(group.QueryOffset), Rules: list, Opts: opts,
		}))
	}
	a.tick, a.due = cmp.Or(a.tick, cfg.Interval), make([]time.Time, len(a.groups))
	return a, nil
}

// AppenderV2 takes the rules' results.
func (a *Alerter) AppenderV2(ctx context.Context) storage.AppenderV2 {
	return a.cfg.Writer.ForRules(ctx, a.handle)
}

// query bounds a rule's alerts, this process's own jobs first, so that a flood cannot crowd theirs out.
func (a *Alerter) query(ctx context.Context, text string, at time.Time) (promql.Vector, error) {
	results, err := rules.EngineQueryFunc(a.engine, a.handle)(ctx, text, at)
	if len(results) <= limits.MaxAlerts || rules.FromOriginContext(ctx).Kind != rules.KindAlerting {
		return results, err
	}
	a.cfg.Faults.Note(trouble.Rules, fmt.Sprintf("A rule gave more than %d alerts, and the rest were dropped. Too many jobs or label values are being sent.", limits.MaxAlerts))
	var own, others promql.Vector
	slices.SortFunc(results, func(x, y promql.Sample) int { return labels.Compare(x.Metric, y.Metric) })
	for _, sample := range results {
		if a.cfg.Writer.IsOwn(sample.Metric) {
			own = append(own, sample)
		} else if len(others) < limits.MaxAlerts {
			others = append(others, sample)
		}
	}
	return append(own, others...)[:limits.MaxAlerts], nil
}

// Run evaluates the rules until ctx ends.
func (a *Alerter) Run(ctx context.Context) {
	tick := time.NewTicker(a.tick)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		a.Restore()
		// Rules wait while nothing can be written: without fresh samples every alert would resolve.
		err := a.cfg.History.Write(ctx, func(s *history.Handle) error { return a.evaluate(ctx, s, time.Now()) })
		if ctx.Err() != nil {
			return
		}
		a.save()
		a.seekCauses(ctx)
		a.announce(err)
	}
}

func (a *Alerter) evaluate(ctx context.Context, s *history.Handle, now time.Time) error {
	a.handle = s
	defer func() { a.handle = nil }()
	// By the wall clock, since the monotonic one stands still while a laptop sleeps.
	if now.Round(0).Sub(a.lastRun) >= outageIntervals*a.tick {
		a.settledAt = now.Add(settleIntervals * a.tick)
	}
	defer func() { a.lastRun = time.Now() }()
	for i, group := range a.groups {
		if now.Before(a.due[i]) {
			continue
		}
		a.due[i] = now.Add(group.Interval() - a.tick/2)
		group.Eval(ctx, now)
		if now.Before(a.settledAt) {
			keepFiring(group, now)
		}
		for _, rule := range group.Rules() {
			err := rule.LastError()
			if _, faulted := errors.AsType[history.MemoryFault](err); faulted || errors.Is(err, history.ErrUnavailable) {
				return err
			}
			if err != nil && ctx.Err() == nil {
				a.cfg.Faults.Note(trouble.Rules, fmt.Sprintf("The rule %s could not be evaluated: %.300s.", rule.Name(), err))
			}
		}
	}
	return nil
}

// keepFiring takes back the ends of alerts that the evaluation at now decided.
func keepFiring(group *rules.Group, now time.Time) {
	for _, rule := range group.AlertingRules() {
		rule.ForEachActiveAlert(func(alert *rules.Alert) {
			if alert.ResolvedAt.Equal(now) && !alert.FiredAt.IsZero() {
				alert.State, alert.ResolvedAt = rules.StateFiring, time.Time{}
			}
		})
	}
}

// Active lists the pending and firing alerts, in a stable order.
func (a *Alerter) Active() []*rules.Alert {
	var all []*rules.Alert
	for _, rule := range a.rules {
		all = append(all, activeOf(rule)...)
	}
	return a.withSilences(a.withCauses(all))
}

func activeOf(rule *rules.AlertingRule) []*rules.Alert {
	alerts := rule.ActiveAlerts()
	slices.SortFunc(alerts, func(x, y *rules.Alert) int { return labels.Compare(x.Labels, y.Labels) })
	return alerts
}
