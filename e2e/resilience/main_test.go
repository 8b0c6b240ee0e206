//go:build e2e && linux

// Package resilience shows, on the real binary, that nothing that happens to the embedded store reaches the proxy.
package resilience

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

// memoryCap limits the exporter's writable memory (RLIMIT_DATA). Go's runtime dies when it is reached.
const memoryCap = 768 << 20

var binary string

func TestMain(m *testing.M) { rig.RunWithExporter(m, &binary) }

// An exporter is `exporter serve` under the memory cap, in front of a stand-in for the API.
type exporter struct {
	*rig.Server
	t                testing.TB
	api              *api
	proxyURL, webURL string
	dataDir, pidFile string
}

type options struct {
	flags, env []string
	// diskSize, if set, puts the data folder on a file system of that size that only the exporter sees.
	diskSize string
}

// quickly makes the exporter write its own metrics five times a second.
var quickly = []string{"OTEL_METRIC_EXPORT_INTERVAL=200"}

func start(t testing.TB, opts options) *exporter {
	t.Helper()
	proxy, web := rig.FreeAddress(t), rig.FreeAddress(t)
	e := &exporter{
		t: t, api: startAPI(t), proxyURL: "http://" + proxy, webURL: "http://" + web,
		dataDir: t.TempDir(), pidFile: filepath.Join(t.TempDir(), "pid"),
	}
	// Threads' stacks count towards the cap, so their size and number must not vary by machine.
	script := fmt.Sprintf(`echo $$ > "$PID_FILE" && ulimit -s 1024 && ulimit -d %d && exec "$@"`, memoryCap>>10)
	var command []string
	if opts.diskSize != "" {
		command = []string{"unshare", "--map-root-user", "--mount"}
		script = fmt.Sprintf(`mount -t tmpfs -o size=%s tmpfs "$STOPSCOPE_STORAGE_PATH" && %s`, opts.diskSize, script)
	}
	command = append(command, "sh", "-c", script, "sh", binary, "serve",
		"--upstream="+e.api.url, "--proxy.listen-address="+proxy, "--web.listen-address="+web)
	env := append([]string{"PID_FILE=" + e.pidFile, "STOPSCOPE_STORAGE_PATH=" + e.dataDir, "GOMAXPROCS=2"}, opts.env...)
	e.Server = rig.StartServer(t, e.webURL+"/-/ready", env, slices.Concat(command, opts.flags)...)
	return e
}

// proc is a path under the exporter's folder in /proc.
func (e *exporter) proc(elem ...string) string {
	pid, err := os.ReadFile(e.pidFile)
	rig.Check(e.t, err)
	return filepath.Join("/proc", strings.TrimSpace(string(pid)), filepath.Join(elem...))
}

// megabytes reads a figure, such as VmRSS, from the process's status.
func (e *exporter) megabytes(field string) float64 {
	status, err := os.ReadFile(e.proc("status"))
	rig.Check(e.t, err)
	match := regexp.MustCompile(field + `:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		e.t.Fatalf("the exporter's status has no %s; it has probably died", field)
	}
	kib, err := strconv.ParseFloat(string(match[1]), 64)
	rig.Check(e.t, err)
	return kib * 1024 / 1e6
}

func getJSON[T any](url string) (value T, err error) {
	resp, err := http.Get(url)
	if err != nil {
		return value, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return value, fmt.Errorf("%s: %s", url, resp.Status)
	}
	return value, json.NewDecoder(resp.Body).Decode(&value)
}

// awaitFault waits until the UI's banner has the words, or with none, until it is gone.
func (e *exporter) awaitFault(words string) {
	e.t.Helper()
	rig.Eventually(e.t, rig.Patience, func() error {
		status, err := getJSON[struct{ Faults []string }](e.webURL + "/ui/status")
		if shown := strings.Join(status.Faults, "\n"); err == nil && (!strings.Contains(shown, words) || words == "" && shown != "") {
			return fmt.Errorf("the banner is %q, want %q", shown, words)
		}
		return err
	})
}

// sum adds up a query's results.
func (e *exporter) sum(query string) (float64, error) {
	values, err := rig.Query(e.t.Context(), e.webURL, "sum("+query+")")
	return values["{}"], err
}

func (e *exporter) await(query string, want float64) {
	e.t.Helper()
	rig.Eventually(e.t, rig.Patience, func() error {
		got, err := e.sum(query)
		if err == nil && got != want {
			return fmt.Errorf("%s is %v, want %v", query, got, want)
		}
		return err
	})
}
