package query

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

// byJobMark is the label of a matcher that tells the querier to read [rollup.JobView]. No series has it.
const byJobMark = "__by_job__"

// additive functions give the same sum whether series are added up before them or after.
var additive = []string{"sum_over_time", "rate", "increase"}

// markReadsByJob finds the selectors that are added up with no regard to any declared label, and so can do with far fewer series.
func markReadsByJob(expr parser.Expr) {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		sum, ok := node.(*parser.AggregateExpr)
		if !ok || sum.Op != parser.SUM || sum.Without {
			return nil
		}
		operand := sum.Expr
		if call, ok := operand.(*parser.Call); ok && slices.Contains(additive, call.Func.Name) {
			if window, ok := call.Args[0].(*parser.MatrixSelector); ok {
				operand = window.VectorSelector
			}
		}
		if selector, ok := operand.(*parser.VectorSelector); ok && !needsDeclaredLabels(selector, sum.Grouping) {
			selector.LabelMatchers = append(selector.LabelMatchers, labels.MustNewMatcher(labels.MatchEqual, byJobMark, "true"))
		}
		return nil
	})
}

func needsDeclaredLabels(selector *parser.VectorSelector, grouping []string) bool {
	of, ok := storedAs(selector.Name)
	return !ok || !of.Metric.UserLabels || slices.ContainsFunc(grouping, of.IsDeclared) ||
		slices.ContainsFunc(selector.LabelMatchers, func(m *labels.Matcher) bool {
			return of.IsDeclared(m.Name) && (m.Type != labels.MatchRegexp || m.Value != ".*")
		})
}

func storedAs(name string) (summed.Series, bool) {
	if s, ok := summed.ByName[name]; ok {
		return s, true
	}
	s, ok := summed.BySource[name]
	return s, ok
}

// asStored points a selector of one of Stopscope's metrics at the series that hold its labels.
func asStored(matchers []*labels.Matcher) []*labels.Matcher {
	name, rest := cutEqual(matchers, model.MetricNameLabel)
	of, ok := storedAs(name)
	if !ok {
		return matchers
	}
	var names []string
	for _, part := range rollup.LabelView {
		names = append(names, regexp.QuoteMeta(part.Name(of)))
	}
	return append(rest, labels.MustNewMatcher(labels.MatchRegexp, model.MetricNameLabel, strings.Join(names, "|")))
}

// publicNames gives the names under which stored series can be asked for.
func publicNames(stored []string) (names []string) {
	for _, name := range stored {
		switch of, ok := summed.ByName[strings.TrimSuffix(name, string(rollup.ByLabel))]; {
		case ok:
			names = append(names, of.Name, of.Source)
		case !rollup.IsInternal(name):
			names = append(names, name)
		}
	}
	return names
}
