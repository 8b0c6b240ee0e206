//go:build e2e

package rig

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BuildExporter builds the exporter into dir and returns its path.
func BuildExporter(dir string) (string, error) {
	binary := filepath.Join(dir, "exporter")
	if out, err := exec.Command("go", "build", "-C", Path("."), "-o", binary, "./cmd/exporter").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the exporter: %w\n%s", err, out)
	}
	return binary, nil
}

// RunWithExporter is a package's TestMain: it builds the exporter once, sets binary to its path, and runs the tests.
func RunWithExporter(m *testing.M, binary *string) {
	dir, err := os.MkdirTemp("", "stopscope-e2e")
	if err == nil {
		*binary, err = BuildExporter(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// An Exporter is a running `exporter serve`.
type Exporter struct {
	*Server
	ProxyURL, WebURL string
}

// StartExporter runs the exporter in front of upstream, with a data folder of its own.
func StartExporter(t testing.TB, binary, upstream string, env ...string) *Exporter {
	t.Helper()
	proxy, web := FreeAddress(t), FreeAddress(t)
	env = append([]string{
		"STOPSCOPE_PROXY_LISTEN_ADDRESS=" + proxy,
		"STOPSCOPE_WEB_LISTEN_ADDRESS=" + web,
		"STOPSCOPE_STORAGE_PATH=" + t.TempDir(),
	}, env...)
	return &Exporter{
		Server:   StartServer(t, "http://"+web+"/-/ready", env, binary, "serve", "--upstream="+upstream),
		ProxyURL: "http://" + proxy,
		WebURL:   "http://" + web,
	}
}

// PushEnv makes a process export to endpoint every second, under the given job.
func PushEnv(job, endpoint string) []string {
	return []string{"OTEL_SERVICE_NAME=" + job, "OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint, "OTEL_METRIC_EXPORT_INTERVAL=1000"}
}
