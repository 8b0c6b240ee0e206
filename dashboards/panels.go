package dashboards

import (
	"slices"

	"github.com/grafana/grafana-foundation-sdk/go/bargauge"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// A colour belongs to one layer, on every dashboard.
type colour string

const (
	infrastructureColour colour = "#e5484d"
	spendColour          colour = "#a06cf0"
	modelColour          colour = "#ed7d14"
	clientColour         colour = "#c9a400"
	selfColour           colour = "#8a94a6"
	// neutralColour is for volumes, which are nobody's fault.
	neutralColour colour = "#3e8ef7"
	// secondColour sets a second volume apart from the first.
	secondColour colour = "#1fae9a"
)

// Grafana's ids of the units in use.
const (
	unitCount   = "locale"
	unitShort   = "short"
	unitShare   = "percentunit"
	unitDollars = "currencyUSD"
	unitSeconds = "s"
)

type target struct{ legend, expr string }

type namedColour struct {
	legend string
	colour colour
}

// A panel holds what all kinds of panel share, around the builder of its own kind.
type panel struct {
	kind              cog.Builder[dashboard.Panel]
	id, width, height uint32
	title, advice     string
	unit, empty       string
	targets           []target
	instant           bool
	colour            colour
	seriesColours     []namedColour
	unusualColour     colour
	half, manySeries  bool
	detail            string
}

// figure shows one number for the time range. It takes its colour once it is above zero, so it is for
// events of which one is too many. The others need a judgedFigure.
func figure(title, unit string, c colour, expr string) panel {
	steps := []dashboard.Threshold{{Color: "text"}}
	if c != neutralColour {
		steps = append(steps, dashboard.Threshold{Value: new(1e-9), Color: string(c)})
	}
	kind := stat.NewPanelBuilder().
		GraphMode(common.BigValueGraphModeNone).
		ColorMode(common.BigValueColorModeValue).
		TextMode(common.BigValueTextModeValue).
		Orientation(common.VizOrientationAuto).
		ReduceOptions(lastValue()).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps))
	return panel{kind: kind, height: 4, title: title, unit: unit, empty: "No traffic", instant: true, targets: []target{{title, expr}}}
}

// banner is a line of text, of which the unit is the greater part.
func banner(title, unit, expr string) panel {
	p := figure(title, unit, selfColour, expr)
	p.kind.(*stat.PanelBuilder).Text(common.NewVizTextDisplayOptionsBuilder().ValueSize(16)).Decimals(0).Transparent(true)
	p.height = 2
	return p
}

// sentences is a banner with a line of text for each series.
func sentences(title, legend, expr string) panel {
	p := banner(title, "none", expr)
	p.kind.(*stat.PanelBuilder).TextMode(common.BigValueTextModeName)
	p.targets[0].legend = legend
	return p
}

// ranking lists the groups of the time range, largest first.
func ranking(title, unit string, c colour, legend, expr string) panel {
	return list(title, unit, c, legend, "sort_desc("+nonZero(expr)+")")
}

// list draws a bar for each series, in the query's order.
func list(title, unit string, c colour, legend, expr string) panel {
	kind := bargauge.NewPanelBuilder().
		DisplayMode(common.BarGaugeDisplayModeBasic).
		ValueMode(common.BarGaugeValueModeText).
		NamePlacement(common.BarGaugeNamePlacementLeft).
		Orientation(common.VizOrientationHorizontal).
		Sizing(common.BarGaugeSizingManual).
		MaxVizHeight(28).
		ReduceOptions(lastValue()).
		Legend(legendBelow().ShowLegend(false)).
		DisplayName("${__field.displayName}"). // Grafana hides the name of a lone bar unless one is set.
		Min(0).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(string(c)))
	return panel{kind: kind, height: 7, title: title, unit: unit, empty: "None in this range", instant: true, targets: []target{{legend, expr}}}
}

// fullAt gives the value that fills a bar of a list. Without it, the largest does.
func (p panel) fullAt(value float64) panel {
	p.kind.(*bargauge.PanelBuilder).Max(value)
	return p
}

// lines charts values that do not add up.
func lines(title, unit string, c colour, targets ...target) panel {
	return chart(title, unit, c, chartKind().FillOpacity(8), targets)
}

// amounts charts a volume as the parts of a whole. Its bars add up to the range's totals.
func amounts(title, unit string, targets ...target) panel {
	return chart(title, unit, neutralColour, barKind(), targets).inManyHues()
}

// bars charts counts of events.
func bars(title string, c colour, targets ...target) panel {
	return chart(title, unitCount, c, barKind().Decimals(0), targets)
}

// barKind begins each bar at its timestamp, as the window of its query does.
func barKind() *timeseries.PanelBuilder {
	return chartKind().DrawStyle(common.GraphDrawStyleBars).BarAlignment(common.BarAlignmentAfter).
		ShowPoints(common.VisibilityModeNever).FillOpacity(90).LineWidth(0).Stacking(stacked()).MaxDataPoints(60)
}

func chart(title, unit string, c colour, kind *timeseries.PanelBuilder, targets []target) panel {
	switch unit {
	case unitShare:
		kind.AxisSoftMax(0.1) // Ordinary noise stays near the floor, and does not pass for a spike.
	case unitCount:
		kind.AxisSoftMax(4)
	}
	return panel{kind: kind, height: 8, title: title, unit: unit, empty: "None in this range", colour: c, targets: targets}
}

func chartKind() *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().
		DrawStyle(common.GraphDrawStyleLine).
		LineWidth(2).
		ShowPoints(common.VisibilityModeAuto). // Else a lone point, as from one call, draws nothing.
		Min(0).
		MaxDataPoints(180).
		Interval("1m"). // Prometheus records the increases once a minute.
		Legend(legendBelow()).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

// states lists label sets in a table, with a word for each value.
func states(title, expr string, words map[string]dashboard.ValueMappingResult) panel {
	type organize struct {
		Exclude map[string]bool   `json:"excludeByName"`
		Rename  map[string]string `json:"renameByName"`
	}
	kind := table.NewPanelBuilder().
		Footer(common.NewTableFooterOptionsBuilder().Reducer([]string{})).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: organize{
			Exclude: map[string]bool{"Time": true},
			Rename:  map[string]string{"alertname": "Alert", "job": "Job", "layer": "Layer", "severity": "Severity", "Value": "State"},
		}}).
		Mappings([]dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: words}}})
	return panel{kind: kind, height: 8, title: title, unit: "none", empty: "None in this range", instant: true, targets: []target{{expr: expr}}}
}

func legendBelow() *common.VizLegendOptionsBuilder {
	return common.NewVizLegendOptionsBuilder().ShowLegend(true).
		DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom).Calcs([]string{})
}

func lastValue() *common.ReduceDataOptionsBuilder {
	return common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})
}

func stacked() *common.StackingConfigBuilder {
	return common.NewStackingConfigBuilder().Mode(common.StackingModeNormal).Group("A")
}

// says gives the description: what the panel shows, then what to do about it.
func (p panel) says(shows, action string) panel {
	p.advice = shows + "\n\nWhat to do: " + action
	return p
}

func (p panel) whenEmpty(text string) panel {
	p.empty = text
	return p
}

// halved gives the panel half a place in its line. Halves come in pairs.
func (p panel) halved() panel {
	p.half = true
	return p
}

// inManyHues is for a chart that may have more than three series, which shades of one hue cannot tell apart.
func (p panel) inManyHues() panel {
	p.manySeries = true
	return p
}

func (p panel) opens(board string) panel {
	p.detail = board
	return p
}

func (p panel) paints(legend string, c colour) panel {
	p.seriesColours = append(slices.Clip(p.seriesColours), namedColour{legend, c})
	return p
}

// Build implements cog.Builder.
func (p panel) Build() (dashboard.Panel, error) {
	built, err := p.kind.Build()
	if err != nil {
		return built, err
	}
	built.Id, built.Title, built.Description, built.Datasource = &p.id, &p.title, &p.advice, new(datasource())
	built.GridPos = &dashboard.GridPos{W: p.width, H: p.height}

	field := &built.FieldConfig.Defaults
	field.Unit, field.NoValue = &p.unit, &p.empty
	if p.colour != "" {
		// Grafana's palette ignores the colour. The UI gives it to the largest series.
		field.Color = &dashboard.FieldColor{Mode: dashboard.FieldColorModeIdShades, FixedColor: new(string(p.colour))}
		if p.manySeries {
			field.Color.Mode = dashboard.FieldColorModeIdPaletteClassic
		}
		if p.manySeries && p.colour == neutralColour {
			field.Color.FixedColor = nil
		}
	}
	built.FieldConfig.Overrides = p.overrides(built.Type)
	if p.detail != "" {
		link, err := linkTo(p.detail, "Details").Url("/d/" + tag + "-" + p.detail + "?${__url_time_range}&${__all_variables}").Build()
		if err != nil {
			return built, err
		}
		field.Links = []dashboard.DashboardLink{link}
	}

	for i, t := range p.targets {
		query := prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Datasource(datasource()).Expr(t.expr).Range()
		if p.instant {
			query.Instant()
		}
		if built.Type == "table" {
			query.Format(prometheus.PromQueryFormatTable)
		} else {
			query.LegendFormat(t.legend)
		}
		encoded, err := query.Build()
		if err != nil {
			return built, err
		}
		built.Targets = append(built.Targets, encoded)
	}
	return built, nil
}

func (p panel) overrides(kind string) []dashboard.DashboardFieldConfigSourceOverrides {
	all := []dashboard.DashboardFieldConfigSourceOverrides{}
	set := func(matcher, options string, property dashboard.DynamicConfigValue) {
		all = append(all, dashboard.DashboardFieldConfigSourceOverrides{
			Matcher: dashboard.MatcherConfig{Id: matcher, Options: options}, Properties: []dashboard.DynamicConfigValue{property},
		})
	}
	fixed := func(c colour) dashboard.DynamicConfigValue {
		return dashboard.DynamicConfigValue{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: new(string(c))}}
	}
	for _, s := range p.seriesColours {
		set("byName", s.legend, fixed(s.colour))
	}
	if p.unusualColour != "" {
		set("byRegexp", "/^"+unusualMark+"/", fixed(p.unusualColour))
	}
	if kind == "timeseries" {
		// An empty panel shows the default. A series must not keep it, or its tooltip says "No traffic" at each gap.
		set("byType", "number", dashboard.DynamicConfigValue{Id: "noValue"})
	}
	return all
}

// counted draws a bar for each group of a counter.
func counted(s series, g grouping) target { return target{g.legend(), nonZero(s.perStep(g...))} }

// ranked lists the groups of a counter.
func ranked(title, unit string, c colour, s series, g grouping) panel {
	return ranking(title, unit, c, g.legend(), s.total(g...))
}

// rankedByChoice lists a counter by the label under "Group by".
func rankedByChoice(what, unit string, c colour, s series) panel {
	return ranking(what+" by "+chosenGroup, unit, c, grouping{chosenGroup}.legend(), named(chosenGroup, s.total(chosenGroup)))
}
