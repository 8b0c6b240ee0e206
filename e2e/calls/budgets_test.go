//go:build e2e

package calls

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stopscope/stopscope/e2e/internal/rig"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// The log gets $24 a day for the last 40 days, by OTLP, and the budget is a month's.
func TestBudgetsOnBothStores(t *testing.T) {
	binary, err := rig.BuildExporter(t.TempDir())
	rig.Check(t, err)
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	for _, store := range []string{"SQLite", "VictoriaLogs"} {
		t.Run(store, func(t *testing.T) {
			now, file := clearOfTheMonthsEnd(), filepath.Join(t.TempDir(), "stopscope.yaml")
			start, end := monthOf(now)
			var batch call.Batch
			var spent float64
			for at := now.Add(-time.Second); now.Sub(at) < 40*24*time.Hour; at = at.Add(-time.Hour) {
				for _, job := range []string{"search", "chat"} {
					batch.Calls = append(batch.Calls, &call.Record{
						ID: job + at.String(), Time: at, Caller: call.Caller{Job: job, Labels: []call.Label{{Name: "team", Value: job}}}, Outcome: call.Completed, Attempts: []call.Attempt{{Kind: call.KindAnswer, CostUSD: 1}},
					})
				}
				if !at.Before(start) {
					spent++
				}
			}
			setLimit := func(usd float64) {
				rig.Check(t, os.WriteFile(file, fmt.Appendf(nil, "budgets: [{name: search, match: {job: search, label.team: search}, usd: %v, period: month}]", usd), 0o600))
			}
			// At a dollar an hour, this runs out halfway through what is left of the month, and within a quarter of an hour.
			setLimit(spent + min(0.25, end.Sub(now).Hours()/2))
			env := []string{"STOPSCOPE_CONFIG=" + file, "OTEL_METRIC_EXPORT_INTERVAL=1000"}
			var victoria *rig.Server
			if store == "VictoriaLogs" {
				var base string
				victoria, base = rig.StartVictoriaLogs(t, "-retentionPeriod=60d")
				env = append(env, "STOPSCOPE_CALLS_URL="+base)
			}
			exporter := rig.StartExporter(t, binary, api.URL, env...)
			sendRecords(t, exporter.WebURL, batch)

			wantWithin := func(limit time.Duration, path, filter, text string) {
				t.Helper()
				rig.Eventually(t, limit, func() error {
					if got := getJSON(t, exporter.WebURL+path).Get(filter).String(); !strings.Contains(got, text) {
						return fmt.Errorf("%s is %s, want %s", filter, got, text)
					}
					return nil
				})
			}
			want := func(path, filter, text string) {
				t.Helper()
				wantWithin(rig.Patience, path, filter, text)
			}
			// A past day that was read while its records were arriving would wait its turn, which on a slow machine is minutes.
			want("/api/v1/calls/totals", "total.calls", fmt.Sprint(len(batch.Calls)))
			exporter.Stop()
			exporter.Start()
			const summaryOf = `data.alerts.#(labels.alertname==%q).annotations.summary`
			want("/api/v1/budgets", "budgets.0.[spent_usd,partial]", fmt.Sprintf("[%v,false]", spent))
			if forecast := getJSON(t, exporter.WebURL+"/api/v1/budgets").Get("budgets.0.forecast_usd").Num; math.Abs(forecast-spent-time.Until(end).Hours()) > 0.1 {
				t.Errorf("the forecast is $%v, want $%v and a dollar for each hour until %v", forecast, spent, end)
			}
			want("/api/v1/alerts", fmt.Sprintf(summaryOf, "ClaudeBudgetAtRisk"), "It runs out on "+now.Format("2006-01"))
			wantBudgetPanels(t, exporter.WebURL)

			setLimit(spent / 2)
			exporter.Reload()
			want("/api/v1/alerts", fmt.Sprintf(summaryOf, "ClaudeBudgetExceeded"), fmt.Sprintf("200%% of its limit, which blocks no call. It spent $%.2f of $%.2f.", spent, spent/2))
			// For two minutes after a start no alert can end, so the warning gives way only then.
			wantWithin(2*time.Minute+rig.Patience, "/api/v1/alerts", `data.alerts.#(labels.layer=="spend")#.labels.alertname`, `["ClaudeBudgetExceeded"]`)
			want("/api/v1/alerts", `data.alerts.#(labels.layer=="spend").labels.[team,match_job]`, `["search","search"]`)

			exporter.Stop()
			if victoria != nil {
				victoria.Kill()
			}
			exporter.Start()
			want("/api/v1/budgets", "budgets.0.[spent_usd,partial]", fmt.Sprintf("[%v,%v]", spent, victoria != nil))
		})
	}
}

func monthOf(t time.Time) (start, end time.Time) {
	start = time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	return start, start.AddDate(0, 1, 0)
}

// clearOfTheMonthsEnd returns the time, after waiting out the few minutes in which a new month would begin under the test.
func clearOfTheMonthsEnd() time.Time {
	next, _ := monthOf(time.Now().UTC().Add(4 * time.Minute))
	time.Sleep(time.Until(next.Add(2 * time.Second)))
	return time.Now().UTC()
}

func sendRecords(t *testing.T, endpoint string, batch call.Batch) {
	t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	resource, err := otlp.Resource(t.Context(), "sender")
	rig.Check(t, err)
	sender, err := otlp.NewRecords(t.Context(), otlp.RecordsConfig{Resource: resource})
	rig.Check(t, err)
	rig.Check(t, sender.Write(t.Context(), batch))
	rig.Check(t, sender.Shutdown(t.Context()))
}

func getJSON(t *testing.T, address string) gjson.Result {
	resp, err := http.Get(address)
	rig.Check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	rig.Check(t, err)
	return gjson.ParseBytes(body)
}

func wantBudgetPanels(t *testing.T, base string) {
	queries := getJSON(t, base+"/ui/dashboards/stopscope-cost").Get(`panels.#(title%"*udget*")#.targets.0.expr`).Array()
	if len(queries) != 3 {
		t.Fatalf("the cost dashboard has %d panels of budgets", len(queries))
	}
	for _, query := range queries {
		rig.Eventually(t, rig.Patience, func() error {
			values, err := rig.Query(t.Context(), base, query.Str)
			if got := fmt.Sprint(values); err == nil && (len(values) != 1 || !strings.Contains(got, `budget="search"`)) {
				return fmt.Errorf("%s gives %s", query, got)
			}
			return err
		})
	}
}
