package alerts_test

import (
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/rules"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/sim/alertsim"
)

// follow runs the rules once a minute, and holds one annotation of an alert against what it should say at some minutes.
// An empty text means that the alert is not firing.
func follow(t *testing.T, series, name, annotation string, want map[int]string) {
	t.Helper()
	group := alertsim.LoadGroup(t, generate(t, alerts.DefaultConfig()), promqltest.LoadedStorage(t, "load 10s"+series))
	for minute, left := 0, len(want); left > 0; minute++ {
		for second := 0; second < 60; second += 10 {
			group.Eval(t.Context(), time.Unix(int64(60*minute-50+second), 0))
		}
		text, asked := want[minute]
		if !asked {
			continue
		}
		left--
		var got string
		for _, rule := range group.AlertingRules() {
			for _, a := range rule.ActiveAlerts() {
				if rule.Name() == name && a.State == rules.StateFiring {
					got += a.Annotations.Get(annotation)
				}
			}
		}
		if got != text {
			t.Errorf("minute %d:\n got %s\nwant %s", minute, got, text)
		}
	}
}

// From minute 2 half of the attempts fail, from minute 8 a fifth, and from minute 14 none.
const outage = `
	claude_requests_total{job="app", operation="messages", outcome="completed"} 0+100x12 1250+50x35 3080+80x35 5980+100x99
	claude_requests_total{job="app", operation="messages", outcome="error"} 0x12 50+50x35 1820+20x35 2520x99
	claude_errors_total{job="app", operation="messages", class="infrastructure", model="opus"} 0x12 45+45x35 1638+18x35 2268x99
	claude_errors_total{job="app", operation="messages", class="infrastructure", model="haiku"} 0x12 5+5x35 182+2x35 252x99`

func TestASummaryIsTrueThroughoutAnOutage(t *testing.T) {
	const models = " Errors by model: opus 90%, haiku 10%."
	follow(t, outage, "ClaudeInfrastructureErrors", "summary", map[int]string{
		2:  "",
		7:  "50% of the attempts of app are failing with infrastructure errors." + models,
		14: "20% of the attempts of app are failing with infrastructure errors." + models + " The peak was 50%.",
		16: "Recovering. At its peak: 50% of the attempts of app were failing with infrastructure errors." + models + " In all it hit about 2520 attempts.",
		22: "Recovering. At its peak: 50% of the attempts of app were failing with infrastructure errors." + models + " In all it hit about 2520 attempts.",
		26: "",
	})
}

func TestASpendAlertKeepsItsCause(t *testing.T) {
	const series = `
		claude_requests_total{job="app", operation="messages", outcome="completed"} 0+1x6 6x150 7+1x60
		claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"} 0x6 3x210`
	follow(t, series, "ClaudeSpendLimitReached", "summary", map[int]string{
		2:  "A spend limit has rejected 3 of the attempts of app within 15 minutes. The cause is tier_cap.",
		25: "A spend limit rejected attempts of app over 15 minutes ago, and no call is known to have completed since. The cause is tier_cap.",
		28: "",
	})
}
