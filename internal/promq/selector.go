// Package promq holds the PromQL pieces that dashboards and alert rules share.
package promq

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
)

// ParseSelector turns the user's label matchers, with or without braces, into
// matchers that are safe to place in a query.
func ParseSelector(text string) ([]string, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	braced := text
	if !strings.HasPrefix(text, "{") {
		braced = "{" + text + "}"
	}
	parsed, err := parser.NewParser(parser.Options{}).ParseMetricSelector(braced)
	if err != nil {
		return nil, fmt.Errorf(`selector %q is not a list of label matchers such as env="prod": %w`, text, err)
	}
	matchers := make([]string, len(parsed))
	for i, m := range parsed {
		if m.Name == model.MetricNameLabel {
			return nil, fmt.Errorf("selector %q must not match the metric name", text)
		}
		matchers[i] = m.String()
	}
	return matchers, nil
}

// Select writes a series selector. Empty matchers are left out.
func Select(metric string, matchers ...string) string {
	matchers = slices.DeleteFunc(slices.Clone(matchers), func(m string) bool { return m == "" })
	if len(matchers) == 0 {
		return metric
	}
	return metric + "{" + strings.Join(matchers, ", ") + "}"
}

// WithoutInstance leaves out the matchers on the instance label.
func WithoutInstance(matchers []string) []string {
	return slices.DeleteFunc(slices.Clone(matchers), func(m string) bool {
		return strings.HasPrefix(m, "instance=") || strings.HasPrefix(m, "instance!")
	})
}
