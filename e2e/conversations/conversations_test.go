//go:build e2e && linux

package conversations

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

const canary = "-CANARY"

// A fleet is a server, and two proxies that take turns behind one address.
type fleet struct {
	t           *testing.T
	server      *rig.Exporter
	url, folder string
	exports     atomic.Int64
}

func forward(t *testing.T, to func(*http.Request) string) string {
	server := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(to(r.Out))
		r.SetURL(target)
	}})
	t.Cleanup(server.Close)
	return server.URL
}

func startFleet(t *testing.T, binary string, serverEnv ...string) *fleet {
	f, api := &fleet{t: t, folder: t.TempDir()}, startAPI(t)
	f.server = rig.StartExporter(t, binary, api, append(serverEnv, "STOPSCOPE_STORAGE_PATH="+f.folder)...)
	endpoint := forward(t, func(r *http.Request) string {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(canary)) {
			t.Errorf("an export to %s holds the canary", r.URL.Path)
		}
		if bytes.Contains(body, []byte("clues")) {
			f.exports.Add(1)
		}
		return f.server.WebURL
	})
	var proxies [2]string
	for i := range proxies {
		proxies[i] = rig.StartExporter(t, binary, api, "STOPSCOPE_STORAGE_DISABLED=true", "OTEL_LOGS_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint).ProxyURL
	}
	var turn atomic.Int64
	f.url = forward(t, func(*http.Request) string { return proxies[turn.Add(1)%2] })
	return f
}

// run gives a client no variable of the user's.
func (f *fleet) run(job, home string, command ...string) {
	cmd := exec.CommandContext(f.t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "ANTHROPIC_API_KEY=dummy-key" + canary, "ANTHROPIC_BASE_URL=" + f.url + "/job/" + job}
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", job, err, out)
	}
}

type record struct {
	ID, Parent, Conversation, Link, After, Mistake string
	CacheMiss                                      string `json:"cache_miss"`
}

// wantChain looks at the job's calls that have tools, which leaves out Claude Code's side requests.
func (f *fleet) wantChain(job string, links ...string) {
	f.t.Helper()
	var page struct{ Calls []record }
	rig.Eventually(f.t, rig.Patience, func() error {
		resp, err := http.Get(f.server.WebURL + "/api/v1/calls?from=now-1h&operation=messages&tools!=&job=" + job)
		rig.Check(f.t, err)
		defer resp.Body.Close()
		if rig.Check(f.t, json.NewDecoder(resp.Body).Decode(&page)); len(page.Calls) != len(links)+1 {
			return fmt.Errorf("%s has the calls %+v", job, page.Calls)
		}
		return nil
	})
	slices.Reverse(page.Calls)
	for i, got := range page.Calls {
		want := record{ID: got.ID, Conversation: page.Calls[0].ID}
		if i > 0 {
			want.Parent = page.Calls[i-1].ID
			want.Link, want.After, _ = strings.Cut(links[i-1], " ")
		}
		if got != want {
			f.t.Errorf("%s, call %d: got %+v, want %+v", job, i, got, want)
		}
	}
}

func (f *fleet) wantNothingKept(folders ...string) {
	if f.exports.Load() == 0 {
		f.t.Error("no export could be searched for the canary")
	}
	for _, folder := range append(folders, f.folder) {
		rig.Check(f.t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(canary)) {
				f.t.Errorf("%s holds the canary", path)
			}
			return nil
		}))
	}
}

func client(program, script string) []string {
	return []string{filepath.Join(os.Getenv("CLIENTS_BIN"), program), rig.Path("e2e/conversations/" + script)}
}

var (
	toolLoop        = []string{"continues tool_use", "repeats infrastructure", "continues tool_use"}
	toolLoopAndMore = append(slices.Clip(toolLoop), "continues end_turn")
)

func TestRealClientsLinkUp(t *testing.T) {
	binary := isolated(t)
	if binary == "" {
		return
	}
	victoria, victoriaFolder := rig.FreeAddress(t), t.TempDir()
	rig.StartServer(t, "http://"+victoria+"/health", nil, "victoria-logs", "-httpListenAddr="+victoria, "-storageDataPath="+victoriaFolder)
	claude := rig.Path("e2e/conversations/node_modules/@anthropic-ai/claude-code-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/claude")

	for store, env := range map[string][]string{"sqlite": nil, "victoria": {"STOPSCOPE_CALLS_URL=http://" + victoria}} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			f, home := startFleet(t, binary, env...), t.TempDir()
			f.run("python", home, client("python3", "loop.py")...)
			f.wantChain("python", toolLoopAndMore...)
			f.run("typescript", home, client("node", "loop.js")...)
			f.wantChain("typescript", toolLoopAndMore...)

			for _, name := range []string{"note-0.txt", "note-1.txt"} {
				rig.Check(t, os.WriteFile(filepath.Join(home, name), []byte("TEXT"+canary), 0o600))
			}
			f.run("claude-code", home, claude, "-p", "TEXT"+canary+" question", "--output-format", "json")
			f.wantChain("claude-code", toolLoop...)

			// The user comes back to the conversation after the server has restarted.
			f.server.Stop()
			f.server.Start()
			f.run("claude-code", home, claude, "--continue", "-p", "TEXT"+canary+", and then?", "--output-format", "json")
			f.wantChain("claude-code", toolLoopAndMore...)
			f.wantNothingKept(victoriaFolder)
		})
	}
}
