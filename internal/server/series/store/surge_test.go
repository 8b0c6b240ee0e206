package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.yaml.in/yaml/v3"

	"github.com/stopscope/stopscope/alerts"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

func surgeRules(t *testing.T) []byte {
	text, err := alerts.Rules(alerts.DefaultConfig())
	check(t, err)
	var file rulefmt.RuleGroups
	check(t, yaml.Unmarshal(text, &file))
	rules := slices.DeleteFunc(file.Groups[0].Rules, func(r rulefmt.Rule) bool {
		return !strings.Contains(r.Record, "cost_usd") && !strings.Contains(r.Record, "surge") && r.Alert != "ClaudeSpendSurge"
	})
	text, err = yaml.Marshal(rulefmt.RuleGroups{Groups: []rulefmt.RuleGroup{{Name: "surge", Rules: rules}}})
	check(t, err)
	return text
}

func TestASurgeIsAnnouncedWithItsCause(t *testing.T) {
	hook, rules := newWebhook(t), surgeRules(t)
	synctest.Test(t, func(t *testing.T) {
		log, causes := sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)}), explain.NewWatcher(explain.WatcherConfig{})
		t.Cleanup(func() { check(t, log.Close()) })
		causes.Use(log)
		f := start(t, Config{Rules: rules, Interval: time.Minute, Notifier: hook.notifier(t), Causes: causes})
		exporter, err := f.Exporter(t.Context())
		check(t, err)

		var total float64
		spend := func(minutes int, loopUSD float64) {
			for range minutes {
				var calls []*call.Record
				for i := range 6 {
					caller, usd := call.Caller{Job: "agent", User: fmt.Sprint("user-", i)}, 0.05
					if i == 0 && loopUSD > 0 {
						usd = loopUSD
					}
					total += usd
					calls = append(calls, &call.Record{
						ID: fmt.Sprint(total), Time: time.Now(), Caller: caller, Operation: call.OpMessages, Outcome: call.Completed, Attempts: []call.Attempt{{CostUSD: usd}},
					})
				}
				check(t, log.Write(t.Context(), call.Batch{Calls: calls}))
				point := metricdata.DataPoint[float64]{Time: time.Now(), Value: total, Attributes: attribute.NewSet(attribute.String("operation", call.OpMessages))}
				check(t, exporter.Export(t.Context(), &metricdata.ResourceMetrics{
					Resource: resource.NewSchemaless(attribute.String("service.name", "agent")),
					ScopeMetrics: []metricdata.ScopeMetrics{{Metrics: []metricdata.Metrics{{
						Name: catalog.Cost.Prom(), Data: metricdata.Gauge[float64]{DataPoints: []metricdata.DataPoint[float64]{point}},
					}}}},
				}))
				wait(time.Minute)
			}
		}
		wait(time.Second)
		spend(6*60, 0)
		spend(15, 5.75)
		equal(t, "notifications", hook.take(), []string{"firing ClaudeSpendSurge"})
		annotations := gjson.Get(f.ask("alerts").Body.String(), "data.alerts.0.annotations")
		if !strings.Contains(annotations.Get("likely_cause").Str, "user-0") || !strings.Contains(annotations.Get("summary").Str, "$360.00 an hour, against $18.00") {
			t.Errorf("the notification says %s", annotations)
		}

		spend(25, 0)
		equal(t, "notifications", hook.take(), []string{"resolved ClaudeSpendSurge"})
		equal(t, "the closing notification", hook.lastSummary(), "Ended after 23 min. Since Jan 1 05:59 UTC it hit 198 calls, which cost $95.40. "+
			"At its peak: agent was spending $360.00 an hour, against $18.00 before the surge.")
	})
}
