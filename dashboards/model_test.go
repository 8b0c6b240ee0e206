package dashboards_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/dashboards"
)

// The parts of Grafana's JSON that the tests read.
type (
	board struct {
		UID        string
		Links      []link
		Panels     []panel
		Templating struct{ List []variable }
	}
	link     struct{ URL string }
	variable struct {
		Name, Type, Query string
		Current           option
		StaticOptions     []option
	}
	option   struct{ Text, Value string }
	override struct {
		Matcher    struct{ ID, Options string }
		Properties []struct {
			ID    string
			Value *colour
		}
	}
	colour struct{ Mode, FixedColor string }
	panel  struct {
		ID                       int
		Type, Title, Description string
		MaxDataPoints            int
		GridPos                  struct{ X, Y, W, H int }
		Targets                  []target
		FieldConfig              struct {
			Defaults struct {
				Unit       string
				Links      []link
				NoValue    string
				Color      colour
				Thresholds struct{ Steps []struct{ Value *float64 } }
				Custom     struct {
					DrawStyle    string
					BarAlignment int
				}
			}
			Overrides []override
		}
	}
	target struct {
		RefID, Expr, LegendFormat string
		Instant                   bool
	}
)

// generate returns the dashboards by their file names, without the extension.
func generate(tb testing.TB, cfg dashboards.Config) map[string]board {
	tb.Helper()
	files, err := dashboards.Generate(cfg)
	if err != nil {
		tb.Fatal(err)
	}
	boards := map[string]board{}
	for name, data := range files {
		var b board
		if err := json.Unmarshal(data, &b); err != nil {
			tb.Fatal(err)
		}
		boards[strings.TrimSuffix(name, ".json")] = b
	}
	return boards
}

func (b board) panel(tb testing.TB, title string) panel {
	tb.Helper()
	for _, p := range b.Panels {
		if p.Title == title && p.Type != "row" {
			return p
		}
	}
	tb.Fatalf("%s has no panel %q", b.UID, title)
	return panel{}
}

var reference = regexp.MustCompile(`\$(\w+)`)

// expand fills in variables as Grafana does. One that is not in values has its default; one that is not defined stays.
func (b board) expand(text string, values map[string]string) string {
	defaults := map[string]string{"__range": "1h", "__interval": "1m", "__range_s": "3600", "__interval_ms": "60000"}
	for _, v := range b.Templating.List {
		defaults[v.Name] = ".*"
		if v.Type == "custom" {
			defaults[v.Name], _, _ = strings.Cut(v.Query, ",")
		}
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		for _, from := range []map[string]string{values, defaults} {
			if value, ok := from[ref[1:]]; ok {
				return value
			}
		}
		return ref
	})
}
