package dashboards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/promq"
)

const (
	datasourceVariable = "datasource"
	groupVariable      = "group_by"
	// chosenGroup is the label that the reader picked under "Group by".
	chosenGroup = "$" + groupVariable
)

func datasource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${" + datasourceVariable + "}")}
}

// variableOf names the filter of a label. No label ends in an underscore, so the names stay distinct.
func variableOf(label string) string {
	if label == datasourceVariable || label == groupVariable {
		return label + "_"
	}
	return label
}

func (q queries) variables(grouped bool) []cog.Builder[dashboard.VariableModel] {
	// The menus read what the panels read, so they offer every value that the range has a count for.
	among := func(matchers []string, metrics ...*catalog.Metric) string {
		var names []string
		for _, m := range metrics {
			names = append(names, q.of(m).name)
		}
		return promq.Select("", slices.Concat([]string{fmt.Sprintf("__name__=~%q", strings.Join(names, "|"))}, matchers)...)
	}
	allJobs := promq.WithoutInstance(q.selector)
	chosenJobs := append(slices.Clone(allJobs), chosen("job"))
	vars := []cog.Builder[dashboard.VariableModel]{
		dashboard.NewDatasourceVariableBuilder(datasourceVariable).Label("Data source").Type("prometheus").
			Current(option("default", "default")), // Else Grafana starts on the first by name.
		filter("job", among(allJobs, catalog.Requests, catalog.BuildInfo)),
		filter(catalog.Provider.Prom(), among(chosenJobs, catalog.Requests)),
		// A fallback model has tokens, and may have no request of its own.
		filter(catalog.Model.Prom(), among(chosenJobs, catalog.Requests, catalog.Tokens)),
	}
	for _, label := range q.labels {
		vars = append(vars, filter(label, among(chosenJobs, catalog.Requests)).
			StaticOptions([]dashboard.VariableOption{option(notSet, "")}).StaticOptionsOrder(dashboard.VariableModelStaticOptionsOrderAfter))
	}
	if grouped {
		vars = append(vars, q.groupChooser())
	}
	return vars
}

func filter(label, series string) *dashboard.QueryVariableBuilder {
	query := fmt.Sprintf("label_values(%s, %s)", series, label)
	return dashboard.NewQueryVariableBuilder(variableOf(label)).
		Label(strings.ToUpper(label[:1]) + strings.ReplaceAll(label[1:], "_", " ")).
		Datasource(datasource()).
		Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).
		IncludeAll(true).
		AllValue(".*"). // Also matches the series that lack the label.
		Current(option("All", "$__all"))
}

func (q queries) groupChooser() *dashboard.CustomVariableBuilder {
	builtIn := []string{"job", catalog.Provider.Prom(), catalog.Model.Prom(), catalog.Operation.Prom()}
	choices := slices.Concat(q.labels, builtIn)
	options := make([]dashboard.VariableOption, len(choices))
	for i, choice := range choices {
		options[i] = option(choice, choice)
	}
	return dashboard.NewCustomVariableBuilder(groupVariable).
		Label("Group by").
		Values(dashboard.StringOrMap{String: new(strings.Join(choices, ","))}).
		Options(options).
		AllowCustomValue(true).
		Current(options[0])
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: &text},
		Value: dashboard.StringOrArrayOfString{String: &value},
	}
}
