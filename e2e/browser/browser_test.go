//go:build e2e

// Package browser_test starts exporters, and runs the tests in *.test.js against their UIs in headless Chromium and Firefox.
package browser_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

var full = flag.Bool("full", false, "wait for the demo's cache alert to fire, which takes over ten minutes")

func run(t *testing.T, env []string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = rig.Environ(env...)
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	rig.Check(t, err)
}

// echoAPI answers with the status, request id and body that the request asks for. A GET asks for a batch's results in its query.
func echoAPI(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Type", "application/x-jsonl")
		_, _ = io.WriteString(w, r.FormValue("results"))
		return
	}
	var asked struct {
		Status    int
		RequestID string
		Answer    json.RawMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Request-Id", asked.RequestID)
	w.WriteHeader(asked.Status)
	_, _ = w.Write(asked.Answer)
}

func TestUI(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	rig.Check(t, err)
	firefox, err := exec.LookPath("firefox-esr")
	rig.Check(t, err)
	binary, err := rig.BuildExporter(t.TempDir())
	rig.Check(t, err)
	rig.InstallPackages(t, ".")
	test := func(t *testing.T, file string, env ...string) {
		run(t, append(env, "CHROMIUM="+chromium, "FIREFOX="+firefox), "node", "--test", "--test-reporter=spec", file)
	}

	t.Run("demo", func(t *testing.T) {
		web := rig.FreeAddress(t)
		rig.StartServer(t, "http://"+web+"/-/ready", nil, binary, "demo", "--web.listen-address="+web)
		// The first needs the demo as it starts.
		for _, name := range []string{"demo", "calls", "faults", "firefox", "cache"} {
			t.Run(name, func(t *testing.T) { test(t, name+".test.js", "UI_URL=http://"+web, fmt.Sprint("FULL=", *full)) })
		}
	})
	t.Run("budgets", func(t *testing.T) { test(t, "budgets.test.js", startWithBudget(t, binary)...) })

	api := httptest.NewServer(http.HandlerFunc(echoAPI))
	t.Cleanup(api.Close)
	t.Run("serve", func(t *testing.T) {
		const runbooks = "https://wiki.example/claude"
		exporter := rig.StartExporter(t, binary, api.URL, "STOPSCOPE_LABEL=team", "STOPSCOPE_ALERT_RUNBOOK_URL="+runbooks)
		bare := rig.StartExporter(t, binary, api.URL, "STOPSCOPE_STORAGE_DISABLED=true")
		test(t, "serve.test.js", "UI_URL="+exporter.WebURL, "PROXY_URL="+exporter.ProxyURL, "NO_STORAGE_URL="+bare.WebURL, "RUNBOOK_URL="+runbooks)
	})
	for _, name := range []string{"overview", "figures"} {
		t.Run(name, func(t *testing.T) {
			exporter := rig.StartExporter(t, binary, api.URL)
			test(t, name+".test.js", "UI_URL="+exporter.WebURL, "PROXY_URL="+exporter.ProxyURL)
		})
	}
	t.Run("sso", func(t *testing.T) { test(t, "sso.test.js", startBehindSSO(t, binary)...) })
	t.Run("conversations", func(t *testing.T) {
		exporter := rig.StartExporter(t, binary, api.URL,
			"STOPSCOPE_WEB_ROUTE_PREFIX=/tools/claude", "STOPSCOPE_WEB_TRACE_URL=https://traces.example/trace/{trace_id}")
		test(t, "conversations.test.js", "UI_URL="+exporter.WebURL+"/tools/claude/", "PROXY_URL="+exporter.ProxyURL)
	})
}
