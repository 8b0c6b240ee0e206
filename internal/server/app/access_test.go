//go:build unix

package app

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

func saveIn(dir, name, text string) string {
	path := filepath.Join(dir, name)
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTokensBesideAPasswordAndAcrossAReload(t *testing.T) {
	const first, second, admin = "SECRET-of-the-first-laptop", "SECRET-of-the-second-laptop", "SECRET-of-the-administrator"
	dir := t.TempDir()
	saveIn(dir, "laptops.txt", first+"\n")
	adminFile := saveIn(dir, "ops.txt", admin)
	e := start(t, Config{
		Storage:    &store.Config{Path: t.TempDir()},
		ConfigFile: saveIn(dir, "stopscope.yaml", "access:\n  tokens:\n  - {name: laptops, role: sender, file: laptops.txt}\n  - {name: ops, role: admin, file: ops.txt}\n"),
		Web:        WebConfig{ConfigFile: saveIn(dir, "web.yaml", fmt.Sprintf("basic_auth_users: {ann: %s}", must(bcrypt.GenerateFromPassword([]byte("dummy"), bcrypt.MinCost))))},
	}, nil)
	expect := func(want int, method, path, authorization string) {
		t.Helper()
		got, body := fetch(http.DefaultClient, method, e.pageURL+path, "Authorization", authorization, "Content-Type", "application/x-protobuf")
		if got != want || strings.Contains(body, "SECRET") {
			t.Errorf("%s %s with %q: got %d %.200s, want %d", method, path, authorization, got, body, want)
		}
	}
	basic := func(user, password string) string {
		r := http.Request{Header: http.Header{}}
		r.SetBasicAuth(user, password)
		return r.Header.Get("Authorization")
	}
	expect(200, "POST", "/v1/logs", "Bearer "+first)
	expect(403, "GET", "/api/v1/calls", "Bearer "+first)
	expect(403, "GET", "/api/v1/calls", basic("ann", first))
	expect(403, "GET", "/"+first, "Bearer "+first)
	expect(401, "POST", "/v1/logs", "Bearer "+second)
	expect(401, "GET", "/api/v1/calls", basic("ann", "wrong"))
	expect(404, "DELETE", "/api/v1/silences/none", basic("ann", "dummy"))

	saveIn(dir, "laptops.txt", second+"\n")
	e.hangUp(t, "was reloaded")
	expect(401, "POST", "/v1/logs", "Bearer "+first)
	expect(200, "POST", "/v1/logs", "Bearer "+second)

	saveIn(dir, "laptops.txt", first+" "+second)
	e.hangUp(t, "was not reloaded")
	expect(200, "POST", "/v1/logs", "Bearer "+second)
	expect(200, "GET", "/ui/status", "Bearer "+admin)

	// With its passwords gone, the web configuration checks none, so none may count.
	saveIn(dir, "web.yaml", "")
	expect(401, "GET", "/api/v1/calls", basic("ann", "wrong"))
	expect(200, "GET", "/-/ready", "")

	if _, err := (access.Client{URL: e.pageURL}).Do(t.Context(), "GET", "/api/v1/calls", nil); err == nil || !strings.Contains(err.Error(), "--token-file") {
		t.Errorf("a command with no token: %v", err)
	}
	_ = must(access.Client{URL: e.pageURL + "/", TokenFile: adminFile}.Do(t.Context(), "GET", "/api/v1/calls", nil)).Body.Close()
	if e.logged("SECRET") || !e.logged("a request was refused") {
		t.Error("the log has a token, or no refusal")
	}
}

func TestRoutePrefix(t *testing.T) {
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for want, web := range map[string]WebConfig{
		"/tools/stopscope": {RoutePrefix: "tools/stopscope/"},
		"/outside":         {ExternalURL: "https://ops.test/outside/"},
		"":                 {ExternalURL: "https://ops.test/stripped", RoutePrefix: "/"},
	} {
		e := start(t, Config{Web: web}, nil)
		root := "http://" + must(url.Parse(e.pageURL)).Host
		statuses := map[string]int{want + "/": 200, want + "/ui/status": 200, want + "/metrics": 200, want + "/-/ready": 200, "/-/ready": 200, "/-/healthy": 200}
		if want != "" {
			statuses["/metrics"], statuses[want+"x/metrics"] = 404, 404
			for _, path := range []string{"/", want} {
				resp := must(client.Get(root + path))
				if _ = resp.Body.Close(); resp.Header.Get("Location") != want+"/" {
					t.Errorf("%s leads to %q", path, resp.Header.Get("Location"))
				}
			}
		}
		for path, status := range statuses {
			if got, _ := fetch(client, "GET", root+path); got != status {
				t.Errorf("%+v, %s: got %d, want %d", web, path, got, status)
			}
		}
		if got, _ := fetch(client, "GET", e.pageURL+"/ui/status", "X-Forwarded-For", "192.0.2.7"); got != 403 || e.pageURL != root+want {
			t.Errorf("%s gives another machine %d", e.pageURL, got)
		}
	}
}
