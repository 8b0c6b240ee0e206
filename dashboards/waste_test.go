package dashboards_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
)

func TestCacheMissesAndMistakesAreShownByJob(t *testing.T) {
	series := func(name, job, more string) string {
		return name + "{" + strings.Replace(pushed, "app", job, 1) + ", " + call + ", " + more + "}"
	}
	db := load(t, history{
		series("claude_tokens_total", "good", `type="cache_read"`):                  grows(900),
		series("claude_tokens_total", "good", `type="input"`):                       grows(100),
		series("claude_tokens_total", "good", `type="output"`):                      grows(5000),
		series("claude_tokens_total", "broken", `type="cache_write_5m"`):            grows(800),
		series("claude_cache_misses_total", "broken", `cache_miss="tools_changed"`): grows(8),
		series("claude_wasted_usd_total", "broken", `cache_miss="tools_changed"`):   grows(1.5),
		series("claude_mistakes_total", "good", `mistake="tool_loop"`):              grows(3),
		series("claude_mistake_cost_usd_total", "good", `mistake="tool_loop"`):      grows(0.25),
	})
	boards := generate(t, dashboards.Config{})
	db.expect(boards["cost"], "Cache hit ratio by job", nil, map[string]float64{"good": 0.9, "broken": 0})
	db.expect(boards["cost"], "Cache misses by reason", nil, map[string]float64{"tools_changed": 8})
	db.expect(boards["cost"], "Wasted by job and reason", nil, map[string]float64{"broken · tools_changed": 1.5})
	db.expect(boards["refusals"], "Cost of mistakes by job", nil, map[string]float64{"good · tool_loop": 0.25})
	db.expectFigure(boards["overview"], "Wasted on cache misses", 1.5)
	db.expectFigure(boards["overview"], "Mistakes", 3)
}

func TestEachOfTheseAlertsLightsItsOwnTile(t *testing.T) {
	b := generate(t, dashboards.Config{})["overview"]
	for alert, tile := range map[string]string{"ClaudeCacheBroken": "Wasted on cache misses", "ClaudeToolLoop": "Mistakes", "ClaudeUnusableAnswers": "Unusable answers"} {
		db := load(t, history{
			"claude_wasted_usd_total{" + pushed + ", " + call + "}":                      grows(1),
			"claude_mistakes_total{" + pushed + ", " + call + "}":                        grows(1),
			"claude_anomalies_total{" + pushed + ", " + call + `, kind="failed_answer"}`: grows(1),
			firingAlert("app", alert):                                                    steady(1000, 1200, 1),
		})
		if got := db.lit(b); !slices.Equal(got, []string{tile}) {
			t.Errorf("%s lights %v, want %s", alert, got, tile)
		}
	}
}
