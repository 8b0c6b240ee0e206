// Package alerting evaluates the rules on the history, keeps the state of alerts, and gives the notifier those that fire.
package alerting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/alerting/silence"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/ingest"
	"github.com/stopscope/stopscope/internal/server/series/query"
)

// Spans of time, in ticks.
const (
	// A pause this long is an outage, which a notification reports if the store is its cause.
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
	Faults   *fault.Board
	Logger   zerolog.Logger
}

// An Alerter evaluates the rules and passes on what fires. It runs Prometheus's rule groups
// on a goroutine of its own, because rules.Manager's goroutines are out of fault.Guard's reach.
type Alerter struct {
	cfg Config
	// engine is not the API's, so that no dashboard can hold up an alert.
	engine *promql.Engine
	// tick is the shortest of the groups' intervals.
	tick time.Duration
	// Only the goroutine that runs replaces the rules, with next. Others read them under switching.
	*ruleSet
	next      atomic.Pointer[ruleSet]
	switching sync.RWMutex

	// The rest belongs to the goroutine that runs.
	handle    *history.Handle
	told      []notify.Alert
	lastRun   time.Time
	settledAt time.Time
	restored  bool
	saved     string
	downSince time.Time
}

// New fails if the rules are not valid.
func New(cfg Config) (*Alerter, error) {
	a := &Alerter{cfg: cfg, engine: query.NewEngine(cfg.Logger)}
	var err error
	if a.ruleSet, err = a.load(cfg.Rules); err != nil {
		return nil, err
	}
	for _, group := range a.groups {
		a.tick = min(cmp.Or(a.tick, group.Interval()), group.Interval())
	}
	a.tick = cmp.Or(a.tick, cfg.Interval)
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
	a.cfg.Faults.Note(fault.Rules, fmt.Sprintf("A rule gave more than %d alerts, and the rest were dropped. Too many jobs or label values are being sent.", limits.MaxAlerts))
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
		a.switchRules()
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
				a.cfg.Faults.Note(fault.Rules, fmt.Sprintf("The rule %s could not be evaluated: %.300s.", rule.Name(), err))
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
	a.switching.RLock()
	defer a.switching.RUnlock()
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
