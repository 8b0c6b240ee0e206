//go:build e2e

// Package recipes follows docs/recipes.md with the real binary. Single sign-on is in e2e/browser.
package recipes

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

func outOfCredit(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusPaymentRequired)
	_, _ = io.WriteString(w, `{"type":"error","error":{"type":"billing_error","message":"No credit."}}`)
}

func call(t *testing.T, e *rig.Exporter, team string) int {
	req, err := http.NewRequest(http.MethodPost, e.ProxyURL+"/job/shop/v1/messages", strings.NewReader(`{"model":"claude-opus-5"}`))
	rig.Check(t, err)
	req.Header.Set("Stopscope-Label-Team", team)
	resp, err := http.DefaultClient.Do(req)
	rig.Check(t, err)
	rig.Check(t, resp.Body.Close())
	return resp.StatusCode
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	rig.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestRecipes(t *testing.T) {
	binary, err := rig.BuildExporter(t.TempDir())
	rig.Check(t, err)

	t.Run("a corporate CA", func(t *testing.T) {
		api := httptest.NewTLSServer(http.HandlerFunc(outOfCredit))
		defer api.Close()
		ca := save(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})))
		for file, want := range map[string]int{"": http.StatusBadGateway, ca: http.StatusPaymentRequired} {
			if got := call(t, rig.StartExporter(t, binary, api.URL, "SSL_CERT_FILE="+file), ""); got != want {
				t.Errorf("with %q: got %d, want %d", file, got, want)
			}
		}
	})

	t.Run("routing by team", func(t *testing.T) {
		var mu sync.Mutex
		received := map[string]string{}
		mocks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			mu.Lock()
			defer mu.Unlock()
			received[r.URL.Path] += string(body)
			_, _ = io.WriteString(w, "ok")
		}))
		defer mocks.Close()
		config := strings.NewReplacer(rig.ExampleSlackURL, mocks.URL+"/slack", "route:\n", "route:\n  group_wait: 0s\n").Replace(rig.Snippet(t, "recipes.md", "Routing by team", "yaml"))
		address := rig.FreeAddress(t)
		rig.StartServer(t, "http://"+address+"/-/ready", nil, "prometheus-alertmanager", "--web.listen-address="+address, "--cluster.listen-address=",
			"--storage.path="+t.TempDir(), "--config.file="+save(t, config+"global: {pagerduty_url: "+mocks.URL+"/pagerduty}\n"))

		api := httptest.NewServer(http.HandlerFunc(outOfCredit))
		defer api.Close()
		flags := regexp.MustCompile("Start with `(.*?)`").FindStringSubmatch(rig.Read(t, "docs/recipes.md"))[1]
		var env []string
		for flag := range strings.FieldsSeq(strings.Replace(flags, "127.0.0.1:9093", address, 1)) {
			name, value, _ := strings.Cut(flag[2:], "=")
			env = append(env, "STOPSCOPE_"+strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name))+"="+value)
		}
		e := rig.StartExporter(t, binary, api.URL, env...)
		call(t, e, "payments")
		call(t, e, "ranking")
		rig.Eventually(t, rig.Patience, func() error {
			mu.Lock()
			defer mu.Unlock()
			for path, teams := range map[string][2]string{"/pagerduty": {"payments", "ranking"}, "/slack": {"ranking", "payments"}} {
				if got := received[path]; !strings.Contains(got, teams[0]) || !strings.Contains(got, "ClaudeSpendLimitReached") || strings.Contains(got, teams[1]) || strings.Contains(got, "Watchdog") {
					return fmt.Errorf("%s got %s", path, got)
				}
			}
			return nil
		})
	})
}
