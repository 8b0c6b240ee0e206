//go:build e2e && linux

// Package fleet runs the Helm chart's layout as plain processes, two proxies and a server, under a fleet's traffic.
package fleet

import (
	"flag"
	"testing"

	"github.com/stopscope/stopscope/e2e/internal/rig"
)

var (
	calls   = flag.Int("calls", 6000, "how many calls the soak makes")
	earlier = flag.String("earlier", "", "an earlier release's binary: the soak's first proxies, and what throughput is compared with")
	binary  string
)

func TestMain(m *testing.M) { rig.RunWithExporter(m, &binary) }
