// Package dashboards generates Stopscope's Grafana dashboards. The exporter's
// own UI renders the same JSON, so each panel is defined once.
package dashboards

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
)

// Config adapts the dashboards to one installation. The zero value gives the committed files.
type Config struct {
	// Selector holds label matchers, such as env="prod", that are added to every query on Stopscope's metrics.
	Selector string
	// Labels names the labels that the user declared. Each becomes a filter and a choice under "Group by".
	Labels []string
}

// Generate returns the JSON of each dashboard by its file name.
func Generate(cfg Config) (map[string][]byte, error) {
	if err := catalog.CheckUserLabels(cfg.Labels); err != nil {
		return nil, err
	}
	selector, err := promq.ParseSelector(cfg.Selector)
	if err != nil {
		return nil, err
	}
	q := queries{selector: withoutDollars(selector), alertSelector: withoutDollars(forAlerts(selector)), labels: cfg.Labels}

	files := map[string][]byte{}
	for _, b := range []board{overviewBoard(q), errorsBoard(q), refusalsBoard(q), costBoard(q)} {
		if files[b.name+".json"], err = b.encode(q); err != nil {
			return nil, fmt.Errorf("dashboard %s: %w", b.name, err)
		}
	}
	return files, nil
}

// withoutDollars escapes what Grafana would take for the start of a variable.
func withoutDollars(matchers []string) (escaped []string) {
	for _, matcher := range matchers {
		escaped = append(escaped, strings.ReplaceAll(matcher, "$", `\x24`))
	}
	return escaped
}

// forAlerts keeps the matchers that fix a label to one value. The rules keep some such labels, and sum all others away.
func forAlerts(selector []string) (matchers []string) {
	for _, matcher := range selector {
		name, quoted, _ := strings.Cut(matcher, "=")
		if value, err := strconv.Unquote(quoted); err == nil && !strings.HasSuffix(name, "!") {
			matchers = append(matchers, fmt.Sprintf("%s=~%q", name, regexp.QuoteMeta(value)+"|"))
		}
	}
	return matchers
}

// tag is on every dashboard, and its name starts each UID.
const tag = "stopscope"

type board struct {
	name     string
	title    string
	question string
	// grouped is set when a panel uses the "Group by" variable.
	grouped  bool
	sections []section
}

// A section is a titled run of lines. The panels of a line share the width equally, but for those of half the width.
type section struct {
	title string
	lines [][]panel
}

func titled(title string, lines ...[]panel) section { return section{title, lines} }

func line(panels ...panel) []panel { return panels }

func (b board) encode(q queries) ([]byte, error) {
	const columns = 24
	builder := dashboard.NewDashboardBuilder("Stopscope / "+b.title). //nolint:staticcheck // Every Grafana from 10 on takes the classic format.
										Uid(tag+"-"+b.name).
										Description(b.question).
										Tags([]string{tag}).
										Time("now-1h", "now").
										Refresh("30s").
										Tooltip(dashboard.DashboardCursorSyncCrosshair).
										Variables(q.variables(b.grouped))
	for _, to := range []struct{ name, title string }{
		{"overview", "Overview"}, {"errors", "Errors"}, {"refusals", "Refusals"}, {"cost", "Cost"},
	} {
		builder.Link(linkTo(to.name, to.title).IncludeVars(true).KeepTime(true))
	}

	var id uint32
	for _, s := range append([]section{titled("", q.banners()...)}, b.sections...) {
		if s.title != "" {
			id++
			builder.WithRow(dashboard.NewRowBuilder(s.title).Id(id))
		}
		for _, panels := range s.lines {
			var height uint32
			halves := 0
			for _, p := range panels {
				height = max(height, p.height)
				if p.half {
					halves++
				}
			}
			places := len(panels) - halves/2
			for i, p := range panels {
				id++
				p.id, p.width, p.height = id, uint32(columns/places), height
				switch {
				case p.half:
					p.width /= 2
				case i < columns%places:
					p.width++
				}
				builder.WithPanel(p)
			}
		}
	}
	model, err := builder.Build()
	if err != nil {
		return nil, err
	}

	for i := range model.Links {
		model.Links[i].Placement = nil // The SDK's default hides them in a menu.
	}

	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err = enc.Encode(model)
	return out.Bytes(), err
}

func linkTo(name, title string) *dashboard.DashboardLinkBuilder {
	return dashboard.NewDashboardLinkBuilder(title).Type(dashboard.DashboardLinkTypeLink).Icon("dashboard").Url("/d/" + tag + "-" + name)
}
