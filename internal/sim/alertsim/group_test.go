package alertsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/teststorage"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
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

func isSummed(name string) bool {
	return name == "up" || name == catalog.BuildInfo.Prom() || slices.ContainsFunc(summed.All, func(s summed.Series) bool { return s.Name == name })
}

func isRaw(name string) bool { return !strings.HasPrefix(name, "stopscope:") && name != "ALERTS" }

// episodes evaluates the rules at each step, and returns what fired.
func (s *Server) episodes(evaluations span) []*episode {
	seen := map[string]*episode{}
	for at := evaluations.first; at <= evaluations.last; at += evaluations.step {
		s.Evaluate(epoch.Add(at))
		for _, rule := range s.AlertingRules() {
			rule.ForEachActiveAlert(func(a *rules.Alert) {
				e := &episode{labels: a.Labels, fired: a.FiredAt.Sub(epoch)}
				if !a.ResolvedAt.IsZero() {
					e.resolved = a.ResolvedAt.Sub(epoch)
				}
				if !a.FiredAt.IsZero() {
					seen[fmt.Sprint(a.Labels, e.fired)] = e
				}
			})
		}
	}
	return slices.Collect(maps.Values(seen))
}

func described(episodes []*episode) (texts []string) {
	for _, e := range episodes {
		texts = append(texts, e.String())
	}
	return slices.Sorted(slices.Values(texts))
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
	if len(w.episodes) < 8 {
		t.Fatalf("too little fired for a comparison: %v", w.episodes)
	}

	db := teststorage.New(t)
	w.memory.copyTo(t, db, isSummed)
	server := Load(t, committedRules(t), db)
	server.Groups = server.Groups[1:]
	got := server.episodes(span{step - evaluationLead, w.now, step})
	if diff := cmp.Diff(described(w.episodes), described(got)); diff != "" {
		t.Errorf("-evaluator +Prometheus:\n%s", diff)
	}
}

// The other tests give the alerts the sums, as the server does. Here Prometheus makes them from each process's counters.
func TestPrometheusCountsTheSameAndAlertsAsSoon(t *testing.T) {
	w, err := newWorld(committedRules(t), 100, *seed)
	must(t, err)
	w.sums.keepsRaw, w.rough = true, &roughness{calmEnd: day}
	for _, event := range []func(){
		func() {},
		func() { w.rough.deployed = w.now + tick },
		func() { w.rough.gapEnd = w.now + 4*time.Minute },
		func() { w.begin(incident{chances: []chance{{unauthorized, 0.95}, {overSpent, 0.05}}}, 4*time.Minute) },
	} {
		event()
		must(t, w.run(t.Context(), 6*time.Minute, tick))
	}

	db := teststorage.New(t)
	w.memory.copyTo(t, db, isRaw)
	// The rules were running before the job began, and go on until its last export is counted.
	server := Load(t, committedRules(t), db)
	server.Groups[0].Eval(t.Context(), epoch.Add(-10*time.Minute))
	end := w.now + 15*time.Second
	got, want := notifications(server.episodes(span{2 * time.Second, end, 5 * time.Second})), notifications(w.episodes)
	if len(got) != 2 || len(want) != 2 {
		t.Fatalf("want two alerts from each; Prometheus has %v, and the evaluator %v", got, want)
	}
	for _, e := range want {
		i := slices.IndexFunc(got, func(g *episode) bool { return labels.Equal(g.labels, e.labels) })
		if i < 0 || got[i].fired > e.fired+20*time.Second {
			t.Errorf("want %s within 20 s, got %v", e, got)
		}
	}

	totals := func(from storage.Queryable, s summed.Series) map[string]float64 {
		query, err := newEngine().NewInstantQuery(t.Context(), from, nil, "sum_over_time("+s.Name+"[1d])", epoch.Add(end))
		must(t, err)
		defer query.Close()
		rows, err := query.Exec(t.Context()).Vector()
		must(t, err)
		byLabels := map[string]float64{}
		for _, row := range rows {
			byLabels[row.Metric.String()] = row.F
		}
		return byLabels
	}
	for _, s := range summed.All {
		if diff := cmp.Diff(totals(w.memory, s), totals(db, s), cmpopts.EquateApprox(1e-9, 0)); diff != "" && s.Operation == summed.Increase {
			t.Errorf("%s (-sent +counted):\n%s", s.Name, diff)
		}
	}
}
