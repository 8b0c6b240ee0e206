package alerts_test

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/model/rulefmt"
	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/alerts"
)

var update = flag.Bool("update", false, "write the generated files again")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func generate(t *testing.T, cfg alerts.Config) []byte {
	t.Helper()
	text, err := alerts.Rules(cfg)
	must(t, err)
	return text
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func golden(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		must(t, os.WriteFile(path, want, 0o644))
	}
	if diff := cmp.Diff(string(want), read(t, path)); diff != "" {
		t.Errorf("%s is stale; run go test ./alerts -update (-want +got):\n%s", path, diff)
	}
}

func TestCommittedRulesAreCurrent(t *testing.T) {
	golden(t, "rules.yaml", generate(t, alerts.DefaultConfig()))
}

// promtool tests StopscopeDown from a file that holds just what the opt-in adds.
func TestOptInRulesAreCurrent(t *testing.T) {
	cfg := alerts.DefaultConfig()
	usual := parse(t, cfg)
	cfg.DownJobs = "proxy|worker-.*"
	added := slices.DeleteFunc(parse(t, cfg), func(r rulefmt.Rule) bool {
		return slices.ContainsFunc(usual, func(u rulefmt.Rule) bool { return u.Expr == r.Expr })
	})
	text, err := yaml.Marshal(rulefmt.RuleGroups{Groups: []rulefmt.RuleGroup{{Name: "opt-in", Rules: added}}})
	must(t, err)
	golden(t, "testdata/opt-in.rules.yaml", append([]byte("# Written by go test ./alerts -update.\n"), text...))
}
