package budget

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// matchPrefix sets a matched field apart from a label of the same name, such as the job of the exporter.
const matchPrefix = "match_"

// labels are those of a budget's gauges, and so of its alerts, which an Alertmanager can route by them.
// A label of the calls keeps its name, so that a route for a team's alerts takes its budget's too.
func (s *Status) labels() attribute.Set {
	labels := []attribute.KeyValue{attribute.String(catalog.Budget.Name, s.Name)}
	for field, values := range s.Match {
		name, isLabel := strings.CutPrefix(field, call.LabelPrefix)
		switch {
		case field == "user" || field == "session": // Metrics name no people.
			continue
		case !isLabel:
			name = matchPrefix + field
		case name == catalog.Budget.Name || strings.HasPrefix(name, matchPrefix) || catalog.CheckUserLabels([]string{name}) != nil:
			name = matchPrefix + "label_" + name
		}
		if value := strings.Join(slices.Sorted(slices.Values(values)), ","); value != "" && len(value) <= call.MaxTextLength {
			labels = append(labels, attribute.String(name, value))
		}
	}
	return attribute.NewSet(labels...)
}
