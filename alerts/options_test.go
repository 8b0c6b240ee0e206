package alerts_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/sim/alertsim"
)

// notifications runs rule files side by side for seven minutes, and returns one annotation of each alert that then fires.
func notifications(t *testing.T, series, annotation string, configs ...alerts.Config) (got []string) {
	t.Helper()
	db := promqltest.LoadedStorage(t, "load 1m"+series)
	var groups []*rules.Group
	for _, cfg := range configs {
		groups = append(groups, alertsim.LoadGroup(t, generate(t, cfg), db))
	}
	for minute := range int64(8) {
		for _, group := range groups {
			group.Eval(t.Context(), time.Unix(60*minute, 0))
		}
	}
	for _, group := range groups {
		for _, rule := range group.Rules() {
			must(t, rule.LastError())
		}
		for _, rule := range group.AlertingRules() {
			for _, a := range rule.ActiveAlerts() {
				if a.State == rules.StateFiring && a.Labels.Get("severity") != "none" {
					got = append(got, fmt.Sprint(a.Labels.Get("env"), " ", a.Annotations.Get(annotation)))
				}
			}
		}
	}
	slices.Sort(got)
	return got
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestGroupByFindsASmallTeamInALargeJob(t *testing.T) {
	const series = `
		claude_requests_total{job="app", operation="messages", outcome="completed", team="big"} 0+10000x7
		claude_refusals_total{job="app", operation="messages", fallback_iteration="0", team="big", category="bio", model="a"} 0+100x7
		claude_requests_total{job="app", operation="messages", outcome="completed", team="r&d \"x\""} 0+20x7
		claude_refusals_total{job="app", operation="messages", fallback_iteration="0", team="r&d \"x\"", category="cyber", model="b"} 0+10x7
		claude_fallbacks_total{job="app", operation="messages", result="rescued", team="big"} 0+100x7
		claude_fallbacks_total{job="app", operation="messages", result="rescued", team="r&d \"x\""} 0+10x7
		claude_requests_active{job="app", operation="messages"} 500x7`
	cfg := alerts.DefaultConfig()
	expect(t, notifications(t, series, "summary", cfg))

	cfg.GroupBy, cfg.DashboardURL = []string{"team", "feature"}, "https://example.com/grafana/"
	expect(t, notifications(t, series, "summary", cfg),
		` 50% of the calls of app (team r&d "x") are declined, against a baseline of 2%. The leading category is cyber, on b.`)
	expect(t, notifications(t, series, "dashboard_url", cfg),
		" https://example.com/grafana/d/stopscope-refusals?from=0&to=4200000&var-job=app&var-team=r%26d+%22x%22")
}

func TestGroupByProviderFindsOneCloudsOutage(t *testing.T) {
	const series = `
		claude_requests_total{job="app", provider="anthropic", operation="messages", outcome="completed"} 0+10000x7
		claude_requests_active{job="app", provider="anthropic", operation="messages"} 900x7
		claude_requests_total{job="app", provider="aws.bedrock", operation="messages", outcome="error"} 0+10x7
		claude_errors_total{job="app", provider="aws.bedrock", operation="messages", class="infrastructure"} 0+10x7
		claude_requests_active{job="app", provider="aws.bedrock", operation="messages"} 1x7`
	cfg := alerts.DefaultConfig()
	expect(t, notifications(t, series, "summary", cfg))
	cfg.GroupBy = []string{"provider"}
	expect(t, notifications(t, series, "summary", cfg), " 100% of the attempts of app (provider aws.bedrock) are failing with infrastructure errors.")

	// A stray error among calls that wait is held against those of its own provider.
	const burst = `
		claude_requests_total{job="app", provider="anthropic", operation="messages", outcome="completed"} 0+10000x7
		claude_requests_total{job="app", provider="aws.bedrock", operation="messages", outcome="error"} 0 0 0 0 0 9 9 9
		claude_errors_total{job="app", provider="aws.bedrock", operation="messages", class="infrastructure"} 0 0 0 0 0 9 9 9
		claude_requests_active{job="app", provider="aws.bedrock", operation="messages"} 0 0 0 0 2000 2000 2000 2000`
	expect(t, notifications(t, burst, "summary", cfg))
}

func TestFilesForTwoEnvironmentsShareAServer(t *testing.T) {
	const series = `
		claude_requests_total{job="app", env="prod", operation="messages", outcome="completed"} 0+1000x7
		claude_requests_total{job="app", env="staging", operation="messages", outcome="completed"} 0+10x7
		claude_requests_total{job="app", env="staging", operation="messages", outcome="error"} 0+10x7
		claude_errors_total{job="app", env="staging", operation="messages", class="infrastructure"} 0+10x7
		claude_errors_total{job="app", env="dev", operation="messages", class="spend_limit"} 0+1x7`
	prod, staging := alerts.DefaultConfig(), alerts.DefaultConfig()
	prod.Selector, staging.Selector = `env="prod"`, `env="staging"`
	expect(t, notifications(t, series, "summary", prod, staging), "staging 50% of the attempts of app are failing with infrastructure errors.")
}

func TestObjectiveSetsWhatBurnsFast(t *testing.T) {
	const series = `
		claude_requests_total{job="app", operation="messages", outcome="completed"} 0+980x7
		claude_requests_total{job="app", operation="messages", outcome="error"} 0+20x7
		claude_errors_total{job="app", operation="messages", class="infrastructure"} 0+20x7`
	cfg := alerts.DefaultConfig()
	expect(t, notifications(t, series, "summary", cfg))
	cfg.Objective = 0.999
	expect(t, notifications(t, series, "summary", cfg), " 2% of the attempts of app are failing with infrastructure errors.")
}
