//go:build e2e

package stack

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// The rules' own waiting times are not shortened.
const alertPatience = 4 * time.Minute

// wantAlert calls meanwhile over and over, until the alert has reached the webhook by its layer's route, and Slack.
func wantAlert(t *testing.T, stack *rig.Stack, job, name, layer string, meanwhile func()) {
	t.Helper()
	var alert rig.Alert
	rig.Eventually(t, alertPatience, func() error {
		meanwhile()
		for _, alert = range stack.Inbox.Alerts() {
			if alert.Labels["job"] == job && alert.Labels["alertname"] == name {
				return nil
			}
		}
		return fmt.Errorf("%s of %s did not reach the webhook", name, job)
	})
	t.Logf("%s: %s", name, alert.Annotations["summary"])
	if alert.Receiver != layer {
		t.Errorf("%s went to the receiver %q, want %q", name, alert.Receiver, layer)
	}
	if !strings.HasSuffix(alert.Annotations["dashboard_url"], "?var-job="+url.QueryEscape(job)) {
		t.Errorf("%s links to %s, which does not select %s", name, alert.Annotations["dashboard_url"], job)
	}

	inSlack := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(job)
	title := "[FIRING] " + name + " in " + inSlack
	links := "?var-job=" + url.QueryEscape(job) + "|Dashboard> <" + alert.Annotations["runbook_url"] + "|Runbook>"
	rig.Eventually(t, rig.Patience, func() error {
		messages := stack.Inbox.SlackMessages()
		if !slices.ContainsFunc(messages, func(m rig.SlackMessage) bool {
			summary, _, linked := strings.Cut(m.Text, links)
			return m.Title == title && m.Fallback == title && linked && strings.Contains(summary, inSlack)
		}) {
			return fmt.Errorf("no Slack message %q has a summary and both links: %q", title, messages)
		}
		return nil
	})
}

// wantNoAlert requires that no alert with such labels ever fired.
func wantNoAlert(t *testing.T, stack *rig.Stack, matchers string) {
	t.Helper()
	wantNothing(t, stack.PrometheusURL, `last_over_time(ALERTS{alertstate="firing", `+matchers+"}[1h])")
}

func wantHealthyPipeline(t *testing.T, stack *rig.Stack) {
	t.Helper()
	for _, query := range []string{
		`ALERTS{alertname="StopscopeWatchdog", alertstate="firing"}`,
		`last_over_time(up{job="otel-collector"}[1m]) == 1`,
		// StopscopeBlind reads this metric's siblings, which appear only with a failure.
		`last_over_time(otelcol_exporter_sent_metric_points[1m]) > 0`,
	} {
		awaitResult(t, stack.PrometheusURL, query)
	}
	wantNoAlert(t, stack, `blind_spot="collector_loss"`)
	own := get(t, stack.PrometheusURL+"/metrics", "")
	for _, name := range []string{"prometheus_rule_evaluation_failures_total", "prometheus_template_text_expansion_failures_total"} {
		lines := regexp.MustCompile(`(?m)^`+name+`\b.*`).FindAllString(own, -1)
		if len(lines) == 0 || slices.ContainsFunc(lines, func(line string) bool { return !strings.HasSuffix(line, " 0") }) {
			t.Errorf("Prometheus reports %q, want %s at 0", lines, name)
		}
	}
	for _, alert := range stack.Inbox.Alerts() {
		if alert.Labels["alertname"] == "StopscopeWatchdog" || alert.Receiver != alert.Labels["layer"] {
			t.Errorf("the receiver %q got %v", alert.Receiver, alert.Labels)
		}
	}
}

// get fetches a page, under another host name if one is given.
func get(t *testing.T, address, host string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	rig.Check(t, err)
	req.Host = host
	resp, err := http.DefaultClient.Do(req)
	rig.Check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	rig.Check(t, err)
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s: %s", address, resp.Status, body)
	}
	return string(body)
}

type rule struct {
	Alert               string
	Labels, Annotations map[string]string
}

func loadAlertRules(t *testing.T) (all []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	rig.Check(t, yaml.Unmarshal([]byte(rig.Read(t, "alerts/rules.yaml")), &file))
	for _, group := range file.Groups {
		all = append(all, slices.DeleteFunc(group.Rules, func(r rule) bool { return r.Alert == "" })...)
	}
	if len(all) == 0 {
		t.Fatal("there are no alerts")
	}
	return all
}

func TestEveryAlertHasItsLayersRoute(t *testing.T) {
	config := rig.Path("deploy/alertmanager/alertmanager.yml")
	commands := [][]string{{"check-config", config}}
	for _, r := range loadAlertRules(t) {
		receiver := r.Labels["layer"]
		if r.Alert == "StopscopeWatchdog" {
			receiver = "watchdog"
		}
		commands = append(commands, []string{
			"config", "routes", "test", "--config.file=" + config, "--verify.receivers=" + receiver,
			"alertname=" + r.Alert, "layer=" + r.Labels["layer"], "severity=" + r.Labels["severity"],
		})
	}
	for _, args := range commands {
		if out, err := exec.Command("amtool", args...).CombinedOutput(); err != nil {
			t.Errorf("amtool %s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
}

func TestEveryAlertLinksIntoTheComposeStack(t *testing.T) {
	services := loadCompose(t)
	exporter, grafana := services["exporter"], services["grafana"]
	host := exporter.publishedAt(4381)
	runbooks := get(t, exporter.start(t, "http://"+rig.FreeAddress(t), rig.FreeAddress(t))+"/runbooks", host)

	var provisioning struct {
		Providers []struct{ Options struct{ Path string } }
	}
	rig.Check(t, yaml.Unmarshal([]byte(rig.Read(t, "deploy/grafana/dashboards/stopscope.yaml")), &provisioning))
	dir, _ := grafana.onHost(provisioning.Providers[0].Options.Path)
	var provisioned []string
	for _, dashboard := range loadDashboards(t, dir) {
		provisioned = append(provisioned, "http://"+grafana.publishedAt(3000)+"/d/"+dashboard.UID)
	}

	for _, r := range loadAlertRules(t) {
		anchor, ok := strings.CutPrefix(r.Annotations["runbook_url"], "http://"+host+"/runbooks#")
		if !ok || !strings.Contains(runbooks, `id="`+anchor+`"`) {
			t.Errorf("%s: the exporter does not serve %s", r.Alert, r.Annotations["runbook_url"])
		}
		if link, _, _ := strings.Cut(r.Annotations["dashboard_url"], "?"); !slices.Contains(provisioned, link) {
			t.Errorf("%s: Grafana has %v, and not %s", r.Alert, provisioned, link)
		}
	}
}
