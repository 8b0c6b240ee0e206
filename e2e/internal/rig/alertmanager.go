//go:build e2e

package rig

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The URLs that the committed files give as examples. StartAlertmanager makes them the Inbox's.
const (
	ExampleWebhookURL = "https://example.com/alerts"
	ExampleSlackURL   = "https://hooks.slack.com/services/YOUR/WEBHOOK/URL"
)

// Read returns a file of the repository.
func Read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(Path(name))
	Check(t, err)
	return string(text)
}

// DotEnvWithReceivers is .env.example with both receivers turned on.
func DotEnvWithReceivers(t testing.TB) string {
	return strings.ReplaceAll(Read(t, ".env.example"), "#STOPSCOPE_ALERT_", "STOPSCOPE_ALERT_")
}

// ComposeConfig is what docker-compose makes of compose.yaml beside the given .env, as JSON.
func ComposeConfig(t testing.TB, dotEnv string) []byte {
	t.Helper()
	dir := t.TempDir()
	install(t, dir, "compose.yaml")
	Check(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(dotEnv), 0o600))
	cmd := exec.Command("docker-compose", "config", "--format", "json")
	cmd.Dir, cmd.Env, cmd.Stderr = dir, Environ(), t.Output()
	out, err := cmd.Output()
	Check(t, err)
	return out
}

// An Alertmanager is the one of compose.yaml.
type Alertmanager struct {
	Address string
	// Inbox receives what it sends.
	Inbox *Inbox
}

// StartAlertmanager runs the service's entrypoint, command and variables, with the given alertmanager.yml and .env.
func StartAlertmanager(t testing.TB, config, dotEnv string) *Alertmanager {
	t.Helper()
	dir, a := t.TempDir(), &Alertmanager{Address: FreeAddress(t), Inbox: startInbox(t)}
	toInbox := strings.NewReplacer(ExampleWebhookURL, a.Inbox.webhookURL, ExampleSlackURL, a.Inbox.slackURL)
	config = regexp.MustCompile(`(group_wait|group_interval): \w+`).ReplaceAllString(toInbox.Replace(config), "${1}: 1s")
	Check(t, os.WriteFile(filepath.Join(dir, "alertmanager.yml"), []byte(config), 0o600))
	install(t, dir, "deploy/alertmanager/slack.tmpl")
	install(t, dir, "deploy/alertmanager/start.sh")

	var project struct {
		Services map[string]struct {
			Entrypoint, Command []string
			Environment         map[string]string
		}
	}
	Check(t, json.Unmarshal(ComposeConfig(t, toInbox.Replace(dotEnv)), &project))
	service := project.Services["alertmanager"]
	onHost := strings.NewReplacer("/bin/alertmanager", "prometheus-alertmanager", "/etc/alertmanager", dir, "=/alertmanager", "="+t.TempDir())
	command := slices.Concat(service.Entrypoint, service.Command, []string{"--web.listen-address=" + a.Address})
	for i, argument := range command {
		command[i] = onHost.Replace(argument)
	}
	env := []string{"TMPDIR=" + t.TempDir()}
	for name, value := range service.Environment {
		env = append(env, name+"="+value)
	}
	StartServer(t, "http://"+a.Address+"/-/ready", env, command...)
	return a
}
