//go:build e2e

package helm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/model/rulefmt"
	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

func TestLint(t *testing.T) {
	t.Parallel()
	run(t, noCluster, "helm", "lint", "--strict", chart)
	run(t, noCluster, "helm", "lint", "--strict", chart, manyValues, "--set=monitoring.enabled=true")
}

// generate runs the generators, and returns the rule file and each dashboard's file by its name.
func generate(t *testing.T, flags ...string) (rules string, dashboards map[string]string) {
	dir := t.TempDir()
	run(t, noCluster, append([]string{exporterBinary, "generate", "--output=" + dir}, flags...)...)
	paths, err := filepath.Glob(filepath.Join(dir, "dashboards", "*.json"))
	if len(paths) == 0 {
		t.Fatalf("no dashboard was written: %v", err)
	}
	dashboards = map[string]string{}
	for _, path := range paths {
		dashboards[strings.TrimSuffix(filepath.Base(path), ".json")] = path
	}
	return filepath.Join(dir, "alerts", "rules.yaml"), dashboards
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Check(t, err)
	return string(text)
}

func readRules(t *testing.T, path string) (groups rulefmt.RuleGroups) {
	rig.Check(t, yaml.Unmarshal([]byte(read(t, path)), &groups))
	return groups
}

func wantGenerated(t *testing.T, all objects, rules string, dashboards map[string]string) {
	t.Helper()
	if diff := cmp.Diff(readRules(t, rules), specOf[rulefmt.RuleGroups](t, all.get(t, "PrometheusRule", release))); diff != "" {
		t.Errorf("the chart's rules are not the generator's; run make generate (-want +got):\n%s", diff)
	}
	for name, path := range dashboards {
		board := all.get(t, "ConfigMap", release+"-dashboard-"+name)
		if board.Data["stopscope-"+name+".json"] != read(t, path) || board.Metadata.Labels["grafana_dashboard"] != "1" {
			t.Errorf("the chart's %s dashboard is not the generator's, or not labelled; run make generate", name)
		}
	}
}

func TestThePackagedChartHasWhatTheGeneratorsWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, noCluster, "helm", "package", chart, "--version=1.0.0", "--destination="+dir)
	all := parse(t, run(t, noCluster, templateCommand(filepath.Join(dir, "stopscope-1.0.0.tgz"), anImage, withOperator,
		"--set=server.externalURL=https://page.example.com/,monitoring.grafanaURL=https://grafana.example.com")...))
	rules, dashboards := generate(t, "--alert.runbook-url=https://page.example.com/runbooks", "--alert.dashboard-url=https://grafana.example.com")
	wantGenerated(t, all, rules, dashboards)
}

func TestUsersCanGiveTheirOwnGeneratedFiles(t *testing.T) {
	t.Parallel()
	rules, dashboards := generate(t, "--label=team", "--alert.group-by=team", "--alert.objective=0.999", "--alert.dashboard-url=https://ours.example.com")
	flags := []string{anImage, withOperator, "--set-file=monitoring.rules=" + rules}
	for name, path := range dashboards {
		flags = append(flags, "--set-file=monitoring.dashboards."+name+"="+path)
	}
	wantGenerated(t, render(t, flags...), rules, dashboards)
}

func TestAlertingCanBeLeftToTheServer(t *testing.T) {
	t.Parallel()
	want := readRules(t, rig.Path("alerts/rules.yaml"))
	for i, group := range want.Groups {
		want.Groups[i].Rules = slices.DeleteFunc(group.Rules, func(r rulefmt.Rule) bool { return r.Alert != "" })
	}
	got := render(t, anImage, withOperator, "--set=monitoring.alerts=false").get(t, "PrometheusRule", release)
	if diff := cmp.Diff(want, specOf[rulefmt.RuleGroups](t, got)); diff != "" {
		t.Error(diff)
	}
}

func TestAProxyIsGivenTimeToStop(t *testing.T) {
	t.Parallel()
	pod := specOf[workload](t, render(t, anImage, "--set=proxy.drainSeconds=3600").get(t, "Deployment", release+"-proxy")).Template.Spec
	proxy := pod.Containers[0]
	drain, err := time.ParseDuration(proxy.Env[slices.IndexFunc(proxy.Env, func(v variable) bool { return v.Name == "STOPSCOPE_PROXY_DRAIN_TIMEOUT" })].Value)
	rig.Check(t, err)
	const lastExport = 15
	if delay := proxy.Lifecycle.PreStop.Sleep.Seconds; drain != time.Hour || delay < 5 || pod.GraceSeconds < delay+3600+lastExport {
		t.Errorf("it waits %d s, drains for %v, and is killed after %d s", delay, drain, pod.GraceSeconds)
	}
}

func TestTokensGoOnlyWhereTheyAreNeeded(t *testing.T) {
	t.Parallel()
	all := render(t, manyValues, withOperator, "--set=tokens.viewer.name=ours,tokens.viewer.key=scrape")
	if slices.ContainsFunc(all, func(o object) bool { return o.Metadata.Name == release+"-viewer-token" }) {
		t.Error("the chart makes a token although it was given one")
	}
	for name, want := range map[string]secretKey{release: {"ours", "scrape"}, release + "-sidecars": {}} {
		if got := specOf[serviceMonitor](t, all.get(t, "ServiceMonitor", name)).Endpoints[0].Authorization.Credentials; got != want {
			t.Errorf("%s scrapes with %v", name, got)
		}
	}
	proxies := run(t, noCluster, templateCommand(chart, anImage, "--show-only=templates/proxy.yaml", "--set=proxy.env.OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=https://vendor.example.com")...)
	if strings.Contains(proxies, "admin") || strings.Contains(proxies, "METRICS_HEADERS") || !strings.Contains(proxies, "LOGS_HEADERS") {
		t.Errorf("the proxies hold the admin's token, or send theirs to the wrong place:\n%s", proxies)
	}
}

func TestMistakesInTheValuesAreNamed(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`image: {repository: ""}`:                                              "No image is published",
		`proxy: {replica: 3}`:                                                  "replica",
		`server: {receivers: {slack: "https://example.com"}}`:                  "slack",
		`server: {receivers: {slack: {name: ours}}}`:                           "key",
		`env: {STOPSCOPE_LABEL: service}`:                                      "STOPSCOPE_LABEL cannot be given",
		`env: {STOPSCOPE_ALERT_SLACK_URL: "https://example.com"}`:              "STOPSCOPE_ALERT_SLACK_URL cannot be given",
		`proxy: {env: {OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "http://twice/"}}`: "METRICS_ENDPOINT cannot be given",
		`server: {env: {STOPSCOPE_WEB_CONFIG_FILE: /etc/web.yaml}}`:            "lock out the probes",
		`networkPolicy: {webFrom: []}`:                                         "networkPolicy.webFrom",
		`server: {externalURL: ""}`:                                            "server.externalURL",
		`tokens: {admin: a-token}`:                                             "admin",
		`config: {keys: {012345670123: {name: octal}}}`:                        "in quotes",
		`monitoring: {rules: alerts/rules.yaml}`:                               "--set-file",
		`monitoring: {dashboards: {cost: cost.json}}`:                          "--set-file",
	} {
		if _, err := try(noCluster, values, templateCommand(chart, manyValues, "--values=-", withOperator)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", values, err, want)
		}
	}
}
