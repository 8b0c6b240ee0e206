package alerts_test

import (
	"strings"
	"testing"

	"github.com/stopscope/stopscope/alerts"
)

func override(label, value, threshold string, level float64) alerts.Override {
	return alerts.Override{Match: map[string][]string{label: {value}}, Thresholds: map[string]float64{threshold: level}}
}

func TestARedTeamsRefusalsAreNormalAndHideNobodyElses(t *testing.T) {
	const red = `
		claude_requests_total{job="app", operation="messages", outcome="completed", team="red (a)"} 0+1000x7
		claude_refusals_total{job="app", operation="messages", fallback_iteration="0", team="red (a)", category="cyber", model="a"} 0+600x7
		claude_requests_total{job="app", operation="messages", outcome="completed", team="search"} 0+500x7
		claude_requests_total{job="app", operation="messages", outcome="completed", team="pay"} 0+500x7`
	const pay = `
		claude_refusals_total{job="app", operation="messages", fallback_iteration="0", team="pay", category="bio", model="b"} 0+40x7`
	cfg := alerts.DefaultConfig()
	if got := notifications(t, red, "summary", cfg); len(got) != 2 {
		t.Errorf("with no threshold of its own: got %q, want a spike and unrescued refusals", got)
	}
	cfg.Overrides = []alerts.Override{override("team", "red (a)", "unrescued_share", 1)}
	expect(t, notifications(t, red, "summary", cfg))
	expect(t, notifications(t, red+pay, "summary", cfg), " Refusals that no fallback rescued reached 4% of the calls of app.")

	cfg.Overrides[0].Thresholds["unrescued_share"] = 0.5
	expect(t, notifications(t, red, "summary", cfg), " Refusals that no fallback rescued reached 60% of the calls of app (team red (a)).")
}

func TestAJobTakesEachThresholdFromTheFirstEntryThatHasIt(t *testing.T) {
	var series string
	for _, job := range []string{"checkout", "search"} {
		series += strings.ReplaceAll(`
			claude_requests_total{job="JOB", operation="messages", outcome="completed"} 0+980x7
			claude_requests_total{job="JOB", operation="messages", outcome="error"} 0+20x7
			claude_errors_total{job="JOB", operation="messages", class="infrastructure"} 0+20x7`, "JOB", job)
	}
	cfg := alerts.DefaultConfig()
	cfg.Overrides = []alerts.Override{
		override("job", "checkout", "headroom", 0.5), override("job", "checkout", "objective", 0.999), override("job", "checkout", "objective", 0.9),
	}
	expect(t, notifications(t, series, "summary", cfg), " Infrastructure errors reached 2% of the requests of checkout.")
}

func TestBadOverridesAreNamed(t *testing.T) {
	for want, o := range map[string]alerts.Override{
		"needs a match":    {},
		"needs a value":    override("job", "", "objective", 0.99),
		"is not one of":    override("job", "a", "budget_share", 0.5),
		"such as 0.995":    override("job", "a", "objective", 99),
		"only by job":      override("team", "a", "headroom", 0.5),
		"reserved":         override("model", "a", "objective", 0.99),
		"lower-case lette": override("a) or (b", "a", "objective", 0.99),
	} {
		cfg := alerts.DefaultConfig()
		cfg.Overrides = []alerts.Override{o}
		if _, err := alerts.Rules(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an error with %q", o, err, want)
		}
	}
}
