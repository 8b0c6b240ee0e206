package dashboards_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/dashboards"
)

// These tests hold the JSON to what Grafana does with it, as read from Grafana's source.

func charts(boards map[string]board) (all []panel) {
	for _, b := range boards {
		all = append(all, slices.DeleteFunc(b.Panels, func(p panel) bool { return p.Type != "timeseries" })...)
	}
	return all
}

func TestTheNewestEventShowsThoughTheRangeIsRoundedDownToTheStep(t *testing.T) {
	newest := samples{3589: 0, 3590: 1}
	db := load(t, history{
		"claude_errors_total{" + pushed + ", " + call + `, class="spend_limit", cause="tier_cap"}`: newest,
		"claude_requests_total{" + pushed + ", " + call + `, outcome="error"}`:                     newest,
	})
	b := generate(t, dashboards.Config{})["overview"]
	for _, title := range []string{"Spend-limit errors by cause", "Calls by model", "Infrastructure error rate"} {
		const step = 7 * time.Minute
		expr := b.expand(b.panel(t, title).Targets[0].Expr, map[string]string{"__interval": "7m"})
		query, err := db.engine.NewRangeQuery(t.Context(), db.storage, nil, expr, at(0), at(0).Add(time.Hour.Truncate(step)), step)
		must(t, err)
		if matrix, err := query.Exec(t.Context()).Matrix(); len(matrix) != 1 || len(matrix[0].Floats) != 1 {
			t.Errorf("%s shows %v (error: %v), want one point", title, matrix, err)
		}
		query.Close()
	}
	for _, p := range charts(generate(t, dashboards.Config{})) {
		if custom := p.FieldConfig.Defaults.Custom; custom.DrawStyle == "bars" && custom.BarAlignment != 1 {
			t.Errorf("the bars of %s do not begin at their timestamps", p.Title)
		}
		for _, target := range p.Targets {
			if strings.Contains(target.Expr, "[$__interval])") {
				t.Errorf("%s has a window that misses the newest step", p.Title)
			}
		}
	}
}

func TestTheTextOfAnEmptyChartStaysOutOfItsTooltips(t *testing.T) {
	unsets := func(o override) bool {
		return o.Matcher.ID == "byType" && o.Matcher.Options == "number" && o.Properties[0].ID == "noValue" && o.Properties[0].Value == nil
	}
	for _, p := range charts(generate(t, dashboards.Config{})) {
		if p.FieldConfig.Defaults.NoValue == "" || !slices.ContainsFunc(p.FieldConfig.Overrides, unsets) {
			t.Errorf("%s must have noValue by default, and unset it on its series", p.Title)
		}
	}
}

func TestShadesOfOneHueAreForThreeSeriesAtMost(t *testing.T) {
	// Spend limits have three statuses, and a team meets one cause or two at a time.
	few := regexp.MustCompile(`^(Spend-limit errors by (status|cause)|Client errors by class|Truncated answers by reason)$`)
	for _, p := range charts(generate(t, dashboards.Config{})) {
		open := len(p.Targets) > 3 || slices.ContainsFunc(p.Targets, func(q target) bool { return legendLabel.MatchString(q.LegendFormat) })
		eachPainted := len(p.FieldConfig.Overrides) > 4
		if p.FieldConfig.Defaults.Color.Mode == "shades" && open && !eachPainted && !few.MatchString(p.Title) {
			t.Errorf("%s may draw many series in one hue", p.Title)
		}
	}
}

func TestVariablesStartOnTheDefaultDataSourceAndOfferNotSet(t *testing.T) {
	for name, b := range generate(t, dashboards.Config{Labels: []string{"team"}}) {
		byName := map[string]variable{}
		for _, v := range b.Templating.List {
			byName[v.Name] = v
		}
		if got := byName["datasource"].Current; got != (option{"default", "default"}) {
			t.Errorf("%s starts on the data source %v", name, got)
		}
		if got := byName["team"].StaticOptions; !slices.Equal(got, []option{{"(not set)", ""}}) {
			t.Errorf("%s offers %v beside the teams", name, got)
		}
	}
}
