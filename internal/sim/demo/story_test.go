package demo

import (
	"context"
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/call"
)

var length = flag.Duration("length", 8*time.Minute, "how much simulated time TestTheStory plays")

// No two incidents share a job and a layer, so those say which incident an alert is from.
var alertOf = map[*incident]alert{
	refusalSpike: {"ClaudeRefusalSpike", reviewJob, "model"},
	overload:     {"ClaudeInfrastructureErrors", supportJob, "infrastructure"},
	spendLimit:   {"ClaudeSpendLimitReached", researchJob, "spend"},
	refusedBatch: {"ClaudeBatchRefusals", documentsJob, "model"},
	cacheBreak:   {"ClaudeCacheBroken", supportJob, "spend"},
}

func TestTheStory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kinds sync.Map
		s := newStage(t, Config{Sink: call.SinkFunc(func(_ context.Context, r *call.Record) {
			lacks := func(field string) bool { return r.Text(field) == "" }
			if age := time.Since(r.Time); age < 0 || age > History || slices.ContainsFunc([]string{"id", "job", "version", "key", "label.team"}, lacks) ||
				r.Operation == call.OpMessages && slices.ContainsFunc([]string{"user", "prompt", "client"}, lacks) {
				t.Errorf("a record lacks its simulated time, or who made the call: %+v", r)
			}
			kinds.Store(r.StopReason+r.Error.Class, true)
			kinds.Store(r.Version, true)
			kinds.Store(r.CacheMiss, true)
			kinds.Store(r.Mistake, true)
		})})
		start := time.Now()
		play(t, s.Demo, History)

		time.Sleep(25 * time.Second)
		if got := s.firing(); !slices.Equal(got, []alert{alertOf[refusalSpike]}) {
			t.Errorf("at the start only the refusal spike should fire, got %v", got)
		}
		errorRate := s.values(`sum(rate(claude_errors_total{class="infrastructure"}[1m])) / sum(rate(claude_requests_total[1m]))`, 30*time.Minute)
		if len(errorRate) < 30 || slices.Max(errorRate) > 0.02 {
			t.Errorf("the error rate should be flat up to and through the spike: %.3f", errorRate)
		}
		for _, kind := range []string{"refusal", "spend_limit", "v41", "v42", call.MissToolsChanged, call.MistakeToolLoop, call.MistakeRefusalResent} {
			if _, ok := kinds.Load(kind); !ok {
				t.Errorf("the history has no call of %s", kind)
			}
		}
		s.wantDataInEveryPanel()

		var due []episode
		for origin := start.Add(-headStart); origin.Before(start.Add(*length)); origin = origin.Add(cycleLength) {
			for _, c := range cycle {
				due = append(due, episode{incident: c.incident, from: origin.Add(c.at)})
			}
		}
		s.wantAlerts(due, start.Add(*length))
	})
}

func TestIncidentsStartByHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t, Config{})
		play(t, s.Demo, 10*time.Minute)
		time.Sleep(time.Second)
		if err := s.Start("earthquake"); err == nil {
			t.Error("an unknown incident started")
		}
		due := []episode{{incident: refusalSpike, from: time.Now().Add(-headStart)}}
		for i, c := range cycle {
			if running := c.incident == refusalSpike; s.Incidents()[i].Active != running {
				t.Errorf("before it is started, %+v", s.Incidents()[i])
			} else if !running {
				check(t, s.Start(c.name))
				if c.incident != cacheBreak { // Its alert needs an hour of history.
					due = append(due, episode{incident: c.incident, from: time.Now()})
				}
			}
			if err := s.Start(c.name); err == nil || !s.Incidents()[i].Active {
				t.Errorf("%s should be active, and not start twice", c.name)
			}
			next := time.Now().Add(c.at - headStart - time.Second)
			if c.incident == refusalSpike {
				next = next.Add(cycleLength)
			}
			if got := s.Incidents()[i]; got.Scripted != (c.incident == refusalSpike) || got.Next.Sub(next).Abs() > time.Second {
				t.Errorf("got %+v; want only the spike to be scripted, and the next at %v", got, next)
			}
		}
		// The cycle's own overload begins after two minutes, and half a minute of it fires nothing.
		s.wantAlerts(due, time.Now().Add(150*time.Second))
	})
}

func TestBreakingTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStage(t, Config{})
		play(t, s.Demo, 70*time.Minute)
		check(t, s.Start(cacheBreak.name))
		for end := time.Now().Add(cacheBreak.lasts); !slices.Contains(s.firing(), alertOf[cacheBreak]); time.Sleep(30 * time.Second) {
			if time.Now().After(end) {
				t.Fatalf("only %v fire", s.firing())
			}
		}
		misses := func(reason string) float64 {
			return slices.Max(s.values(`sum(claude_cache_misses_total{job="`+supportJob+`",cache_miss=~"`+reason+`"})`, 0))
		}
		if named, all := misses(call.MissSystemChanged), misses(".+"); named < 50 || named < 0.9*all {
			t.Errorf("%v of %v misses are put down to the system prompt", named, all)
		}
	})
}

// wantAlerts waits until end. Each episode that began before it must fire its
// alert, and no job may fire one before its first episode or in another layer.
func (s stage) wantAlerts(due []episode, end time.Time) {
	s.Helper()
	begun := func(e episode) bool { return e.from.Before(time.Now()) }
	waiting := slices.Clone(due)
	var before []alert
	for ; time.Now().Before(end); time.Sleep(5 * time.Second) {
		firing := s.firing()
		for _, a := range firing {
			if !slices.ContainsFunc(due, func(e episode) bool { return begun(e) && e.job == a.Job && alertOf[e.incident].Layer == a.Layer }) {
				s.Fatalf("no incident accounts for %v", a)
			}
			if slices.Contains(before, a) {
				continue
			}
			waiting = slices.DeleteFunc(waiting, func(e episode) bool {
				found := begun(e) && alertOf[e.incident] == a && time.Now().Before(e.until().Add(time.Minute))
				if found {
					s.Logf("%s fires %v after %s begins", a.Alertname, time.Since(e.from), e.name)
				}
				return found
			})
		}
		before = firing
	}
	for _, e := range waiting {
		if begun(e) {
			s.Errorf("%s at %v fired no %s", e.name, e.from.Format(time.TimeOnly), alertOf[e.incident].Alertname)
		}
	}
}

// emptyHere are the panels of faults that the demo does not have, and of budgets, which the exporter adds to it.
var emptyHere = []string{
	"History", "Labels", "Unread", "Stalled calls", "Stalled calls by job and model",
	"Passed unread by job and reason", "Budgets spent", "Budgets by forecast", "Days until a budget runs out",
}

// healthyAtZero are the panels of Stopscope's own failures.
var healthyAtZero = []string{"Unreadable responses", "Limits reached", "Delivery failures", "Dropped records", "Passed unread"}

func (s stage) wantDataInEveryPanel() {
	files, err := dashboards.Generate(dashboards.Config{Labels: Labels})
	check(s, err)
	pairs := []string{"$group_by", "team", "$__range_s", "3600", "$__range", "1h", "$__interval_ms", "60000", "$__interval", "1m"}
	for _, variable := range append([]string{"job", "provider", "model"}, Labels...) {
		pairs = append(pairs, "$"+variable, ".*")
	}
	expand, queries := strings.NewReplacer(pairs...).Replace, 0
	for name, file := range files {
		var board struct {
			Panels []struct {
				Title   string
				Targets []struct {
					Expr    string
					Instant bool
				}
			}
		}
		check(s, json.Unmarshal(file, &board))
		for _, p := range board.Panels {
			for _, target := range p.Targets {
				queries++
				span := time.Hour
				if target.Instant {
					span = 0
				}
				// Many queries fall back on 0, which proves nothing.
				values := s.values(expand(target.Expr), span)
				if !slices.Contains(emptyHere, p.Title) && (len(values) == 0 || (slices.Max(values) > 0) == slices.Contains(healthyAtZero, p.Title)) {
					s.Errorf("%s: panel %q shows %v", name, p.Title, slices.Compact(values))
				}
			}
		}
	}
	if queries == 0 {
		s.Error("the dashboards have no queries")
	}
}

func BenchmarkBackfill(b *testing.B) {
	for b.Loop() {
		s := newStage(b, Config{})
		check(b, s.Backfill(b.Context()))
		check(b, s.close(b.Context()))
	}
}
