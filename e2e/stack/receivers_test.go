//go:build e2e

package stack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const alertmanagerFile = "deploy/alertmanager/alertmanager.yml"

func outageAlert(severity string, more ...string) map[string]string {
	labels := map[string]string{"alertname": "ClaudeInfrastructureErrors", "job": "checkout", "layer": "infrastructure", "severity": severity}
	for pair := range slices.Chunk(more, 2) {
		labels[pair[0]] = pair[1]
	}
	return labels
}

// fire posts alerts as Prometheus does.
func fire(t *testing.T, a *rig.Alertmanager, labelSets ...map[string]string) {
	t.Helper()
	var alerts []map[string]map[string]string
	for _, labels := range labelSets {
		alerts = append(alerts, map[string]map[string]string{"labels": labels, "annotations": {"summary": "Calls fail."}})
	}
	body, err := json.Marshal(alerts)
	rig.Check(t, err)
	resp, err := http.Post("http://"+a.Address+"/api/v2/alerts", "application/json", bytes.NewReader(body))
	rig.Check(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatal(resp.Status)
	}
}

func TestAlertsGoWhereDotEnvOrTheFileSays(t *testing.T) {
	committed := rig.Read(t, alertmanagerFile)
	edited := strings.ReplaceAll(committed, "\n    # ", "\n    ")
	before, slackBlock, _ := strings.Cut(committed, "\n    # slack_configs:")
	slackEdited := before + "\n    slack_configs:" + strings.ReplaceAll(slackBlock, "\n    # ", "\n    ")
	slack, webhook := "STOPSCOPE_ALERT_SLACK_URL="+rig.ExampleSlackURL, "STOPSCOPE_ALERT_WEBHOOK_URL="+rig.ExampleWebhookURL
	subtests := map[string]func(*testing.T){}
	for name, c := range map[string]struct {
		config, dotEnv string
		slack, webhook int
	}{
		"both in .env":               {committed, rig.DotEnvWithReceivers(t), 1, 1},
		"Slack in .env":              {committed, slack, 1, 0},
		"a URL with marks in it":     {committed, webhook + `?a=b&c='d'|\1#e`, 0, 1},
		"files saved on Windows":     {strings.ReplaceAll(committed, "\n", "\r\n"), slack + "\r\n" + webhook + "\r\n", 1, 1},
		"an edited file":             {edited, "", 1, 1},
		"an edited file, and .env":   {edited, slack + "\n" + webhook, 1, 1},
		"one in each":                {slackEdited, webhook, 1, 1},
		"a rewritten file, and .env": {strings.ReplaceAll(edited, "everyone", "ours"), slack, 1, 1},
	} {
		subtests[name] = func(t *testing.T) {
			a := rig.StartAlertmanager(t, c.config, c.dotEnv)
			fire(t, a, map[string]string{"alertname": "StopscopeWatchdog", "layer": "self"})
			// By the time the second notification has come, so has any copy of the first.
			for round, job := range []string{"first", "second"} {
				fire(t, a, outageAlert("critical", "job", job))
				rig.Eventually(t, rig.Patience, func() error {
					messages, alerts := a.Inbox.SlackMessages(), a.Inbox.Alerts()
					if len(messages) != c.slack*(round+1) || len(alerts) != c.webhook*(round+1) {
						return fmt.Errorf("Slack got %q and the webhook %v", messages, alerts)
					}
					return nil
				})
			}
			if messages := a.Inbox.SlackMessages(); c.slack > 0 && messages[0].Title != "[FIRING] ClaudeInfrastructureErrors in first" {
				t.Errorf("Slack got %q", messages)
			}
		}
	}
	together(t, subtests)
}

func TestABadURLInDotEnvIsNamedAndNotShown(t *testing.T) {
	cmd := exec.Command("sh", rig.Path("deploy/alertmanager/start.sh"), "true")
	cmd.Env = rig.Environ("STOPSCOPE_ALERT_SLACK_URL=hooks.slack.com/SECRET")
	out, err := cmd.CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("STOPSCOPE_ALERT_SLACK_URL")) || bytes.Contains(out, []byte("SECRET")) {
		t.Errorf("%v: %s", err, out)
	}
}

func TestTheExporterStartsWithReceiversInDotEnv(t *testing.T) {
	var project struct{ Services map[string]composeService }
	nowhere := "http://" + rig.FreeAddress(t)
	rig.Check(t, json.Unmarshal(rig.ComposeConfig(t, rig.DotEnvWithReceivers(t)+"STOPSCOPE_ALERTMANAGER_URL="+nowhere), &project))
	onLoopback := strings.NewReplacer("http://otel-collector:4318", nowhere, "http://victorialogs:9428", nowhere,
		rig.ExampleSlackURL, nowhere, rig.ExampleWebhookURL, nowhere)
	var env []string
	for name, value := range project.Services["exporter"].Environment {
		env = append(env, name+"="+onLoopback.Replace(value))
	}
	rig.StartExporter(t, exporterBinary, nowhere, env...)

	cmd := exec.Command("sh", rig.Path("deploy/alertmanager/start.sh"), "true")
	cmd.Env = rig.Environ("STOPSCOPE_ALERTMANAGER_URL=" + project.Services["alertmanager"].Environment["STOPSCOPE_ALERTMANAGER_URL"])
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("prometheus.yml")) {
		t.Errorf("nothing says where another Alertmanager is named: %v: %s", err, out)
	}
}

func TestOneGroupsCriticalAlertLeavesAnothersWarningAlone(t *testing.T) {
	a := rig.StartAlertmanager(t, rig.Read(t, alertmanagerFile), rig.DotEnvWithReceivers(t))
	groupings := []string{"team", "provider", "cost_centre"}
	for _, severity := range []string{"critical", "warning"} {
		for _, label := range groupings {
			fire(t, a, outageAlert(severity, label, "has-"+severity))
		}
		rig.Eventually(t, rig.Patience, func() error {
			for _, label := range groupings {
				if !slices.ContainsFunc(a.Inbox.Alerts(), func(got rig.Alert) bool { return got.Labels[label] == "has-"+severity }) {
					return fmt.Errorf("the %s alert of a %s did not arrive", severity, label)
				}
			}
			return nil
		})
	}
}
