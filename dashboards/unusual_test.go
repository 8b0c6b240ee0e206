package dashboards_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
)

func firingAlert(job, name string) string {
	return fmt.Sprintf(`ALERTS{job=%q, alertname=%q, alertstate="firing"}`, job, name)
}

func pendingAlert(name string) string {
	return fmt.Sprintf(`ALERTS{job="app", alertname=%q, alertstate="pending"}`, name)
}

func errorsOf(process, class string) string {
	return "claude_errors_total{" + process + ", " + call + `, class="` + class + `"}`
}

// lit lists the tiles that have their layer's colour.
func (db database) lit(b board) (titles []string) {
	for _, p := range b.Panels {
		if p.Type != "stat" {
			continue
		}
		for name, value := range db.shown(b, p.Title, nil) {
			steps := p.FieldConfig.Defaults.Thresholds.Steps
			painted := func(o override) bool {
				return regexp.MustCompile(strings.Trim(o.Matcher.Options, "/")).MatchString(name)
			}
			if len(steps) > 1 && value >= *steps[1].Value || slices.ContainsFunc(p.FieldConfig.Overrides, painted) {
				titles = append(titles, p.Title)
			}
		}
	}
	return titles
}

func TestATileIsLitOnlyWhenUnusual(t *testing.T) {
	b := generate(t, dashboards.Config{})["overview"]
	earlier, now := steady(1000, 1200, 1), steady(3500, 3600, 1)
	for name, c := range map[string]struct {
		more history
		want []string
	}{
		"stray errors and the usual refusals": {},
		"one spend limit":                     {history{errorsOf(pushed, "spend_limit"): grows(1)}, []string{"Spend-limit errors"}},
		"an outage earlier in the range":      {history{firingAlert("app", "ClaudeInfrastructureErrors"): earlier}, []string{"Infrastructure errors"}},
		"an outage before the range":          {history{firingAlert("app", "ClaudeInfrastructureErrors"): steady(-600, -100, 1)}, nil},
		"a blip that never fired":             {history{pendingAlert("ClaudeInfrastructureErrors"): earlier}, nil},
		"rate limits that may never fire":     {history{pendingAlert("ClaudeRateLimited"): now}, nil},
		"a subscription's limit":              {history{firingAlert("app", "ClaudePlanLimitReached"): now}, []string{"Client errors"}},
		"a revoked key":                       {history{firingAlert("app", "ClaudeAuthFailing"): now}, []string{"Client errors"}},
		"little headroom":                     {history{firingAlert("app", "ClaudeRateLimitHeadroomLow"): now}, nil},
		"a refusal spike":                     {history{firingAlert("app", "ClaudeRefusalSpike"): now}, []string{"Refusals"}},
		"a spike that the figure leaves out":  {history{firingAlert("other", "ClaudeRefusalSpike"): now}, nil},
		"a dropped record":                    {history{"stopscope_records_dropped_total{" + pushed + "}": grows(1)}, []string{"Dropped records"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := history{
				errorsOf(pushed, "infrastructure"): grows(1), errorsOf(pushed, "rate_limit"): grows(2), errorsOf(pushed, "auth"): grows(4),
				"claude_refusals_total{" + pushed + ", " + refusal + "}": grows(10),
			}
			maps.Copy(h, c.more)
			db := load(t, h)
			if got := db.lit(b); !slices.Equal(got, c.want) {
				t.Errorf("%v are lit, want %v", got, c.want)
			}
			if got := slices.Collect(maps.Values(db.shown(b, "Client errors", nil))); !slices.Equal(got, []float64{6}) {
				t.Errorf("Client errors shows %v, want 6", got)
			}
		})
	}
}

func TestAnotherEnvironmentsAlertLightsNothing(t *testing.T) {
	db := load(t, history{
		errorsOf(pushed+`, env="$prod"`, "auth"):                                            grows(1),
		errorsOf(pushed+`, env="test"`, "auth"):                                             grows(50),
		`ALERTS{job="app", env="test", alertname="ClaudeAuthFailing", alertstate="firing"}`: steady(1000, 1200, 1),
	})
	for selector, want := range map[string][]string{`env="$prod"`: nil, `env="test"`: {"Client errors"}, `env!="$prod"`: {"Client errors"}} {
		if got := db.lit(generate(t, dashboards.Config{Selector: selector})["overview"]); !slices.Equal(got, want) {
			t.Errorf("under %s, %v are lit, want %v", selector, got, want)
		}
	}
}

func TestASmallJobThatFailsIsListedBeforeALargeOnesStrays(t *testing.T) {
	small := strings.Replace(pushed, "app", "small", 1)
	db := load(t, history{
		errorsOf(pushed, "request"): grows(90), errorsOf(small, "auth"): grows(8), errorsOf(small, "spend_limit"): grows(1),
		firingAlert("small", "ClaudeAuthFailing"): steady(1000, 1200, 1),
	})
	b, title := generate(t, dashboards.Config{})["overview"], "Client errors by job and model"
	db.expect(b, title, nil, map[string]float64{"▲ small · claude-opus-4-5": 8, "app · claude-opus-4-5": 90})
	db.expect(b, "Spend-limit errors by job and model", nil, map[string]float64{"small · claude-opus-4-5": 1})
	if got := db.firstRow(b, title).Get("job"); got != "small" {
		t.Errorf("%s comes first", got)
	}
}

func TestAHealthyModelIsNotMarkedWhenAnotherOfItsJobFails(t *testing.T) {
	requests, errors := "claude_requests_total{"+pushed+", "+call+"}", errorsOf(pushed, "infrastructure")
	onHaiku := strings.NewReplacer("opus", "haiku").Replace
	db := load(t, history{
		requests: grows(100), errors: grows(60), onHaiku(requests): grows(9000), onHaiku(errors): grows(20),
		firingAlert("app", "ClaudeInfrastructureErrors"): steady(1000, 1200, 1),
	})
	b, title := generate(t, dashboards.Config{})["overview"], "Infrastructure errors by job and model"
	db.expect(b, title, nil, map[string]float64{"▲ app · claude-opus-4-5": 60, "app · claude-haiku-4-5": 20})
	db.expect(b, title, map[string]string{"model": "claude-haiku-4-5"}, map[string]float64{"app · claude-haiku-4-5": 20})
}

func TestPanelsNameAlertsThatExist(t *testing.T) {
	rules, err := os.ReadFile("../alerts/rules.yaml")
	must(t, err)
	files, err := dashboards.Generate(dashboards.Config{})
	must(t, err)
	matchers := regexp.MustCompile(`(alertname|blind_spot)=~?\\"([\w|]+)\\"`)
	for name, file := range files {
		found := matchers.FindAllStringSubmatch(string(file), -1)
		if len(found) == 0 {
			t.Errorf("%s reads no alert", name)
		}
		for _, m := range found {
			for value := range strings.SplitSeq(m[2], "|") {
				if !regexp.MustCompile(strings.TrimSuffix(m[1], "name") + ": " + value + `\b`).Match(rules) {
					t.Errorf("%s: no rule has the %s %s", name, m[1], value)
				}
			}
		}
	}
}
