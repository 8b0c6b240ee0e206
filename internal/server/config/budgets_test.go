package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBudgetsAreRead(t *testing.T) {
	file := must(Load(write(t, t.TempDir(), "config.yaml", `budgets:
  - {name: all, usd: "1e4", period: month}
  - {name: 007, match: {label.team: [search, ""], version: 1.10, refused: true}, usd: 2.50, period: day}
`)))
	want := []Budget{
		{"all", map[string][]string{}, 10_000, Monthly},
		{"007", map[string][]string{"label.team": {"search", ""}, "version": {"1.10"}, "refused": {"true"}}, 2.5, Daily},
	}
	if diff := cmp.Diff(want, file.Budgets); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInBudgetsAreNamed(t *testing.T) {
	const good = "name: a, usd: 5, period: day"
	for fields, want := range map[string]string{
		"usd: 5, period: day":                  `line 2: "budgets.1": a budget needs a name`,
		"name: a, usd: 0, period: day":         `needs usd, above 0`,
		"name: a, usd: $5, period: day":        `"budgets.1.usd": want a number`,
		"name: a, usd: 5,000, period: day":     `"budgets.1.000": not one of name, match, usd, period`,
		"name: a, usd: 5":                      `needs a period`,
		"name: a, usd: 5, period: week":        `"budgets.1.period": want day or month`,
		good + "}\n- {" + good:                 `line 3: "budgets.2": an earlier budget is named "a"`,
		good + ", match: {team: a}":            `"budgets.1.match.team": there is no field "team"; a label is written label.NAME`,
		good + ", match: {job: }":              `"budgets.1.match.job": want one value`,
		good + ", match: {job: []}":            `"budgets.1.match.job": want one value`,
		good + ", match: {status: high}":       `"budgets.1.match.status": `,
		good + ", match: {key: sk-ant-SECRET}": `"budgets.1.match.key": want a fingerprint`,

		good + ", match: {job: [" + strings.Repeat("a,", 251) + "]}": `at most 250 values`,
	} {
		_, err := Load(write(t, t.TempDir(), "config.yaml", "budgets:\n- {"+fields+"}"))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%.80q:\n got %v\nwant %s", fields, err, want)
		}
	}
}
