//go:build e2e

package rig

import (
	"net"
	"strings"
	"testing"
)

// A Collector runs on the committed configuration, with only its addresses changed.
type Collector struct {
	HTTPEndpoint, GRPCEndpoint string
	telemetry                  string
}

// StartCollector runs a Collector until the test ends, with its logs sent straight to VictoriaLogs, as its file describes.
func StartCollector(t testing.TB, prometheus, victoriaLogs string) *Collector {
	t.Helper()
	dir := t.TempDir()
	c := installCollector(t, dir, prometheus, FreeAddress(t), `victorialogs:9428`, victoriaLogs, `\[otlp_http/exporter\]`, "[otlp_http/logs]")
	c.start(t, dir)
	return c
}

// StartCollectorBefore runs a Collector in front of an exporter's web address until the test ends.
func StartCollectorBefore(t testing.TB, exporter string) *Collector {
	t.Helper()
	dir := t.TempDir()
	c := installCollector(t, dir, FreeAddress(t), exporter)
	c.start(t, dir)
	return c
}

func installCollector(t testing.TB, dir, prometheus, exporter string, edits ...string) *Collector {
	t.Helper()
	otlpHTTP, otlpGRPC, telemetry := FreeAddress(t), FreeAddress(t), FreeAddress(t)
	_, telemetryPort, _ := net.SplitHostPort(telemetry)
	install(t, dir, "otel-collector.yaml", append(edits,
		`0\.0\.0\.0:4318`, otlpHTTP, `0\.0\.0\.0:4317`, otlpGRPC, `prometheus:9090`, prometheus, `exporter:4381`, exporter,
		`host: 0\.0\.0\.0`, "host: 127.0.0.1", `port: 8888`, "port: "+telemetryPort)...)
	return &Collector{HTTPEndpoint: "http://" + otlpHTTP, GRPCEndpoint: "http://" + otlpGRPC, telemetry: telemetry}
}

func (c *Collector) start(t testing.TB, dir string) *Server {
	t.Helper()
	server := StartServer(t, "http://"+c.telemetry+"/metrics", nil, composeCommand(t, dir, "otel-collector", "otelcol")...)
	// The Collector serves its telemetry a moment before it opens its receivers.
	for _, endpoint := range []string{c.HTTPEndpoint, c.GRPCEndpoint} {
		Eventually(t, Patience, func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(endpoint, "http://"))
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	return server
}

// StartVictoriaLogs runs it as compose.yaml does until the test ends, and returns its URL.
func StartVictoriaLogs(t testing.TB, flags ...string) (*Server, string) {
	t.Helper()
	address := FreeAddress(t)
	command := append(composeCommand(t, t.TempDir(), "victorialogs", "victoria-logs"), "-httpListenAddr="+address)
	return StartServer(t, "http://"+address+"/health", nil, append(command, flags...)...), "http://" + address
}
