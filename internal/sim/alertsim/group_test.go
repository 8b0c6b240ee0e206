package alertsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/util/teststorage"

	"github.com/stopscope/stopscope/internal/catalog"
)

// copyTo writes the series whose names pass.
func (m *memory) copyTo(t testing.TB, db *teststorage.TestStorage, pass func(name string) bool) {
	app := db.Appender(t.Context())
	for name, family := range m.byName {
		if !pass(name) {
			continue
		}
		for _, s := range family {
			for _, p := range s.points {
				_, err := app.Append(0, s.labels, p.T, p.F)
				must(t, err)
			}
		}
	}
	must(t, app.Commit())
}

func isRecorded(name string) bool { return strings.HasPrefix(name, "stopscope:") }

func isRaw(name string) bool { return !isRecorded(name) }

func evaluate(t testing.TB, group *rules.Group, at time.Duration) {
	group.Eval(t.Context(), epoch.Add(at))
	for _, rule := range group.Rules() {
		must(t, rule.LastError())
	}
}

func TestEvaluatorAgreesWithPrometheus(t *testing.T) {
	const step = 30 * time.Second
	w, err := newWorld(committedRules(t), 100, *seed)
	must(t, err)
	for _, i := range []incident{
		{},
		{chances: []chance{{overloaded, 0.4}, {refused, 0.2}, {invalid, 0.2}}, collectorDown: true},
		share(overSpent, 1),
		share(bare429, 1),
		{},
		share(unauthorized, 1),
		{},
		share(hung, 1),
	} {
		w.begin(i, 13*time.Minute)
		must(t, w.run(t.Context(), 13*time.Minute, step))
	}
	var want []string
	for _, e := range w.episodes {
		want = append(want, e.String())
	}
	if len(want) < 8 {
		t.Fatalf("too little fired for a comparison: %v", want)
	}

	db := teststorage.New(t)
	w.memory.copyTo(t, db, isRaw)
	group, seen := LoadGroup(t, committedRules(t), db), map[string]string{}
	for at := step - evaluationLead; at < w.now; at += step {
		evaluate(t, group, at)
		for _, rule := range group.AlertingRules() {
			rule.ForEachActiveAlert(func(a *rules.Alert) {
				e := episode{labels: a.Labels, fired: a.FiredAt.Sub(epoch)}
				if !a.ResolvedAt.IsZero() {
					e.resolved = a.ResolvedAt.Sub(epoch)
				}
				if !a.FiredAt.IsZero() {
					seen[fmt.Sprint(a.Labels, e.fired)] = e.String()
				}
			})
		}
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, slices.Sorted(maps.Values(seen))); diff != "" {
		t.Errorf("-evaluator +Prometheus:\n%s", diff)
	}
}

// BenchmarkEvaluation is one evaluation of every rule in the TSDB, with a day of
// recorded history and 2,000 series that the rules all read.
func BenchmarkEvaluation(b *testing.B) {
	w, err := newWorld(committedRules(b), heavy, *seed)
	must(b, err)
	must(b, w.run(b.Context(), day+2*time.Hour, tick))

	wide := newMemory()
	for n := 0; n < 2000; {
		for _, f := range []*fate{answered, rescued, cutOff, overloaded, rateLimited, canceled} {
			for _, s := range f.counts {
				if s != endTurn {
					n++
					wide.series(labels.FromStrings(append([]string{model.MetricNameLabel, s.metric.Prom(), "job", job, "team", fmt.Sprint(n)}, s.labels...)...))
				}
			}
		}
	}
	wide.series(labels.FromStrings(model.MetricNameLabel, catalog.BuildInfo.Prom(), "job", job))
	for _, family := range wide.byName {
		for _, s := range family {
			for at := w.now - halfHour; at <= w.now; at += tick {
				s.add(millis(at), 1)
			}
		}
	}
	db := teststorage.New(b)
	w.memory.copyTo(b, db, isRecorded)
	wide.copyTo(b, db, isRaw)

	group, at := LoadGroup(b, committedRules(b), db), w.now
	for b.Loop() {
		at += time.Millisecond
		evaluate(b, group, at)
	}
}
