// Package alerting evaluates the rules on the series, follows each alert from its start to its end, and has it announced.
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

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/alerting/silence"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/query"
)

const defaultInterval = 10 * time.Second

// Spans of time, in ticks.
const (
	// A pause this long is an outage, which a notification reports if the store is its cause.
	outageIntervals = 6
	// After an outage or a restart no alert ends for this long, while its rule's window fills again.
	settleIntervals = 12
)

// A Database holds the series that rules read and write.
type Database interface {
	// ForRules runs f unless nothing can be written just now.
	ForRules(ctx context.Context, f func(read storage.Queryable, write func(context.Context) storage.AppenderV2) error) error
	// IsOwn says whether a series belongs to one of this process's jobs.
	IsOwn(series labels.Labels) bool
	Folder() *folder.Folder
	FaultBoard() *fault.Board
}

// Config says which rules run, on what, and who is told.
type Config struct {
	// Rules is a Prometheus rules file.
	Rules []byte
	// Interval is the time between evaluations of a group that sets none of its own: 10 seconds if zero.
	Interval time.Duration
	DB       Database
	Notify   notify.Config
	// UIURL is where a reader of a notification finds the UI.
	UIURL string
	// Log may be nil, and alerts then have no cause and no count of their calls.
	Log calllog.Reader
	// FlushLog may be nil. It waits for the log to have the calls that the rules have already counted.
	FlushLog func(context.Context)
	// User says how a cause may name a user.
	User call.UserPolicy
	// GroupBy lists the labels that tell alerts apart, beside the job.
	GroupBy []string
	Logger  zerolog.Logger
}

// An Alerter evaluates the rules and passes on what fires. It runs Prometheus's rule groups
// on a goroutine of its own, because rules.Manager's goroutines are out of fault.Guard's reach.
type Alerter struct {
	cfg      Config
	silences *silence.Book
	notifier *notify.Notifier
	tracker  *tracker
	// announcing is held from when notifications are composed until the notifier has them.
	announcing sync.Mutex
	stop       context.CancelFunc
	running    sync.WaitGroup
	// engine is not the API's, so that no dashboard can hold up an alert.
	engine *promql.Engine
	// tick is the shortest of the groups' intervals.
	tick time.Duration
	// next replaces the rules before the next evaluation.
	next atomic.Pointer[ruleSet]
	// active holds the pending and firing alerts as the last evaluation left them, in a stable order.
	// In the middle of one, the rules themselves have ended alerts that are about to be held.
	active atomic.Pointer[[]*rules.Alert]

	// The rest belongs to the goroutine that runs.
	*ruleSet
	read      storage.Queryable
	write     func(context.Context) storage.AppenderV2
	lastRun   time.Time
	settledAt time.Time
	restored  bool
	saved     string
	downSince time.Time
}

// Start evaluates the rules until [Alerter.Close]. It fails if they, or the URL of a receiver, are not valid.
func Start(cfg Config) (*Alerter, error) {
	cfg.Interval = cmp.Or(cfg.Interval, defaultInterval)
	a := &Alerter{cfg: cfg, silences: silence.NewBook(cfg.DB.Folder()), engine: query.NewEngine(cfg.Logger)}
	a.tracker = newTracker(&a.cfg)
	var err error
	if a.ruleSet, err = a.load(cfg.Rules); err != nil {
		return nil, fmt.Errorf("alert rules: %w", err)
	}
	if a.notifier, err = notify.New(cfg.Notify); err != nil {
		return nil, err
	}
	for _, group := range a.groups {
		a.tick = min(cmp.Or(a.tick, group.Interval()), group.Interval())
	}
	a.tick = cmp.Or(a.tick, cfg.Interval)
	a.restore()
	a.publishActive()
	ctx, stop := context.WithCancel(context.Background())
	a.stop = stop
	a.running.Go(func() { a.run(ctx) })
	return a, nil
}

// Close stops evaluating. It comes before the database is closed.
func (a *Alerter) Close() error {
	a.stop()
	a.running.Wait()
	a.tracker.working.Wait()
	err := a.notifier.Close()
	a.tracker.flush(a.notifier)
	return err
}

// Faults describes in a sentence each reason why a notification, a silence or an episode may be lost.
func (a *Alerter) Faults() []string {
	return slices.Concat(a.notifier.Faults(), a.silences.Faults(), a.tracker.faults())
}

// AppenderV2 takes the rules' results.
func (a *Alerter) AppenderV2(ctx context.Context) storage.AppenderV2 {
	return a.write(ctx)
}

// query bounds a rule's alerts, this process's own jobs first, so that a flood cannot crowd theirs out.
func (a *Alerter) query(ctx context.Context, text string, at time.Time) (promql.Vector, error) {
	results, err := rules.EngineQueryFunc(a.engine, a.read)(ctx, text, at)
	if len(results) <= limits.MaxAlerts || rules.FromOriginContext(ctx).Kind != rules.KindAlerting {
		return results, err
	}
	a.cfg.DB.FaultBoard().Note(fault.Rules, fmt.Sprintf("A rule gave more than %d alerts, and the rest were dropped. Too many jobs or label values are being sent.", limits.MaxAlerts))
	var own, others promql.Vector
	slices.SortFunc(results, func(x, y promql.Sample) int { return labels.Compare(x.Metric, y.Metric) })
	for _, sample := range results {
		if a.cfg.DB.IsOwn(sample.Metric) {
			own = append(own, sample)
		} else if len(others) < limits.MaxAlerts {
			others = append(others, sample)
		}
	}
	return append(own, others...)[:limits.MaxAlerts], nil
}

func (a *Alerter) run(ctx context.Context) {
	tick := time.NewTicker(a.tick)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.notifier.HasDeliveries():
			a.tracker.flush(a.notifier)
			continue
		case <-tick.C:
		}
		a.restore()
		a.switchRules()
		// Rules wait while nothing can be written: without fresh samples every alert would resolve.
		err := a.cfg.DB.ForRules(ctx, func(read storage.Queryable, write func(context.Context) storage.AppenderV2) error {
			a.read, a.write = read, write
			defer func() { a.read, a.write = nil, nil }()
			return a.evaluate(ctx, time.Now())
		})
		if ctx.Err() != nil {
			return
		}
		a.publishActive()
		a.save()
		a.announce(ctx, err)
		a.tracker.flush(a.notifier)
	}
}

func (a *Alerter) evaluate(ctx context.Context, now time.Time) error {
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
				a.cfg.DB.FaultBoard().Note(fault.Rules, fmt.Sprintf("The rule %s could not be evaluated: %.300s.", rule.Name(), err))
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

func (a *Alerter) publishActive() {
	var all []*rules.Alert
	for _, rule := range a.rules {
		all = append(all, activeOf(rule)...)
	}
	a.active.Store(&all)
}

func activeOf(rule *rules.AlertingRule) []*rules.Alert {
	alerts := rule.ActiveAlerts()
	slices.SortFunc(alerts, func(x, y *rules.Alert) int { return labels.Compare(x.Labels, y.Labels) })
	return alerts
}
