//go:build e2e && linux

package resilience

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const spendAlert = "ClaudeSpendLimitReached"

// A notification is a webhook's payload, with each alert left as its fields.
type notification struct {
	fields map[string]json.RawMessage
	Status string
	Alerts []map[string]json.RawMessage
	Labels map[string]string `json:"commonLabels"`
}

func startWebhook(t *testing.T) (string, chan notification) {
	notifications := make(chan notification, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n notification
		body, _ := io.ReadAll(r.Body)
		if json.Unmarshal(body, &n) != nil || json.Unmarshal(body, &n.fields) != nil || len(n.Alerts) == 0 {
			t.Errorf("the webhook got %q", body)
			return
		}
		notifications <- n
	}))
	t.Cleanup(server.Close)
	return server.URL, notifications
}

func awaitSpendAlert(t *testing.T, notifications chan notification, limit time.Duration) notification {
	t.Helper()
	select {
	case n := <-notifications:
		if n.Status != "firing" || n.Labels["alertname"] != spendAlert {
			t.Fatalf("got %s %v", n.Status, n.Labels)
		}
		return n
	case <-time.After(limit):
		t.Fatalf("no notification in %v", limit)
		return notification{}
	}
}

// startAlertmanager runs one that passes the spend alert on to a webhook.
func startAlertmanager(t *testing.T, webhookURL string) string {
	dir, address := t.TempDir(), rig.FreeAddress(t)
	config := filepath.Join(dir, "alertmanager.yml")
	rig.Check(t, os.WriteFile(config, fmt.Appendf(nil, `
route:
  receiver: nowhere
  routes: [{receiver: hook, matchers: [alertname=%s], group_by: ["..."], group_wait: 1s, group_interval: 1s}]
receivers: [{name: nowhere}, {name: hook, webhook_configs: [{url: %q}]}]
`, spendAlert, webhookURL), 0o600))
	rig.StartServer(t, "http://"+address+"/-/ready", nil, "prometheus-alertmanager",
		"--config.file="+config, "--storage.path="+dir, "--web.listen-address="+address, "--cluster.listen-address=")
	return "http://" + address
}

func TestASpendLimitIsAnnouncedQuicklyAndOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	webhookURL, direct := startWebhook(t)
	relayURL, relayed := startWebhook(t)
	e := start(t, options{flags: []string{"--alert.webhook-url=" + webhookURL, "--alertmanager.url=" + startAlertmanager(t, relayURL)}})

	called := time.Now()
	e.call("spend limit", spendLimit)
	ours := awaitSpendAlert(t, direct, 45*time.Second-time.Since(called))
	t.Logf("from the error to the webhook: %v", time.Since(called))

	theirs := awaitSpendAlert(t, relayed, rig.Patience)
	for name := range theirs.fields {
		if ours.fields[name] == nil {
			t.Errorf("Alertmanager's payload has %s, and ours does not", name)
		}
	}
	if got, want := slices.Sorted(maps.Keys(ours.Alerts[0])), slices.Sorted(maps.Keys(theirs.Alerts[0])); !slices.Equal(got, want) {
		t.Errorf("our alert has %v, and Alertmanager's %v", got, want)
	}
	if diff := cmp.Diff(string(theirs.Alerts[0]["fingerprint"]), string(ours.Alerts[0]["fingerprint"])); diff != "" {
		t.Errorf("the fingerprints differ:\n%s", diff)
	}

	firing := func() []alertState {
		answer, err := getJSON[struct{ Data struct{ Alerts []alertState } }](e.webURL + "/api/v1/alerts")
		rig.Check(t, err)
		return slices.DeleteFunc(answer.Data.Alerts, func(a alertState) bool { return a.Labels["alertname"] != spendAlert })
	}
	before := firing()
	if len(before) != 1 || before[0].State != "firing" {
		t.Fatalf("the alerts are %v", before)
	}
	unchanged := func(when string) {
		if diff := cmp.Diff(before, firing()); diff != "" {
			t.Errorf("%s:\n%s", when, diff)
		}
	}
	e.Stop()
	e.Start()
	unchanged("after a clean restart")
	e.Kill()
	e.Start()
	unchanged("after a kill")

	// For two minutes after a start no alert can end, so only a longer wait proves anything.
	select {
	case n := <-direct:
		t.Errorf("the webhook also got %s %v", n.Status, n.Labels)
	case n := <-relayed:
		t.Errorf("Alertmanager also sent %s %v", n.Status, n.Labels)
	case <-time.After(145 * time.Second):
	}
	unchanged("once the rules decide again")
}

type alertState struct {
	Labels   map[string]string
	State    string
	ActiveAt time.Time
}
