package dashboards_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"

	"github.com/stopscope/stopscope/dashboards"
	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	pushed  = `job="app", instance="` + catalog.RandomInstance + `0b0e"`
	pod     = `job="app", instance="0b0e5a52-6c1f-4d0a-9d53-0c1d6f6f2a11"`
	scraped = `job="app", instance="10.0.0.7:4381"`
	call    = `provider="anthropic", operation="messages", model="claude-opus-4-5"`
	refusal = call + `, category="cyber", fallback_iteration="0"`
)

// history maps a series to its values, by the second. The dashboards show the hour from second 0.
type history map[string]samples

type samples map[int]float64

// steady reports one value every 10 seconds, both ends included.
func steady(from, to int, value float64) samples {
	s := samples{}
	for second := from; second <= to; second += 10 {
		s[second] = value
	}
	return s
}

func (s samples) then(next samples) samples {
	maps.Copy(s, next)
	return s
}

type database struct {
	*testing.T
	storage storage.Storage
	engine  *promql.Engine
}

func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0) }

// shown returns a panel's values by legend: for a chart, the sum of its points.
func (db database) shown(b board, title string, variables map[string]string) map[string]float64 {
	db.Helper()
	values := map[string]float64{}
	for _, target := range b.panel(db, title).Targets {
		start := at(0)
		if target.Instant {
			start = at(3600)
		}
		query, err := db.engine.NewRangeQuery(db.Context(), db.storage, nil, b.expand(target.Expr, variables), start, at(3600), time.Minute)
		if err != nil {
			db.Fatal(err)
		}
		matrix, err := query.Exec(db.Context()).Matrix()
		if err != nil {
			db.Fatalf("%s: %v", title, err)
		}
		for _, series := range matrix {
			legend := b.expand(target.LegendFormat, variables)
			series.Metric.Range(func(l labels.Label) { legend = strings.ReplaceAll(legend, "{{"+l.Name+"}}", l.Value) })
			legend = legendLabel.ReplaceAllString(legend, "")
			for _, point := range series.Floats {
				values[legend] += point.F
			}
		}
		query.Close()
	}
	return values
}

// firstRow returns the labels of the series that a list shows on top.
func (db database) firstRow(b board, title string) labels.Labels {
	db.Helper()
	query, err := db.engine.NewInstantQuery(db.Context(), db.storage, nil, b.expand(b.panel(db, title).Targets[0].Expr, nil), at(3600))
	must(db.T, err)
	defer query.Close()
	rows, err := query.Exec(db.Context()).Vector()
	if len(rows) == 0 {
		db.Fatalf("%s has no rows (error: %v)", title, err)
	}
	return rows[0].Metric
}

func (db database) expect(b board, title string, variables map[string]string, want map[string]float64) {
	db.Helper()
	if diff := cmp.Diff(want, db.shown(b, title, variables), cmpopts.EquateEmpty()); diff != "" {
		db.Errorf("%s (-want +got):\n%s", title, diff)
	}
}

func (db database) expectFigure(b board, title string, want float64) {
	db.Helper()
	db.expect(b, title, nil, map[string]float64{title: want})
}

func TestCountsAreExact(t *testing.T) {
	b := generate(t, dashboards.Config{})["refusals"]
	const night = -15 * 3600
	always := steady(-900, 3600, 1)
	for name, c := range map[string]struct {
		process           string
		reports, refusals samples
		want              float64
	}{
		"a process that exits at once":              {pushed, samples{1000: 1}, samples{999: 0, 1000: 1}, 1},
		"its zero is before the range":              {pushed, samples{1: 1}, samples{0: 0, 1: 1}, 1},
		"its zero is in the previous bar":           {pushed, samples{601: 1}, samples{600: 0, 601: 1}, 1},
		"in the last second":                        {pushed, always, samples{3599: 0, 3600: 1}, 1},
		"a process that lives on":                   {pushed, always, samples{999: 0}.then(steady(1000, 3600, 1)), 1},
		"an old refusal":                            {pushed, always, steady(-900, 3600, 1), 0},
		"a process that ended just before":          {pushed, steady(-900, -10, 1), steady(-900, -10, 7), 0},
		"between the samples around the edge":       {pushed, always, steady(-905, -5, 7).then(steady(5, 3600, 9)), 2},
		"pushed with no zero":                       {pushed, always, steady(1000, 3600, 1), 1},
		"scraped, born at 1":                        {scraped, always, steady(1000, 3600, 1), 1},
		"scraped, born with its process":            {scraped, steady(1000, 3600, 1), steady(1000, 3600, 3), 3},
		"scraped once":                              {scraped, always, samples{1000: 1}, 1},
		"reset as the range begins":                 {scraped, always, steady(-900, 0, 40).then(steady(30, 3600, 2)), 2},
		"reset inside the range":                    {scraped, always, steady(-900, 990, 40).then(steady(1000, 1990, 43)).then(steady(2000, 3600, 1)), 4},
		"reset, and past the old value":             {scraped, always, steady(-900, 990, 3).then(steady(1000, 1990, 1)).then(steady(2000, 3600, 8)), 8},
		"a container restarted in its pod":          {pod, always, steady(-900, 990, 100).then(steady(1000, 1990, 0)).then(steady(2000, 3600, 40)), 40},
		"reset within a minute, past the old value": {scraped, always, steady(-900, 970, 3).then(steady(980, 990, 1)).then(steady(1000, 3600, 8)), 8},
		"born again at 1 after a restart":           {scraped, always, steady(500, 990, 1).then(steady(2000, 3600, 1)), 2},
		"a scrape that fails for a while":           {scraped, steady(-900, 990, 1).then(steady(2000, 3600, 1)), steady(-900, 990, 5).then(steady(2000, 3600, 6)), 1},
		"short runs under one instance":             {pod, samples{1000: 1, 1060: 1, 2500: 1}, samples{999: 0, 1000: 5, 1059: 0, 1060: 5, 2499: 0, 2500: 7}, 17},
		"an old process that comes into view":       {pushed, steady(1000, 3600, 1), steady(1000, 1990, 9000).then(steady(2000, 3600, 9002)), 2},
		"a daily run under one instance":            {pod, samples{night: 1, 1000: 1}, samples{night - 1: 0, night: 9, 999: 0, 1000: 5}, 5},
		"a laptop that slept": {pushed, steady(night-600, night, 1).then(steady(1000, 3600, 1)),
			steady(night-600, night, 40).then(steady(1000, 1990, 40)).then(steady(2000, 3600, 41)), 1},
	} {
		t.Run(name, func(t *testing.T) {
			var s server
			if name == "short runs under one instance" || name == "reset within a minute, past the old value" {
				s.every = 15
			}
			db := s.load(t, history{
				"stopscope_build_info{" + c.process + "}":                   c.reports,
				"claude_requests_total{" + c.process + "}":                  c.refusals,
				"claude_refusals_total{" + c.process + ", " + refusal + "}": c.refusals,
			})
			db.expectFigure(b, "Refusals", c.want)
			db.expectFigure(b, "Unrescued", c.want)
			bars := map[string]float64{}
			if c.want > 0 {
				bars["cyber"] = c.want
			}
			db.expect(b, "Refusals by category", nil, bars)
		})
	}
}

func TestRandomProcessesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	h, want := history{}, 0.0
	for i := range 200 {
		process := strings.Replace(pushed, "0b0e", string([]byte{'0', '0', 'a' + byte(i/26), 'a' + byte(i%26)}), 1)
		start := random.IntN(5000) - 1400
		reports, refusals, count := samples{}, samples{start - 1: 0}, 0.0
		for second, end := start, min(3600, start+random.IntN(1500)); second <= end; second += 8 + random.IntN(5) {
			added := float64(random.IntN(3))
			if count += added; second > 0 {
				want += added
			}
			reports[second], refusals[second] = 1, count
		}
		h["stopscope_build_info{"+process+"}"] = reports
		h["claude_refusals_total{"+process+", "+refusal+"}"] = refusals
	}
	b := generate(t, dashboards.Config{})["refusals"]
	for name, s := range map[string]server{
		"steadily":          {},
		"through an outage": {downFrom: 600, downUntil: 2400},
	} {
		t.Run(name, func(t *testing.T) {
			db := s.load(t, h)
			db.expectFigure(b, "Refusals", want)
			db.expect(b, "Refusals by category", nil, map[string]float64{"cyber": want})
			db.expect(b, "History", nil, nil)
		})
	}
}

func TestARangePastTheOldestSampleShowsWhatTheHistoryHoldsAndSaysSo(t *testing.T) {
	b := generate(t, dashboards.Config{})["cost"]
	for _, process := range []string{pushed, scraped} {
		db := server{rulesFrom: 2700}.load(t, history{
			"stopscope_build_info{" + process + "}":               steady(2700, 3600, 1),
			"claude_cost_usd_total{" + process + "," + call + "}": steady(2700, 2990, 24_000).then(steady(3000, 3600, 24_002.5)),
		})
		db.expectFigure(b, "Estimated cost", 2.5)
		db.expectFigure(b, "History", 25)
	}
}

func TestQueriesAreShortEnoughToEdit(t *testing.T) {
	var lengths []int
	for _, b := range generate(t, dashboards.Config{Labels: []string{"team", "feature"}}) {
		for _, p := range b.Panels {
			for _, target := range p.Targets {
				lengths = append(lengths, len(target.Expr))
			}
		}
	}
	slices.Sort(lengths)
	median := lengths[len(lengths)/2]
	if t.Logf("median %d, longest %d", median, slices.Max(lengths)); median >= 400 {
		t.Errorf("the median query has %d characters, want under 400", median)
	}
}

// grows is a pushed series that gains a value in the middle of the range.
func grows(value float64) samples { return samples{999: 0, 1000: value} }

func TestHealthyTrafficShowsZero(t *testing.T) {
	db := load(t, history{
		"stopscope_build_info{" + pushed + "}":                                            steady(0, 3600, 1),
		"claude_requests_total{" + pushed + ", " + call + `, outcome="completed"}`:        grows(50),
		"claude_stop_reasons_total{" + pushed + ", " + call + `, stop_reason="end_turn"}`: grows(50),
	})
	for _, b := range generate(t, dashboards.Config{}) {
		for _, p := range b.Panels {
			switch {
			case p.Title == "Processes reporting":
				db.expectFigure(b, p.Title, 1)
			case p.Title == "History" || p.Title == "Unread":
				db.expect(b, p.Title, nil, nil)
			case p.Type == "stat":
				db.expectFigure(b, p.Title, 0)
			case p.Title == "Infrastructure error rate":
				db.expect(b, p.Title, nil, map[string]float64{"failed": 0})
			}
		}
	}
}

func TestLayersStayApart(t *testing.T) {
	const item = `provider="anthropic", operation="batch_item", model="claude-opus-4-5"`
	db := load(t, history{
		"claude_errors_total{" + pushed + ", " + call + `, class="infrastructure", status="529"}`: grows(1),
		"claude_errors_total{" + pushed + ", " + call + `, class="infrastructure", status="200"}`: grows(2),
		"claude_errors_total{" + pushed + ", " + call + `, class="infrastructure", status="0"}`:   grows(4),
		"claude_errors_total{" + pushed + ", " + item + `, class="infrastructure", status="200"}`: grows(1000),
		"claude_errors_total{" + pushed + ", " + call + `, class="spend_limit", status="429"}`:    grows(10),
		"claude_errors_total{" + pushed + ", " + call + `, class="rate_limit", status="429"}`:     grows(20),
		"claude_refusals_total{" + pushed + ", " + refusal + "}":                                  grows(30),
		"claude_refusals_total{" + pushed + ", " + item + `, fallback_iteration="0"}`:             grows(1000),
		"claude_stop_reasons_total{" + pushed + ", " + call + `, stop_reason="max_tokens"}`:       grows(5),
		"claude_stop_reasons_total{" + pushed + ", " + call + `, stop_reason="stop_sequence"}`:    grows(1000),
	})
	boards := generate(t, dashboards.Config{})
	for title, want := range map[string]float64{"Infrastructure errors": 7, "Spend-limit errors": 10, "Refusals": 30, "Truncated answers": 5} {
		db.expectFigure(boards["overview"], title, want)
	}
	db.expect(boards["errors"], "Infrastructure errors by gate", nil, map[string]float64{"HTTP 529": 1, "inside a 200": 2, "no response": 4})
}

func TestUnrescuedIsPerJobAndNeverPerModel(t *testing.T) {
	const fallback = `provider="anthropic", operation="messages", model="claude-sonnet-4-5"`
	other := strings.Replace(pushed, "app", "other", 1)
	db := load(t, history{
		"claude_refusals_total{" + pushed + ", " + refusal + "}":                     grows(10),
		"claude_fallbacks_total{" + pushed + ", " + fallback + `, result="rescued"}`: grows(7),
		"claude_fallbacks_total{" + pushed + ", " + fallback + `, result="sticky"}`:  grows(100),
		"claude_refusals_total{" + other + ", " + refusal + "}":                      grows(1),
		"claude_fallbacks_total{" + other + ", " + fallback + `, result="rescued"}`:  grows(2),
	})
	b := generate(t, dashboards.Config{})["refusals"]
	db.expectFigure(b, "Unrescued", 3)
	// This model made every refusal, so the figure is its own.
	db.expect(b, "Unrescued", map[string]string{"model": "claude-opus-4-5"}, map[string]float64{"Unrescued": 3})
	db.expect(b, "Unrescued", map[string]string{"model": "claude-sonnet-4-5"}, nil)
}

func TestLabelsGroupAndFilter(t *testing.T) {
	cost := func(more string) string { return "claude_cost_usd_total{" + pushed + ", " + call + ", " + more + "}" }
	db := load(t, history{
		cost(`env="$prod", team="search"`): grows(1.25),
		cost(`env="$prod", team="chat"`):   grows(2),
		cost(`env="$prod"`):                grows(0.5),
		cost(`env="test", team="chat"`):    grows(8),
	})
	const title = "Cost by $group_by"
	db.expect(generate(t, dashboards.Config{})["cost"], title, map[string]string{"group_by": "team"},
		map[string]float64{"search": 1.25, "chat": 10, "(not set)": 0.5})
	custom := generate(t, dashboards.Config{Selector: `env="$prod"`, Labels: []string{"team"}})["cost"]
	db.expect(custom, title, nil, map[string]float64{"search": 1.25, "chat": 2, "(not set)": 0.5})
	db.expect(custom, title, map[string]string{"team": "chat"}, map[string]float64{"chat": 2})
	db.expect(custom, title, map[string]string{"team": ""}, map[string]float64{"(not set)": 0.5})
	db.expect(custom, "Cost over time by $group_by", nil, db.shown(custom, title, nil))
}

func TestLatencyFollowsTheModelFamily(t *testing.T) {
	b := generate(t, dashboards.Config{})["errors"]
	for id, want := range map[string]bool{
		"claude-sonnet-4":                            true,
		"claude-sonnet-4-0":                          true,
		"claude-sonnet-4-latest":                     true,
		"claude-sonnet-4-20250514":                   true,
		"claude-sonnet-4@20250514":                   true,
		"us.anthropic.claude-sonnet-4-20250514-v1:0": true,
		"anthropic.claude-sonnet-4-v1":               true,
		"claude-sonnet-4-5":                          false,
		"claude-sonnet-4-5-20250929":                 false,
	} {
		bucket := `gen_ai_client_operation_duration_seconds_bucket{job="app", gen_ai_request_model="` + id + `", le=`
		db := load(t, history{bucket + `"1"}`: grows(1), bucket + `"+Inf"}`: grows(1)})
		if got := len(db.shown(b, "Call duration", map[string]string{"model": "claude-sonnet-4"})) > 0; got != want {
			t.Errorf("%s shown under claude-sonnet-4: %v, want %v", id, got, want)
		}
	}
}

func TestARefusedBatchAndUnusableAnswersAreOnTheOverview(t *testing.T) {
	db := load(t, history{
		"claude_stop_reasons_total{" + pushed + `, operation="batch_item", stop_reason="refusal"}`: grows(40),
		"claude_anomalies_total{" + pushed + ", " + call + `, kind="empty_end_turn"}`:              grows(1),
		"claude_anomalies_total{" + pushed + ", " + call + `, kind="failed_answer"}`:               grows(2),
		"claude_anomalies_total{" + pushed + ", " + call + `, kind="no_usage"}`:                    grows(4),
	})
	b := generate(t, dashboards.Config{})["overview"]
	db.expectFigure(b, "Refused batch items", 40)
	db.expectFigure(b, "Unusable answers", 3)
}

func TestOnlyDeclaredLabelsAreOfferedToGroupBy(t *testing.T) {
	for want, declared := range map[string][]string{"job,provider,model,operation": nil, "tier,job,provider,model,operation": {"tier"}} {
		variables := generate(t, dashboards.Config{Labels: declared})["cost"].Templating.List
		if got := variables[len(variables)-1].Query; got != want {
			t.Errorf("Group by offers %s, want %s", got, want)
		}
	}
}

func TestADeclaredLabelThatOverflowsIsNamedAndIsNoFault(t *testing.T) {
	db := load(t, history{
		"stopscope_label_overflow_total{" + pushed + `, label="team"}`:  grows(7),
		"stopscope_label_overflow_total{" + pushed + `, label="model"}`: grows(2),
	})
	boards := generate(t, dashboards.Config{Labels: []string{"team", "feature"}})
	db.expect(boards["cost"], "Labels", map[string]string{"job": "another"},
		map[string]float64{"team had too many values, so some calls count under other here. The call log keeps them all.": 7})
	db.expectFigure(boards["overview"], "Limits reached", 2)
}

func TestAStalledModelIsNamedOnTheOverview(t *testing.T) {
	db := load(t, history{
		"claude_stalls_total{" + pushed + ", " + call + "}":                       grows(30),
		"claude_requests_total{" + pushed + ", " + call + `, outcome="canceled"}`: grows(32),
		firingAlert("app", "ClaudeCallsStalled"):                                  steady(1000, 1200, 1),
	})
	b := generate(t, dashboards.Config{})["overview"]
	db.expect(b, "Stalled calls by job and model", nil, map[string]float64{"▲ app · claude-opus-4-5": 30})
	if got := db.lit(b); !slices.Equal(got, []string{"Stalled calls"}) {
		t.Errorf("%v are lit", got)
	}
}
