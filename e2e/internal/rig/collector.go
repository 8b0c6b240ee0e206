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

// StartCollector runs a Collector in front of two addresses until the test ends.
func StartCollector(t testing.TB, prometheus, victoriaLogs string) *Collector {
	t.Helper()
	dir := t.TempDir()
	c := installCollector(t, dir, prometheus, victoriaLogs)
	c.start(t, dir)
	return c
}

func installCollector(t testing.TB, dir, prometheus, victoriaLogs string) *Collector {
	t.Helper()
	otlpHTTP, otlpGRPC, telemetry := FreeAddress(t), FreeAddress(t), FreeAddress(t)
	_, telemetryPort, _ := net.SplitHostPort(telemetry)
	install(t, dir, "otel-collector.yaml",
		`0\.0\.0\.0:4318`, otlpHTTP, `0\.0\.0\.0:4317`, otlpGRPC, `prometheus:9090`, prometheus, `victorialogs:9428`, victoriaLogs,
		`host: 0\.0\.0\.0`, "host: 127.0.0.1", `port: 8888`, "port: "+telemetryPort)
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
