//go:build e2e

package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A Stack is the Collector, Prometheus and Alertmanager of compose.yaml, on the
// committed configuration with only addresses, paths and intervals changed.
type Stack struct {
	Collector, Prometheus *Server
	// The Collector's OTLP endpoints, and Prometheus's API.
	HTTPEndpoint, GRPCEndpoint, PrometheusURL string
	CollectorTelemetryURL                     string
	// ExporterAddress is where the Collector sends logs and spans. The test may start an exporter there.
	ExporterAddress string
	// Inbox receives what Alertmanager sends.
	Inbox *Inbox
}

// StartStack runs a stack until the test ends.
func StartStack(t testing.TB) *Stack {
	t.Helper()
	dir := t.TempDir()
	prometheus := FreeAddress(t)
	alertmanager := StartAlertmanager(t, Read(t, "deploy/alertmanager/alertmanager.yml"), DotEnvWithReceivers(t))
	exporter := FreeAddress(t)
	collector := installCollector(t, dir, prometheus, exporter)
	s := &Stack{
		HTTPEndpoint: collector.HTTPEndpoint, GRPCEndpoint: collector.GRPCEndpoint, PrometheusURL: "http://" + prometheus,
		ExporterAddress: exporter, CollectorTelemetryURL: "http://" + collector.telemetry, Inbox: alertmanager.Inbox,
	}

	install(t, dir, "deploy/prometheus/prometheus.yml",
		`/etc/stopscope`, dir, `alertmanager:9093`, alertmanager.Address, `otel-collector:8888`, collector.telemetry,
		`scrape_interval: \w+`, "scrape_interval: 3s")
	install(t, dir, "alerts/rules.yaml", `interval: \w+`, "interval: 3s")

	prometheusCommand := composeCommand(t, dir, "prometheus", "prometheus")
	s.Prometheus = StartServer(t, s.PrometheusURL+"/-/ready", nil, append(prometheusCommand, "--web.listen-address="+prometheus)...)
	s.Collector = collector.start(t, dir)
	return s
}

// install copies a committed file into dir. Edits are pairs of a pattern, which must match, and its replacement.
func install(t testing.TB, dir, name string, edits ...string) {
	t.Helper()
	text, err := os.ReadFile(Path(name))
	Check(t, err)
	for i := 0; i < len(edits); i += 2 {
		pattern := regexp.MustCompile(edits[i])
		if !pattern.Match(text) {
			t.Fatalf("nothing in %s matches %s", name, pattern)
		}
		text = pattern.ReplaceAll(text, []byte(edits[i+1]))
	}
	Check(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), text, 0o600))
}

// composeCommand runs program with the flags that compose.yaml gives the service, and its files in dir.
func composeCommand(t testing.TB, dir, service, program string) []string {
	t.Helper()
	text, err := os.ReadFile(Path("compose.yaml"))
	Check(t, err)
	var compose struct {
		Services map[string]struct{ Command []string }
	}
	Check(t, yaml.Unmarshal(text, &compose))
	command := []string{program}
	for _, flag := range compose.Services[service].Command {
		if name, path, ok := strings.Cut(flag, "=/"); ok {
			flag = name + "=" + filepath.Join(dir, filepath.Base(path))
		}
		command = append(command, flag)
	}
	return command
}
