package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/alerts"
)

func TestThresholdsAreRead(t *testing.T) {
	file := must(Load(write(t, t.TempDir(), "config.yaml", `alerts:
  - {match: {job: red-team}, unrescued_share: 0.5, headroom: 0.01}
  - {match: {label.team: [a, 007]}, objective: "0.9"}
`)))
	want := []alerts.Override{
		{Match: map[string][]string{"job": {"red-team"}}, Thresholds: map[string]float64{"unrescued_share": 0.5, "headroom": 0.01}},
		{Match: map[string][]string{"team": {"a", "007"}}, Thresholds: map[string]float64{"objective": 0.9}},
	}
	if diff := cmp.Diff(want, file.Alerts); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(file.Jobs(), file.AlertLabels()); got != "[red-team] map[team:[a 007]]" {
		t.Errorf("the jobs and labels are %s", got)
	}
	if file.CheckAlertLabels([]string{"team"}) != nil || file.CheckAlertLabels([]string{"feature"}) == nil {
		t.Error("team must be declared, and that is enough")
	}
}

func TestMistakesInThresholdsAreNamed(t *testing.T) {
	const good = "match: {job: a}, objective: 0.9"
	for fields, want := range map[string]string{
		"objective: 0.9":                            `line 2: "alerts.1": an entry needs a match`,
		"match: {job: a}":                           `needs one of objective, `,
		"match: {job: a}, unrescued_share: 50":      `"alerts.1.unrescued_share": give a fraction`,
		"match: {job: a}, unrescued-share: 0.5":     `"alerts.1.unrescued-share": not one of match, `,
		"match: {job: a}, surge_usd: lots":          `want a number`,
		"match: {team: a}, objective: 0.9":          `"alerts.1.match.team": thresholds go by job, or by a declared label, written label.NAME`,
		"match: {label.model: a}, objective: 0.9":   `reserved`,
		"match: {label.job: a}, objective: 0.9":     `reserved`,
		"match: {label.without: a}, objective: 0.9": `cannot group by`,
		`match: {job: ""}, objective: 0.9`:          `"alerts.1.match.job": want one value`,
		"match: {label.team: a}, headroom: 0.2":     `only by job`,
		strings.Repeat(good+"}\n- {", 100) + good:   `at most 100 entries`,
	} {
		_, err := Load(write(t, t.TempDir(), "config.yaml", "alerts:\n- {"+fields+"}"))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", fields, err, want)
		}
	}
}
