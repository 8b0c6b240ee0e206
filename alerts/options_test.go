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
	var servers []*alertsim.Server
	for _, cfg := range configs {
		servers = append(servers, alertsim.Load(t, generate(t, cfg), db))
	}
	for minute := range int64(8) {
		for _, server := range servers {
			server.Evaluate(time.Unix(60*minute, 0))
		}
	}
	for _, server := range servers {
		for _, rule := range server.AlertingRules() {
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
		` Refusals reached 50% of the calls of app (team r&d "x"), several times its baseline.`)
	expect(t, notifications(t, series, "dashboard_url", cfg),
		" https://example.com/grafana/d/stopscope-refusals?var-job=app&var-team=r%26d+%22x%22")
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
	expect(t, notifications(t, series, "summary", cfg), " Infrastructure errors reached 100% of the requests of app (provider aws.bedrock).")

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
	expect(t, notifications(t, series, "summary", prod, staging), "staging Infrastructure errors reached 50% of the requests of app.")
}

func TestAGivenUpLabelBlindsOnlyIfAlertsGoByIt(t *testing.T) {
	const series = `
		stopscope_label_overflow_total{job="app", label="team"} 0+1x7
		stopscope_label_overflow_total{job="app", label="workspace"} 0+1x7`
	cfg := alerts.DefaultConfig()
	expect(t, notifications(t, series, "summary", cfg))
	cfg.GroupBy = []string{"team"}
	expect(t, notifications(t, series, "summary", cfg), ` app reached its cap on team, and recorded 7 of its values as "other" within 20 minutes.`)
}

// The server dates a record at its own time, however late it comes.
func TestOneEventFiresThoughItIsFifteenMinutesLate(t *testing.T) {
	db := promqltest.LoadedStorage(t, `load 1m
		stopscope:claude_requests:increase{job="app", operation="messages", outcome="completed"} 10x20
		stopscope:claude_errors:increase{job="app", operation="messages", class="spend_limit"} _ 1
		stopscope:claude_errors:increase{job="app", operation="messages", class="rate_limit", cause="plan_limit"} _ 1
		stopscope:stopscope_records_dropped:increase{job="app", sink="log"} _ 1`)
	server := alertsim.Load(t, generate(t, alerts.DefaultConfig()), db)
	server.Evaluate(time.Unix(16*60+30, 0))
	var got []string
	for _, rule := range server.AlertingRules() {
		if rule.State() == rules.StateFiring {
			got = append(got, rule.Name())
		}
	}
	expect(t, got, "ClaudePlanLimitReached", "ClaudeSpendLimitReached", "StopscopeBlind", "StopscopeWatchdog")
}

func TestCallsInFlightAfterTheServerWasDownAreNoStall(t *testing.T) {
	// The gauge is back at once, and the records of the gap a minute later.
	db := promqltest.LoadedStorage(t, `load 1m
		stopscope:claude_requests:increase{job="app", operation="messages", outcome="completed"} 100x5
		stopscope:claude_requests_active:sum{job="app", operation="messages"} 20x5 _x2 30x1`)
	server := alertsim.Load(t, generate(t, alerts.DefaultConfig()), db)
	for _, second := range []int64{240, 300, 480, 510, 540} {
		server.Evaluate(time.Unix(second, 0))
	}
	for _, rule := range server.AlertingRules() {
		if rule.Name() != "StopscopeWatchdog" && rule.State() >= rules.StatePending {
			t.Errorf("%s is %s", rule.Name(), rule.State())
		}
	}
}

func TestASelectorMayChooseInstances(t *testing.T) {
	const series = `
		claude_errors_total{job="app", instance="a", operation="messages", class="spend_limit"} 0 1x6
		claude_errors_total{job="app", instance="b", operation="messages", class="spend_limit"} 0 5x6`
	cfg := alerts.DefaultConfig()
	cfg.Selector = `instance!="b"`
	expect(t, notifications(t, series, "summary", cfg), " A spend limit rejected 1 of the requests of app within 20 minutes.")
}

func TestObjectiveSetsWhatBurnsFast(t *testing.T) {
	const series = `
		claude_requests_total{job="app", operation="messages", outcome="completed"} 0+980x7
		claude_requests_total{job="app", operation="messages", outcome="error"} 0+20x7
		claude_errors_total{job="app", operation="messages", class="infrastructure"} 0+20x7`
	cfg := alerts.DefaultConfig()
	expect(t, notifications(t, series, "summary", cfg))
	cfg.Objective = 0.999
	expect(t, notifications(t, series, "summary", cfg), " Infrastructure errors reached 2% of the requests of app.")
}
