//go:build e2e

package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/catalog"
)

// TestBackfillShowsOlderHistory follows the upgrade step of docs/upgrading.md.
func TestBackfillShowsOlderHistory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, blocks, config, samples := filepath.Join(dir, "data"), filepath.Join(dir, "blocks"), filepath.Join(dir, "prometheus.yml"), filepath.Join(dir, "samples")
	promtool := func(args ...string) {
		if out, err := exec.CommandContext(t.Context(), "promtool", append([]string{"tsdb", "create-blocks-from"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("promtool: %v\n%s", err, out)
		}
	}

	// Four hours, in which a process that had spent $24,000 before gives way to another. Each half minute costs 25 cents.
	start := time.Now().Add(-8 * time.Hour).Truncate(time.Hour).Unix()
	var info, cost strings.Builder
	for run, total := range []float64{24_000, 0} {
		process := fmt.Sprintf(`{job="app",instance="%s%d"}`, catalog.RandomInstance, run)
		for i := range int64(241) {
			at := start + int64(run)*7200 + 30*i
			fmt.Fprintf(&info, "stopscope_build_info%s 1 %d\n", process, at)
			fmt.Fprintf(&cost, "claude_cost_usd_total%s %v %d\n", process, total+0.25*float64(i), at)
		}
	}
	rig.Check(t, os.WriteFile(samples, []byte(info.String()+cost.String()+"# EOF\n"), 0o600))
	promtool("openmetrics", samples, data)

	rig.Check(t, os.WriteFile(config, fmt.Appendf(nil, "rule_files: [%q]", rig.Path("alerts/rules.yaml")), 0o600))
	address := rig.FreeAddress(t)
	stack := &rig.Stack{PrometheusURL: "http://" + address}
	server := rig.StartServer(t, stack.PrometheusURL+"/-/ready", nil,
		"prometheus", "--config.file="+config, "--storage.tsdb.path="+data, "--web.listen-address="+address)
	promtool("rules", "--url="+stack.PrometheusURL, "--output-dir="+blocks, fmt.Sprint("--start=", start-3600), rig.Path("deploy/prometheus/backfill.yaml"))
	server.Stop()
	rig.Check(t, os.CopyFS(data, os.DirFS(blocks)))
	server.Start()

	wantFigureOver(t, stack, "app", "Estimated cost", 24*time.Hour, 120)
	for _, q := range queriesOf(t, "History") {
		if got, err := q.evaluate(t, stack, "app", 24*time.Hour); err != nil || len(got) != 1 || got[0] < 33 || got[0] > 37 {
			t.Errorf("the history covers %v%% of the day (error: %v), want 8 to 9 hours", got, err)
		}
	}
}
