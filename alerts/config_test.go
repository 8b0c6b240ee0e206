package alerts_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/alerts"
)

func fromFlags(t *testing.T, args ...string) (alerts.Config, *kong.Context) {
	t.Helper()
	var cfg alerts.Config
	ctx, err := kong.Must(&cfg, kong.NoDefaultHelp()).Parse(args)
	must(t, err)
	return cfg, ctx
}

func TestFlagDefaultsAreTheDefaultConfig(t *testing.T) {
	cfg, _ := fromFlags(t)
	if diff := cmp.Diff(alerts.DefaultConfig(), cfg); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFlagChangesTheRules(t *testing.T) {
	values := map[string]string{
		"alert.refusal-spike-factor": "5", "alert.group-by": "team",
		"alert.runbook-url": "https://wiki.example/claude?page=1", "alert.dashboard-url": "https://example.com/grafana/",
	}
	usual, ctx := fromFlags(t)
	for _, flag := range ctx.Flags() {
		value, ok := values[flag.Name]
		if !ok {
			value = "0.95"
		}
		if cfg, _ := fromFlags(t, "--"+flag.Name, value); bytes.Equal(generate(t, cfg), generate(t, usual)) {
			t.Errorf("--%s changes nothing", flag.Name)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for flag, want := range map[string]string{
		"--alert.objective=99.5":                     "such as 0.995",
		"--alert.objective=1":                        "below 1",
		"--alert.objective=NaN":                      "is NaN",
		"--alert.client-error-share=5":               "such as 0.05 for 5%",
		"--alert.headroom=0":                         "above 0",
		"--alert.unrescued-share=-1":                 "above 0",
		"--alert.batch-refusal-share=NaN":            "is NaN",
		"--alert.truncation-share=Inf":               "up to 1",
		"--alert.refusal-spike-factor=1":             "above 1",
		"--alert.down-jobs=(":                        "missing closing )",
		"--alert.group-by=model":                     "reserved",
		"--alert.group-by=without":                   "cannot group by",
		"--alert.group-by=blind_spot":                "cannot group by",
		"--alert.group-by=team,team":                 "twice",
		"--alert.group-by=a) or (b":                  "lower-case letters",
		"--alert.runbook-url=wiki.example":           "starts with http",
		"--alert.runbook-url=javascript:alert(1)":    "starts with http",
		"--alert.runbook-url=http://a/b#c":           "must not contain '#'",
		"--alert.dashboard-url=http://a/?orgId=1":    "must not contain '?'",
		"--alert.dashboard-url=http://a/{{.Labels}}": "must not contain '{'",
	} {
		cfg, _ := fromFlags(t, flag)
		name, _, _ := strings.Cut(flag[2:], "=")
		if _, err := alerts.Rules(cfg); err == nil || !strings.HasPrefix(err.Error(), name) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with its name and %q", flag, err, want)
		}
	}

	cfg := alerts.DefaultConfig()
	cfg.Selector = `env="prod"} or vector(1)`
	if _, err := alerts.Rules(cfg); err == nil || !strings.Contains(err.Error(), "selector") {
		t.Errorf("a bad selector gave %v", err)
	}
}

// Users choose label names and matchers, so these may look like PromQL or like the generator's own placeholders.
func TestOddNamesAndSelectorsGiveValidRules(t *testing.T) {
	cfg := alerts.DefaultConfig()
	cfg.GroupBy = []string{"on", "by", "sum", "offset", "bool"}
	cfg.Selector = `env="<k> <now> %d {{", zone!~"a\\.b|\"", "k8s.cluster"="x", without="y"`
	for _, r := range parse(t, cfg) {
		if strings.Count(r.Expr, "env=") != strings.Count(r.Expr, `env="<k> <now> %d {{"`) {
			t.Errorf("the selector was changed in %s", r.Expr)
		}
	}
}
