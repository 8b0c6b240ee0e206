//go:build e2e

package stack

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sim/demo"
	"github.com/stopscope/stopscope/internal/summed"
)

func TestDemoFillsTheStack(t *testing.T) {
	t.Parallel()
	const jobs = "demo-.*"
	stack := rig.StartStack(t)

	// Compose starts containers in order, but does not wait until they listen. This is the worst case:
	// the Collector is late, and has to queue all the history.
	stack.Collector.Stop()
	stack.Prometheus.Stop()
	absent, err := net.Listen("tcp", strings.TrimPrefix(stack.HTTPEndpoint, "http://"))
	rig.Check(t, err)
	started := time.Now()
	ui := loadCompose(t)["demo"].start(t, stack.HTTPEndpoint, rig.FreeAddress(t))
	rig.Check(t, absent.(*net.TCPListener).SetDeadline(time.Now().Add(rig.Patience)))
	firstExport, err := absent.Accept()
	rig.Check(t, err)
	rig.Check(t, errors.Join(firstExport.Close(), absent.Close()))
	stack.Collector.Start()
	rig.AwaitOK(t, ui+"/-/ready")
	stack.Prometheus.Start()

	wantAlert(t, stack, "demo-code-review", "ClaudeRefusalSpike", "model", func() {})
	// The overload of demo-support begins two minutes in, which a slow run may reach.
	// The history has a trial of a model with no price, and Prometheus's rules may date it by its arrival.
	wantNoAlert(t, stack, `job=~"demo-.*", job!="demo-support", layer!="model", blind_spot!="unpriced"`)

	oldest := started.Add(-demo.History + 5*time.Minute).Unix()
	wantNothing(t, stack.PrometheusURL, fmt.Sprintf("absent(count(count by (job) (%s @ %d)) == 4)", catalog.Requests.Prom(), oldest))
	// The demo's own store dates each call exactly, and Prometheus by the next export, so they differ by the calls of one interval.
	for _, m := range []*catalog.Metric{catalog.Requests, catalog.Tokens, catalog.Cost} {
		increase, _ := summed.Of(m)
		history := fmt.Sprintf("{job=~%q}[3h] @ %d", jobs, started.Unix())
		own, err := rig.Query(t.Context(), ui, "sum by (job) (sum_over_time("+increase.Name+history+"))")
		rig.Check(t, err)
		exported, err := rig.Query(t.Context(), stack.PrometheusURL, "sum by (job) (last_over_time("+m.Prom()+history+"))")
		if diff := cmp.Diff(own, exported, cmpopts.EquateApprox(0.02, 0)); err != nil || len(own) != 4 || diff != "" {
			t.Errorf("%s of %d jobs, %v (-the demo's +Prometheus's):\n%s", m.Name, len(own), err, diff)
		}
	}
	// Prometheus's rules do not go back over the history, so only what happens all the time is sure to show.
	for _, q := range slices.Concat(queriesOf(t, "Refusals"), queriesOf(t, "Estimated cost"), queriesOf(t, "Call duration")) {
		wantData(t, stack, jobs, time.Hour, q)
	}
	wantHealthyPipeline(t, stack)
}
