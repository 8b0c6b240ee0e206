//go:build e2e

package browser_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// startWithBudget returns the environment of budgets.test.js. Its webhook answers with the statuses of the notifications so far.
func startWithBudget(t *testing.T, binary string) []string {
	var mu sync.Mutex
	statuses := []string{}
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var notification struct{ Status string }
		if json.NewDecoder(r.Body).Decode(&notification) == nil {
			statuses = append(statuses, notification.Status)
		}
		_ = json.NewEncoder(w).Encode(statuses)
	}))
	t.Cleanup(hook.Close)
	api := httptest.NewServer(http.HandlerFunc(echoAPI))
	t.Cleanup(api.Close)
	file := filepath.Join(t.TempDir(), "stopscope.yaml")
	rig.Check(t, os.WriteFile(file, []byte("budgets: [{name: tiny, match: {job: search}, usd: 1, period: month}]"), 0o600))
	exporter := rig.StartExporter(t, binary, api.URL, "STOPSCOPE_CONFIG="+file, "STOPSCOPE_ALERT_WEBHOOK_URL="+hook.URL)
	return []string{"UI_URL=" + exporter.WebURL, "PROXY_URL=" + exporter.ProxyURL, "NOTIFICATIONS_URL=" + hook.URL}
}
