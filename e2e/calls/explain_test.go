//go:build e2e

package calls

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

// The window has more calls than are read, so that each store's own way of sampling is tried.
func TestBothStoresGiveTheSameCause(t *testing.T) {
	const calls, apart = 40_000, 30 * time.Millisecond
	to := time.Now().Truncate(time.Second)
	var batch call.Batch
	for i := range calls {
		r := &call.Record{
			ID: fmt.Sprintf("%032x", i), Time: to.Add(time.Duration(i-calls) * apart), Operation: call.OpMessages, Outcome: call.Completed,
			Caller:   call.Caller{Job: "checkout", User: fmt.Sprint("u", i%101), Labels: []call.Label{{Name: "plan", Value: fmt.Sprint("p", i%23)}}},
			Attempts: []call.Attempt{{Kind: call.KindAnswer, Billed: call.Billed, CostUSD: 0.25}},
		}
		if i%97 == 0 || i >= calls/2 && i%23 == 7 {
			r.Attempts = append(r.Attempts, call.Attempt{Kind: call.KindRefused, Billed: call.Billed, CostUSD: 4, Refusal: call.Refusal{Result: "final"}})
		}
		batch.Calls = append(batch.Calls, r)
	}
	_, base := rig.StartVictoriaLogs(t)
	remote, local := open(t, base), sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
	defer local.Close()
	rig.Check(t, local.Write(t.Context(), batch))
	visibly(t, base, func(batch call.Batch) { rig.Check(t, remote.Write(t.Context(), batch)) })(batch)

	for _, of := range []explain.Measure{explain.Refusals, explain.Cost} {
		var figures []string
		for _, store := range []calllog.Reader{local, remote} {
			answer, err := explain.Explain(t.Context(), store, explain.Question{Of: of, Selection: calllog.Selection{From: to.Add(-calls / 2 * apart), To: to}})
			rig.Check(t, err)
			if !answer.Sampled || len(answer.Causes) != 1 || answer.Causes[0].Value != (explain.Value{Field: "label.plan", Value: "p7"}) {
				t.Fatalf("%T, %s: want plan p7 alone, from a sample; got %+v", store, of, answer)
			}
			c := answer.Causes[0]
			figures = append(figures, fmt.Sprint(c.Calls, *c.Rate, *c.RateBefore, *c.RateWithout, c.FirstSeen))
		}
		if figures[0] != figures[1] {
			t.Errorf("%s: the stores give different figures: %q", of, figures)
		}
	}
}
