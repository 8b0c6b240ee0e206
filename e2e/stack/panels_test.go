//go:build e2e

package stack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// A panelQuery is one query of one panel in the committed dashboards.
type panelQuery struct {
	panel   string
	Expr    string
	Instant bool
}

// A panel is also a row or a whole dashboard.
type panel struct {
	UID     string
	Title   string
	Targets []panelQuery
	Panels  []panel
}

func (p panel) queries() (all []panelQuery) {
	for _, q := range p.Targets {
		q.panel = p.Title
		all = append(all, q)
	}
	for _, child := range p.Panels {
		all = append(all, child.queries()...)
	}
	return all
}

func loadDashboards(t *testing.T, dir string) (all []panel) {
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	rig.Check(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		rig.Check(t, err)
		var dashboard panel
		rig.Check(t, json.Unmarshal(text, &dashboard))
		all = append(all, dashboard)
	}
	return all
}

func loadPanelQueries(t *testing.T) []panelQuery {
	all := panel{Panels: loadDashboards(t, rig.Path("dashboards"))}.queries()
	if len(all) == 0 {
		t.Fatal("the dashboards have no queries")
	}
	return all
}

// evaluate runs the query as Grafana would for some jobs and the recent past.
func (q panelQuery) evaluate(t *testing.T, stack *rig.Stack, jobs string, past time.Duration) ([]float64, error) {
	expr := strings.NewReplacer(
		"$job", jobs, "$provider", ".*", "$model", ".*", "$group_by", "team",
		"$__range_s", fmt.Sprint(past.Seconds()), "$__range", model.Duration(past).String(), "$__interval_ms", "60000", "$__interval", "1m",
	).Replace(q.Expr)
	if q.Instant {
		values, err := rig.Query(t.Context(), stack.PrometheusURL, expr)
		return slices.Collect(maps.Values(values)), err
	}
	if strings.Contains(expr, "@ start()") {
		// A baseline reads what came before the range, so the range must begin after the traffic.
		past = 0
	}
	return rig.QueryRange(t.Context(), stack.PrometheusURL, expr, past, 15*time.Second)
}

func wantData(t *testing.T, stack *rig.Stack, jobs string, past time.Duration, waiting ...panelQuery) {
	t.Helper()
	rig.Eventually(t, rig.Patience, func() error {
		var problems []error
		waiting = slices.DeleteFunc(waiting, func(q panelQuery) bool {
			values, err := q.evaluate(t, stack, jobs, past)
			// Many queries fall back on 0, which proves nothing. Only Stopscope's own failures may be 0 here.
			mayBeZero := strings.Contains(q.Expr, "stopscope:stopscope_") || q.panel == "History"
			if slices.ContainsFunc(values, func(v float64) bool { return v > 0 || v == 0 && mayBeZero }) {
				return true
			}
			problems = append(problems, fmt.Errorf("panel %q shows %v", q.panel, slices.Compact(values)), err)
			return false
		})
		return errors.Join(problems...)
	})
}

func queriesOf(t *testing.T, title string) []panelQuery {
	t.Helper()
	queries := slices.DeleteFunc(loadPanelQueries(t), func(q panelQuery) bool { return q.panel != title })
	if len(queries) == 0 {
		t.Fatalf("there is no panel %q", title)
	}
	return queries
}

// wantFigure waits for the single figure that each panel of that title shows for the job.
func wantFigure(t *testing.T, stack *rig.Stack, job, title string, want float64) {
	t.Helper()
	wantFigureOver(t, stack, job, title, 15*time.Minute, want)
}

func wantFigureOver(t *testing.T, stack *rig.Stack, job, title string, past time.Duration, want float64) {
	t.Helper()
	for _, q := range queriesOf(t, title) {
		rig.Eventually(t, rig.Patience, func() error {
			got, err := q.evaluate(t, stack, job, past)
			if err == nil && !slices.Equal(got, []float64{want}) {
				return fmt.Errorf("panel %q shows %v, want %v", title, got, want)
			}
			return err
		})
	}
}
