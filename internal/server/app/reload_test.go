//go:build unix

package app

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/pricing"
)

// hangUp sends SIGHUP, and waits until the log has the words.
func (e *exporter) hangUp(t *testing.T, words string) {
	t.Helper()
	_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
	for deadline := time.Now().Add(time.Minute); !e.logged(words); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the log never said %q", words)
		}
	}
}

func TestSIGHUPWithNoConfigurationLeavesACallRunning(t *testing.T) {
	finish := make(chan struct{})
	e := start(t, Config{}, streamUntil(finish))
	resp := must(http.Post(e.proxyURL+"/v1/messages", "application/json", strings.NewReader("{}")))
	defer resp.Body.Close()
	e.hangUp(t, "no --config or --prices to reload")
	close(finish)
	if body, err := io.ReadAll(resp.Body); err != nil || string(body) != streamStart+streamEnd {
		t.Errorf("the caller got %q, %v", body, err)
	}
}

func TestSIGHUPReloadsWithoutDroppingACall(t *testing.T) {
	finish := make(chan struct{})
	api := httptest.NewServer(streamUntil(finish))
	defer api.Close()
	path := filepath.Join(t.TempDir(), "stopscope.yaml")
	save := func(format string, args ...any) {
		if err := os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("upstreams: {old: {url: %q}}", api.URL)
	e := start(t, Config{ConfigFile: path}, nil)
	reload := func(logged string) (banner string) {
		e.hangUp(t, logged)
		_, banner = fetch(http.DefaultClient, http.MethodGet, e.pageURL+"/ui/status")
		_, page := fetch(http.DefaultClient, http.MethodGet, e.pageURL+"/metrics")
		gauge := regexp.MustCompile(`(?m)^stopscope_config_last_reload_successful\b.* (\d)$`).FindStringSubmatch(page)
		if gauge == nil || (gauge[1] == "0") != strings.Contains(banner, "not reloaded") {
			t.Errorf("the gauge is %q while the UI says %s", gauge, banner)
		}
		return banner
	}
	var streams []*http.Response
	call := func(via string) int {
		req := must(http.NewRequest(http.MethodPost, e.proxyURL+"/via/"+via+"/v1/messages", strings.NewReader("{}")))
		req.Header.Set("X-Api-Key", "dummy")
		resp := must(http.DefaultClient.Do(req))
		t.Cleanup(func() { _ = resp.Body.Close() })
		if resp.StatusCode == http.StatusOK {
			streams = append(streams, resp)
		}
		return resp.StatusCode
	}
	call("old")

	save("upstreams:\n  new: {uri: %q}", api.URL)
	if banner := reload("line 2"); !strings.Contains(banner, "upstreams.new.uri") || call("old") != 200 {
		t.Errorf("after a bad file, the UI says %s", banner)
	}
	save("upstreams: {new: {url: %q}}", e.proxyURL)
	if banner := reload("own address"); !strings.Contains(banner, "own address") || call("new") != 404 {
		t.Errorf("after a loop, the UI says %s", banner)
	}
	save("upstreams: {new: {url: %q}}\nkeys: {%s: {job: checkout}}", api.URL, identity.Fingerprint("dummy"))
	if banner := reload("was reloaded"); strings.Contains(banner, "not reloaded") || call("old") != 404 || call("new") != 200 {
		t.Errorf("after a good file, the UI says %s", banner)
	}

	close(finish)
	for _, resp := range streams {
		if body, err := io.ReadAll(resp.Body); err != nil || string(body) != streamStart+streamEnd {
			t.Errorf("a caller got %q, %v", body, err)
		}
	}
	if _, page := fetch(http.DefaultClient, http.MethodGet, e.pageURL+"/metrics"); len(streams) != 3 || !strings.Contains(page, `job="checkout"`) {
		t.Errorf("%d streams were open, or the key's job is not on /metrics", len(streams))
	}
}

func TestSIGHUPReloadsPrices(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("models: {claude-next: {input: 1}}")
	e := startWithRules(t, Config{}, assess.Rules{Prices: must(pricing.Open(path))}, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"type":"message","model":"claude-next","stop_reason":"end_turn","usage":{"input_tokens":1000000}}`)
	})
	spentAfterACall := func(usd, reloaded string) {
		t.Helper()
		fetch(http.DefaultClient, http.MethodPost, e.proxyURL+"/v1/messages")
		_, page := fetch(http.DefaultClient, http.MethodGet, e.pageURL+"/metrics")
		for _, line := range []string{`claude_cost_usd_total\{.*\} ` + usd, `stopscope_config_last_reload_successful\b.* ` + reloaded} {
			if !regexp.MustCompile("(?m)^" + line + "$").MatchString(page) {
				t.Errorf("/metrics has no line %s", line)
			}
		}
	}
	spentAfterACall("1", "1")
	if !e.logged("no price for output, cache_read") {
		t.Error("nothing warned of the missing prices")
	}
	save("discounts: {anthropic: 50}")
	e.hangUp(t, "prices were not reloaded")
	spentAfterACall("2", "0")
	save("{discounts: {anthropic: 0.5}, models: {claude-next: {input: 8}}}")
	e.hangUp(t, "prices were reloaded")
	spentAfterACall("6", "1")
}
