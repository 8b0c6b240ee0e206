package metrics_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/metrictest"
	"github.com/stopscope/stopscope/internal/sink/metrics"
)

// A company's calls have random labels, five models and prompt caching. One in 200 fails.
type company struct {
	*metrictest.Meters
	// cost and failures are by label="value".
	cost, failures map[string]float64
}

type label struct {
	name   string
	values int
}

func play(t *testing.T, seriesLimit, calls int, labels ...label) company {
	c := company{metrictest.New(t, sdkmetric.WithCardinalityLimit(seriesLimit)), map[string]float64{}, map[string]float64{}}
	var names []string
	for _, l := range labels {
		names = append(names, l.name)
	}
	sink, random := metrics.New(c, metrics.Config{SeriesLimit: seriesLimit}).Declaring(names), rand.New(rand.NewPCG(1, 2))
	for range calls {
		model := call.Model{Name: fmt.Sprint("model-", random.IntN(5)), Listed: true}
		r := call.Record{Provider: call.ProviderAnthropic, Operation: call.OpMessages, Model: model, Outcome: call.Completed}
		if random.IntN(200) == 0 {
			r.Outcome, r.Error = call.Errored, call.Error{Class: call.Infrastructure, Type: "overloaded_error", Status: 529}
		} else {
			r.StopReason, r.Attempts = "end_turn", []call.Attempt{{
				Model: model, Kind: call.KindAnswer, Billed: call.Billed, Tokens: call.Tokens{1, 1, 1, 1, 1}, TokenCostUSD: [...]float64{1, 1, 1, 1, 1}, CostUSD: 5,
			}}
		}
		for _, l := range labels {
			value := fmt.Sprint(random.IntN(l.values))
			r.Labels = append(r.Labels, call.Label{Name: l.name, Value: value})
			matcher := fmt.Sprintf("%s=%q", l.name, value)
			if c.cost[matcher] += r.Usage().CostUSD; r.Outcome == call.Errored {
				c.failures[matcher]++
			}
		}
		sink.Record(t.Context(), &r)
	}
	return c
}

func (c company) wantExactBy(names ...string) {
	var lines []string
	for matcher, cost := range c.cost {
		if name, _, _ := strings.Cut(matcher, "="); slices.Contains(names, name) {
			lines = append(lines, fmt.Sprintf("claude_cost_usd_total{%s} %v", matcher, cost), fmt.Sprintf("claude_errors_total{%s} %v", matcher, c.failures[matcher]))
		}
	}
	c.Want(lines...)
}

func (c company) sum(selector string) (sum float64) {
	for _, s := range c.Select(selector) {
		sum += s.Value
	}
	return sum
}

func TestTheLabelWithTheMostValuesGoesFirstAndEverywhere(t *testing.T) {
	for limit, exact := range map[int][]string{metrics.DefaultSeriesLimit: {"team"}, metrics.RaisedSeriesLimit: {"team", "feature"}} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			c := play(t, limit, 20_000, label{"customer", 90}, label{"team", 10}, label{"feature", 10})
			c.wantExactBy(exact...)
			if share := c.sum(`claude_errors_total{customer="other"}`) / c.sum(`claude_requests_total{customer="other"}`); !(0.003 < share && share < 0.007) {
				t.Errorf("%.1f%% of the calls of other customers fail, want 0.5%%", 100*share)
			}
			if c.sum(`stopscope_label_overflow_total{label="customer"}`) == 0 || c.sum(`stopscope_label_overflow_total{label="team"}`) > 0 {
				t.Errorf("the overflow counter has %v", c.Select("stopscope_label_overflow_total"))
			}
			if series := len(c.Select("claude_tokens_total")); series > 8000 {
				t.Errorf("%d series were made before the label was given up", series)
			}
		})
	}
}

func TestOrdinaryLabelsLoseNothing(t *testing.T) {
	for _, c := range []struct {
		limit  int
		labels []label
	}{
		{metrics.RaisedSeriesLimit, []label{{"team", 20}, {"feature", 15}}},
		{metrics.RaisedSeriesLimit, []label{{"team", 100}}},
		{metrics.DefaultSeriesLimit, []label{{"team", 60}, {"feature", 1}}},
	} {
		company := play(t, c.limit, 8000, c.labels...)
		company.wantExactBy("team", "feature")
		company.Want("stopscope_label_overflow_total 0")
	}
}

func TestJobsShareOneBudgetAndKeepTheLabelDeclaredFirst(t *testing.T) {
	wantTeamKept(t, 1, 50_000)
	// The labels go early, while chance still decides which has shown more values.
	for seed := range uint64(40) {
		wantTeamKept(t, seed, 2000)
	}
}

func wantTeamKept(t *testing.T, seed uint64, calls int) {
	var budget metrics.Budget
	var series int
	byTeam, want := map[string]float64{}, map[string]float64{}
	jobs := make([]*metrics.Counter, 40)
	for i := range jobs {
		jobs[i] = metrics.NewCounter(metrics.CounterConfig{SeriesLimit: metrics.RaisedSeriesLimit, Budget: &budget, OnOverflow: func(string) {},
			Open: func(_ *catalog.Metric, labels []attribute.KeyValue) metrics.Series {
				series++
				return tally{byTeam, labels[0].Value.AsString()}
			}})
	}
	random := rand.New(rand.NewPCG(seed, 2))
	draw := func(values int) string { return fmt.Sprint(random.IntN(values)) }
	for range calls {
		r := call.Record{Operation: call.OpCountTokens, Model: call.Model{Name: draw(5), Listed: true}, Outcome: call.Completed}
		r.Labels = []call.Label{{Name: "team", Value: draw(10)}, {Name: "feature", Value: draw(10)}, {Name: "customer", Value: draw(500)}}
		want[r.Label("team")]++
		jobs[random.IntN(len(jobs))].Count(t.Context(), &r, []string{"team", "feature", "customer"})
	}
	if !maps.Equal(byTeam, want) || series > 6000 {
		t.Errorf("seed %d: %d series count %v, want %v", seed, series, byTeam, want)
	}
}

type tally struct {
	sums map[string]float64
	key  string
}

func (t tally) Measure(_ context.Context, _ time.Time, value float64) { t.sums[t.key] += value }
