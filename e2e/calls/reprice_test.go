//go:build e2e

package calls

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/sim"
)

// The proxy knows neither the discount nor the lab's model. The report is given both, and must match the simulator's bill.
func TestAReportPricesCallsAnewOnBothStores(t *testing.T) {
	const callsOfEach = 40
	binary, err := rig.BuildExporter(t.TempDir())
	rig.Check(t, err)
	prices := filepath.Join(t.TempDir(), "prices.yaml")
	rig.Check(t, os.WriteFile(prices, []byte(`{discounts: {anthropic: 0.2},
  models: {claude-mythos-preview: {input: 20, output: 100, cache_read: 2, cache_write_5m: 25, cache_write_1h: 40}}}`), 0o600))
	mixes := map[string]sim.Mix{
		"chat": {
			Model: sim.Fable, Fallbacks: []sim.Model{sim.Opus}, Prompt: 60_000, Answer: 900, Streamed: 0.5, Cached: 0.8,
			Refused: 0.3, MidOutput: 0.3, Categories: []sim.Chance[string]{{Value: "cyber", Of: 0.4}, {Value: "bio", Of: 0.4}},
		},
		"research": {Model: sim.Sonnet, Prompt: 90_000, Answer: 2000, Cached: 0.5, Searching: 0.3, Compacted: 0.2, Advised: 0.2},
		"lab":      {Model: sim.Preview, Prompt: 20_000, Answer: 1000, Cached: 0.5},
	}
	next := make(chan sim.Call, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply := (<-next).Reply(time.Now())
		maps.Copy(w.Header(), reply.Header)
		_, _ = w.Write(append(reply.Head, reply.Tail...))
	}))
	defer api.Close()

	for _, store := range []string{"SQLite", "VictoriaLogs"} {
		t.Run(store, func(t *testing.T) {
			env := []string{"STOPSCOPE_STORAGE_PATH=" + t.TempDir()}
			if store == "VictoriaLogs" {
				_, base := rig.StartVictoriaLogs(t)
				env = append(env, "STOPSCOPE_CALLS_URL="+base)
			}
			exporter := rig.StartExporter(t, binary, api.URL, env...)
			bill, billed := &sim.Bill{Discount: 0.2}, map[string]float64{}
			for job, mix := range mixes {
				random := rand.New(rand.NewPCG(uint64(len(job)), 0))
				for range callsOfEach {
					c := mix.Draw(random)
					billed[job] += bill.Charge(time.Now(), c)
					next <- c
					req, err := c.Request(t.Context(), exporter.ProxyURL+"/job/"+job)
					rig.Check(t, err)
					resp, err := http.DefaultClient.Do(req)
					rig.Check(t, err)
					_, err = io.Copy(io.Discard, resp.Body)
					rig.Check(t, err)
					rig.Check(t, resp.Body.Close())
				}
			}

			rig.Eventually(t, rig.Patience, func() error {
				report := exec.Command(binary, "report", "--from=now-1h", "--format=json", "--prices="+prices)
				report.Env = rig.Environ(env...)
				out, err := report.Output()
				if err != nil {
					return err
				}
				reported := map[string]float64{}
				for _, row := range gjson.GetBytes(out, "rows").Array() {
					reported[row.Get("job").Str] = row.Get("cost_usd").Num
				}
				if diff := cmp.Diff(billed, reported, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
					return fmt.Errorf("the cost by job (-billed +reported):\n%s", diff)
				}
				return nil
			})
		})
	}
}
