package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
)

func refusedCall(job string, at time.Time, labels ...call.Label) *call.Record {
	model := call.Model{Name: "claude-opus-5", Listed: true}
	return &call.Record{
		Time: at, Duration: 3 * time.Second, Caller: call.Caller{Job: job, Labels: labels}, Provider: call.ProviderAnthropic, Operation: call.OpMessages,
		Model: model, ServedModel: model, Outcome: call.Completed, StopReason: call.StopRefusal,
		Attempts: []call.Attempt{{Model: model, Kind: call.KindRefused, Billed: call.Free, Category: "cyber", Refusal: call.Refusal{Phase: call.BeforeOutput, Result: "returned"}}},
	}
}

func TestACallCountsInItsOwnSecondHoweverLateItComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wait(48 * time.Hour)
		f, random := start(t, Config{Labels: []string{"team"}}, rareUpkeep), rand.New(rand.NewPCG(5, 6))
		var ledger []*call.Record
		for range 100 {
			wait(time.Duration(random.Int64N(int64([]time.Duration{time.Second, 5 * time.Minute}[random.IntN(2)]))))
			for range 4 {
				late := []time.Duration{time.Millisecond, 3 * time.Second, 10 * time.Minute, 30 * time.Hour}[random.IntN(4)]
				r := refusedCall("app", time.Now().Add(-time.Duration(random.Int64N(int64(late)))))
				if len(ledger) > 0 && random.IntN(4) == 0 {
					r.Time = ledger[random.IntN(len(ledger))].Time
				} else if random.IntN(8) == 0 {
					r.Time = r.Time.Truncate(5 * time.Minute)
				}
				if team := random.IntN(3); team > 0 {
					r.Labels = []call.Label{{Name: "team", Value: fmt.Sprint(team)}}
				}
				ledger = append(ledger, r)
				f.Count(r)
			}
			if random.IntN(30) == 0 {
				f.restart()
			}
		}
		wait(time.Second)
		snapshot := t.TempDir()
		check(t, f.Snapshot(t.Context(), filepath.Join(snapshot, "tsdb"), func(step func() error) error { return step() }))
		check(t, os.WriteFile(filepath.Join(snapshot, "summed"), nil, 0o600))

		for _, f := range []*fixture{f, start(t, Config{Path: snapshot}, rareUpkeep)} {
			for range 20 {
				a, b := ledger[random.IntN(len(ledger))].Time.Unix(), ledger[random.IntN(len(ledger))].Time.Unix()
				from, to := min(a, b), max(a, b)+1+random.Int64N(2)
				var all, ofTeam float64
				for _, r := range ledger {
					if r.Time.Unix() >= from && r.Time.Unix() < to {
						if all++; r.Label("team") == "1" {
							ofTeam++
						}
					}
				}
				window := fmt.Sprintf("[%ds] @ %d)", to-from, to)
				f.want("sum_over_time("+refusals+window, all)
				f.want("sum by (team) (sum_over_time("+refusals+window+")", all)
				f.want("sum_over_time("+refusals+`{team="1"}`+window, ofTeam)
			}
			f.want("claude_refusals_total", float64(len(ledger)))
			f.want(`gen_ai_client_operation_duration_seconds_bucket{le=~"2|4"}`, float64(len(ledger)))
			f.want("gen_ai_client_operation_duration_seconds_sum", 3*float64(len(ledger)))
			f.wantNoFaults()
		}
	})
}

func TestAFirstEventShowsInTheRateOfATotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Labels: []string{"team"}})
		wait(time.Hour)
		f.Count(refusedCall("app", time.Now(), call.Label{Name: "team", Value: "a"}))
		wait(time.Minute)
		f.want("round(increase(claude_refusals_total[5m]))", 1)
		f.want("increase(claude_refusals_total[30s])", 0)
		f.want(`{__name__=~"claude_(refusals|requests)_total", team="a"}`, 2)
		for _, selector := range []string{"claude_refusals_total", `{__name__=~"` + refusals + `|none", team=~"a|b"}`} {
			for label, value := range map[string]string{"job": "app", "team": "a"} {
				equal(t, selector, f.ask("label/"+label+"/values", "match[]", selector).Body.String(), `{"status":"success","data":["`+value+`"]}`+"\n")
			}
		}
	})
}

func TestTheCountersOfASenderOfRecordsAreLeftOutEvenIfTheyComeFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		both, metricsAlone := newProcess("app", 0), newProcess("app", 1)
		for i := range 4 {
			ended := time.Now()
			for _, s := range []*process{both, metricsAlone} {
				s.add(catalog.Refusals, 1, "team", "a")
				equal(t, "told to leave them out", f.send(s.export()).ErrorMessage() == catalog.CountersNotNeeded, s == both && i > 0)
			}
			wait(10 * time.Second)
			f.RecordsFrom(both.instance, sender.Delivery{At: time.Now(), Numbered: true})
			f.Count(refusedCall("app", ended))
			f.wantRefusals(2 * float64(i+1))
			if i == 1 {
				f.restart()
			}
		}
	})
}

func TestAProcessThatTurnsRecordsOffIsCountedFromItsCountersAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		for run, sendsRecords := range []bool{true, false, true} {
			wait(20 * time.Minute)
			pod := &process{job: "app", instance: "app-0", started: time.Now()}
			for range 2 {
				wait(10 * time.Second)
				pod.add(catalog.Refusals, 1)
				export := pod.export()
				key := sender.KeysOf(export.ResourceMetrics().At(0).Resource()).Process
				if f.send(export); sendsRecords {
					f.RecordsFrom(key, sender.Delivery{At: time.Now()})
					f.Count(refusedCall("app", time.Now()))
				}
			}
			f.wantRefusals(2 * float64(run+1))
		}
	})
}

func TestACallFromBeforeTheRetentionHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		f.Count(refusedCall("app", time.Now().Add(-40*day)))
		f.Count(refusedCall("app", time.Now()))
		f.wantRefusals(1)
		f.wantNoFaults()
	})
}

func TestALabelThatAlertsNameIsNeverGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Labels: []string{"team", "customer"}})
		f.AlertOn([]string{"customer"})
		for i := range 4000 {
			f.Count(refusedCall("app", time.Now(), call.Label{Name: "team", Value: fmt.Sprint(i % 11)}, call.Label{Name: "customer", Value: fmt.Sprint(i % 400)}))
		}
		f.wantRefusals(4000)
		f.want(`sum_over_time(`+refusals+`:by_job{customer="399"}[1h])`, 10)
		f.want(`stopscope_label_overflow_total{label="customer"} > bool 0`, 1)
	})
}

func TestCostByOneLabelIsExactAfterTheLabelIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Labels: []string{"team", "customer"}}, rareUpkeep)
		spend := func(at time.Time, labels ...call.Label) {
			r := refusedCall("app", at, labels...)
			r.Attempts[0].Tokens, r.Attempts[0].TokenCostUSD = call.Tokens{1, 2}, [...]float64{0.5, 1.5, 0, 0, 0}
			f.Count(r)
		}
		for i := range 4400 {
			spend(time.Now(), call.Label{Name: "team", Value: fmt.Sprint(i % 11)}, call.Label{Name: "customer", Value: fmt.Sprint(i % 400)})
		}
		wait(3 * time.Hour)
		spend(time.Now().Add(-2*time.Hour), call.Label{Name: "customer", Value: "7"})
		spend(time.Now(), call.Label{Name: "team", Value: "7"})
		spend(time.Now())
		metricsAlone := newProcess("library", 0)
		metricsAlone.add(catalog.Cost, 100, "customer", "7", "customer_tier", "gold")
		f.send(metricsAlone.export())
		wait(time.Second)

		const all = 2*4403 + 100
		for _, c := range []struct {
			label, value string
			usd          float64
		}{{"customer", "7", 2*12 + 100}, {"customer", "", 4}, {"team", "7", 2 * 401}, {"team", "", 4 + 100}, {"customer_tier", "gold", 100}, {"unknown", "", all}} {
			for _, cost := range []string{`sum_over_time(stopscope:claude_cost_usd:increase{job=~".*"}[1d])`, "claude_cost_usd_total"} {
				by := fmt.Sprintf("sum by (%s) (%s)", c.label, cost)
				f.want(by, all)
				f.want(fmt.Sprintf("%s and on (%[2]s) label_replace(vector(1), %[2]q, %q, \"\", \"\")", by, c.label, c.value), c.usd)
			}
		}
		f.want(`count(sum by (customer) (claude_tokens_total) == 33)`, 399)
		f.want(`max(sum by (customer) (claude_cost_usd_total) / sum by (customer) (claude_requests_total{outcome="completed"}) unless on (customer) `+
			`label_replace(vector(1), "customer", "7", "", ""))`, 2)
		f.want(`max(sum by (customer) (claude_tokens_total) / sum by (customer) (claude_tokens_total{type="input"}))`, 3)
		f.want(`sum by (customer) (claude_cost_usd_total{job="library"})`, 100)
		f.want(`sum(claude_cost_usd_total{customer="other"}) > bool 0`, 1)
		equal(t, "a label of the store's own is listed", strings.Contains(f.ask("labels").Body.String(), rollup.OneLabelKey), false)
	})
}

func TestCostByOneLabelKeepsTheValuesOfEveryJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Labels: []string{"customer"}}, rareUpkeep)
		for i := range 1500 {
			r := refusedCall(fmt.Sprint("job-", i/500), time.Now(), call.Label{Name: "customer", Value: fmt.Sprint(i)})
			r.Attempts[0].Tokens[call.Input], r.Attempts[0].TokenCostUSD[call.Input] = 1, 2
			f.Count(r)
		}
		wait(time.Second)
		f.want(`count(sum by (customer) (claude_cost_usd_total) == 2)`, 1500)
		f.want(`sum(stopscope_label_overflow_total) or vector(0)`, 0)
	})
}

func TestARestartAddsNoSeriesOfALabelThatWasJustGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Labels: []string{"team", "customer"}}, rareUpkeep)
		giveUp := func() {
			for i := range 3000 {
				f.Count(refusedCall("app", time.Now(), call.Label{Name: "team", Value: fmt.Sprint(i % 11)}, call.Label{Name: "customer", Value: fmt.Sprint(i % 400)}))
			}
		}
		wantAfterRestart := func(customer string, named float64) {
			t.Helper()
			f.restart()
			f.Count(refusedCall("app", time.Now(), call.Label{Name: "customer", Value: customer}))
			wait(time.Second)
			f.want(fmt.Sprintf(`sum(claude_refusals_total{customer=%q}) or vector(0)`, customer), named)
		}
		giveUp()
		wantAfterRestart("at-once", 0)
		f.want(`sum(claude_refusals_total)`, 3001)
		wait(3 * time.Hour)
		wantAfterRestart("later", 1)
		giveUp()
		f.cfg.Labels = []string{"customer"}
		wantAfterRestart("with-other-labels", 1)
	})
}
