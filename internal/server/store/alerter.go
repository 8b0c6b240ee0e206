package store

import (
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

	"github.com/stopscope/stopscope/internal/server/notify"
)

// Spans of time, in evaluation intervals.
const (
	// A pause this long is an outage, which a notice reports if the store is its cause.
	outageIntervals = 6
	// After an outage or a restart no alert ends for this long, while its rule's window fills again.
	settleIntervals = 12
)

// An alerter evaluates the rules and passes on what fires. It runs Prometheus's rule groups
// on a goroutine of its own, because rules.Manager's goroutines are out of guard's reach.
type alerter struct {
	cfg    Config
	db     *database
	writer *writer
	faults *faults
	// engine is not the API's, so that no dashboard can hold up an alert.
	engine *promql.Engine
	groups []*rules.Group
	rules  []*rules.AlertingRule

	// The rest belongs to the goroutine that runs.
	session   *session
	lastRun   time.Time
	settledAt time.Time
	restored  bool
	saved     string
	downSince time.Time
}

func newAlerter(cfg Config, db *database, w *writer, f *faults) (*alerter, error) {
	a := &alerter{cfg: cfg, db: db, writer: w, faults: f, engine: newEngine(cfg.Logger)}
	// A failing rule would log a warning at each evaluation; evaluate reports it instead.
	log := libraryLogger(cfg.Logger, zerolog.ErrorLevel)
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
			Name: group.Name, Interval: cfg.Interval, Limit: group.Limit,
			QueryOffset: (*time.Duration)(group.QueryOffset), Rules: list, Opts: opts,
		}))
	}
	return a, nil
}

// AppenderV2 takes the rules' results.
func (a *alerter) AppenderV2(ctx context.Context) storage.AppenderV2 {
	return a.writer.appender(ctx, a.session, fromRules)
}

// query bounds a rule's alerts, this process's own jobs first, so that a flood cannot crowd theirs out.
func (a *alerter) query(ctx context.Context, text string, at time.Time) (promql.Vector, error) {
	results, err := rules.EngineQueryFunc(a.engine, a.session)(ctx, text, at)
	if len(results) <= maxAlerts || rules.FromOriginContext(ctx).Kind != rules.KindAlerting {
		return results, err
	}
	a.faults.note(faultRules, fmt.Sprintf("A rule gave more than %d alerts, and the rest were dropped. Too many jobs or label values are being sent.", maxAlerts))
	var own, others promql.Vector
	slices.SortFunc(results, func(x, y promql.Sample) int { return labels.Compare(x.Metric, y.Metric) })
	for _, sample := range results {
		if a.writer.isOwn(sample.Metric) {
			own = append(own, sample)
		} else if len(others) < maxAlerts {
			others = append(others, sample)
		}
	}
	return append(own, others...)[:maxAlerts], nil
}

func (a *alerter) run(ctx context.Context) {
	tick := time.NewTicker(a.cfg.Interval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		a.restore()
		// Rules wait while nothing can be written: without fresh samples every alert would resolve.
		err := a.db.write(ctx, func(s *session) error { return a.evaluate(ctx, s, time.Now()) })
		if ctx.Err() != nil {
			return
		}
		a.save()
		a.announce(err)
	}
}

func (a *alerter) evaluate(ctx context.Context, s *session, now time.Time) error {
	a.session = s
	defer func() { a.session = nil }()
	// By the wall clock, since the monotonic one stands still while a laptop sleeps.
	if now.Round(0).Sub(a.lastRun) >= outageIntervals*a.cfg.Interval {
		a.settledAt = now.Add(settleIntervals * a.cfg.Interval)
	}
	defer func() { a.lastRun = time.Now() }()
	for _, group := range a.groups {
		group.Eval(ctx, now)
		if now.Before(a.settledAt) {
			keepFiring(group, now)
		}
		for _, rule := range group.Rules() {
			err := rule.LastError()
			if _, faulted := errors.AsType[memoryFault](err); faulted || errors.Is(err, errUnavailable) {
				return err
			}
			if err != nil && ctx.Err() == nil {
				a.faults.note(faultRules, fmt.Sprintf("The rule %s could not be evaluated: %.300s.", rule.Name(), err))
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

// active lists the pending and firing alerts, in a stable order.
func (a *alerter) active() []*rules.Alert {
	var all []*rules.Alert
	for _, rule := range a.rules {
		all = append(all, activeOf(rule)...)
	}
	return all
}

func activeOf(rule *rules.AlertingRule) []*rules.Alert {
	alerts := rule.ActiveAlerts()
	slices.SortFunc(alerts, func(x, y *rules.Alert) int { return labels.Compare(x.Labels, y.Labels) })
	return alerts
}

// announce gives the notifier all that fires. While the store is down no rule can say so, so it does.
func (a *alerter) announce(down error) {
	var firing []notify.Alert
	for _, alert := range a.active() {
		// The watchdog vouches for the evaluation of rules.
		if alert.State == rules.StateFiring && (down == nil || alert.Labels.Get("severity") != "none") {
			firing = append(firing, notify.Alert{Labels: alert.Labels.Map(), Annotations: alert.Annotations.Map(), StartsAt: alert.FiredAt})
		}
	}
	if down == nil {
		a.downSince = time.Time{}
		a.cfg.Notifier.Update(firing)
		return
	}
	if a.downSince.IsZero() {
		a.downSince = time.Now()
	}
	if time.Since(a.downSince) >= outageIntervals*a.cfg.Interval {
		a.cfg.Notifier.Update(append(firing, notify.Alert{
			Labels:      map[string]string{model.AlertNameLabel: "StopscopeBlind", "severity": "warning", "layer": "self"},
			Annotations: map[string]string{"summary": "No alert can start or end, because " + down.Error() + "."},
			StartsAt:    a.downSince,
		}))
	}
}
