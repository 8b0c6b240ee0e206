// Package alertsim measures the alert rules: it makes seeded random traffic,
// with or without an incident, and runs the rules over it in Prometheus's engine.
// Only tests use it.
package alertsim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/stopscope/stopscope/internal/summed"
)

// An episode is one unbroken time of firing. Its times count from the start of the simulation.
type episode struct {
	labels labels.Labels
	fired  time.Duration
	// resolved is 0 while it fires.
	resolved time.Duration
}

func (e *episode) String() string {
	return fmt.Sprintf("%s from %s to %s", e.labels, e.fired, e.resolved)
}

// An evaluator runs each rule as one range query over many evaluations, which
// costs a small part of asking at each. That gives the same results because no
// rule reads the output of a later one, and those that read their own past, or their own alert, only keep it up.
// It leaves out the group that sums counters, as the server does.
type evaluator struct {
	memory   *memory
	engine   *promql.Engine
	rules    []*rule
	episodes []*episode
}

type rule struct {
	rulefmt.Rule
	interval time.Duration
	// active holds the pending and firing alerts, by their labels.
	active map[string]*activeAlert
}

type activeAlert struct {
	labels labels.Labels
	since  time.Duration
	// falseSince is 0 while the condition holds.
	falseSince time.Duration
	firing     *episode
}

// epoch is a midnight, so the time of day is the simulation's time modulo 24 hours.
var epoch = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

func millis(at time.Duration) int64 { return epoch.Add(at).UnixMilli() }

func newEngine() *promql.Engine {
	return promql.NewEngine(promql.EngineOpts{MaxSamples: 50_000_000, Timeout: time.Hour, Parser: parser.NewParser(parser.Options{})})
}

func newEvaluator(ruleFile []byte, m *memory) (*evaluator, error) {
	file, errs := rulefmt.Parse(ruleFile, false, model.UTF8Validation, parser.NewParser(parser.Options{}), slog.Default())
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	e := &evaluator{memory: m, engine: newEngine()}
	// The fast group reads the slow one, and never the other way round.
	slices.SortFunc(file.Groups, func(a, b rulefmt.RuleGroup) int { return cmp.Compare(b.Interval, a.Interval) })
	for _, group := range file.Groups {
		if group.Name == summed.RuleGroup {
			continue
		}
		for _, r := range group.Rules {
			e.rules = append(e.rules, &rule{r, time.Duration(group.Interval), map[string]*activeAlert{}})
		}
	}
	return e, nil
}

// A span is the evaluations from first to last, both included.
type span struct{ first, last, step time.Duration }

// every keeps the evaluations that a rule of this interval makes.
func (s span) every(interval time.Duration) span {
	if interval <= s.step {
		return s
	}
	offset := s.first % s.step
	return span{(s.first - offset + interval - 1).Truncate(interval) + offset, s.last, interval}
}

func (e *evaluator) evaluate(ctx context.Context, all span) error {
	for _, rule := range e.rules {
		s := all.every(rule.interval)
		if s.first > s.last {
			continue
		}
		query, err := e.engine.NewRangeQuery(ctx, e.memory, nil, rule.Expr, epoch.Add(s.first), epoch.Add(s.last), s.step)
		if err != nil {
			return err
		}
		results, err := query.Exec(ctx).Matrix()
		if err != nil {
			return fmt.Errorf("%s%s: %w", rule.Record, rule.Alert, err)
		}
		if rule.Alert == "" {
			e.record(rule.Record, results, s)
		} else {
			e.follow(rule, results, s)
		}
		query.Close()
	}
	return nil
}

// each visits every evaluation of the span, with the series' point or nil.
func (s span) each(points []promql.FPoint, visit func(at time.Duration, p *promql.FPoint)) {
	start := millis(0)
	for at := s.first; at <= s.last; at += s.step {
		if len(points) > 0 && points[0].T == start+at.Milliseconds() {
			visit(at, &points[0])
			points = points[1:]
		} else {
			visit(at, nil)
		}
	}
}

func (e *evaluator) record(name string, results promql.Matrix, s span) {
	points := map[*series][]promql.FPoint{}
	for _, result := range results {
		stored := e.memory.series(labels.NewBuilder(result.Metric).Set(model.MetricNameLabel, name).Labels())
		if points[stored] == nil {
			points[stored] = result.Floats
			continue
		}
		// One series can come from several, which differ in the metric name alone.
		points[stored] = slices.Concat(points[stored], result.Floats)
		slices.SortFunc(points[stored], func(a, b promql.FPoint) int { return cmp.Compare(a.T, b.T) })
	}
	start := millis(0)
	for _, stored := range e.memory.byName[name] {
		s.each(points[stored], func(at time.Duration, p *promql.FPoint) {
			if p == nil {
				stored.end(start + at.Milliseconds())
			} else {
				stored.add(p.T, p.F)
			}
		})
	}
}

// follow applies the rule's for and keep_firing_for, and writes ALERTS.
func (e *evaluator) follow(rule *rule, results promql.Matrix, s span) {
	active := rule.active
	// One alert can come from several series, which differ in the metric name alone.
	holds, identities := map[string]map[time.Duration]bool{}, map[string]labels.Labels{}
	for key, a := range active {
		holds[key], identities[key] = map[time.Duration]bool{}, a.labels
	}
	for _, result := range results {
		identity := labels.NewBuilder(result.Metric).Del(model.MetricNameLabel).Set(labels.AlertName, rule.Alert)
		for name, value := range rule.Labels {
			identity.Set(name, value)
		}
		key := identity.Labels().String()
		if identities[key] = identity.Labels(); holds[key] == nil {
			holds[key] = map[time.Duration]bool{}
		}
		for _, p := range result.Floats {
			holds[key][time.UnixMilli(p.T).Sub(epoch)] = true
		}
	}

	for key, times := range holds {
		state := func(name string) *series {
			return e.memory.series(labels.NewBuilder(identities[key]).Set(model.MetricNameLabel, "ALERTS").Set("alertstate", name).Labels())
		}
		pending, firing := state("pending"), state("firing")
		for at := s.first; at <= s.last; at += s.step {
			a := active[key]
			switch {
			case times[at]:
				if a == nil {
					a = &activeAlert{labels: identities[key], since: at}
					active[key] = a
				}
				if a.falseSince = 0; a.firing == nil && at-a.since >= time.Duration(rule.For) {
					a.firing = &episode{labels: identities[key], fired: at}
					e.episodes = append(e.episodes, a.firing)
				}
			case a == nil:
			case a.firing == nil:
				delete(active, key)
			default:
				if a.falseSince == 0 {
					a.falseSince = at
				}
				if at-a.falseSince >= time.Duration(rule.KeepFiringFor) {
					a.firing.resolved = at
					delete(active, key)
				}
			}
			a = active[key]
			pending.show(millis(at), a != nil && a.firing == nil)
			firing.show(millis(at), a != nil && a.firing != nil)
		}
	}
}
