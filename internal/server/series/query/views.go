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

// These are the labels of matchers that tell the querier to read [rollup.JobView], or [rollup.OneLabelView] for the label
// that is the value. No series has them.
const (
	byJobMark      = "__by_job__"
	byOneLabelMark = "__by_one_label__"
)

// additive functions give the same sum whether series are added up before them or after.
var additive = []string{"sum_over_time", "rate", "increase"}

// markViews finds the selectors that can do with far fewer series: those that are added up with no regard
// to any declared label, or to anything but one.
func markViews(expr parser.Expr) {
	groupings, oneLabel, needsAllLabels := map[*parser.VectorSelector][]string{}, map[*parser.VectorSelector]string{}, false
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.AggregateExpr:
			if selector := summedSelector(node); selector != nil {
				groupings[selector] = node.Grouping
			}
		case *parser.VectorSelector:
			of, _ := storedAs(node.Name)
			switch grouping, isSummed := groupings[node]; {
			case isSummed && !needsDeclaredLabels(node, grouping):
				mark(node, byJobMark, "true")
			case isSummed && needsOneLabelAlone(node, grouping):
				oneLabel[node] = grouping[0]
			case node.Name == "" || of.Metric != nil && of.Metric.UserLabels:
				needsAllLabels = true
			}
		}
		return nil
	})
	// The series with all labels may have given one up, and a ratio is true only if both of its sides have.
	if !needsAllLabels {
		for selector, label := range oneLabel {
			mark(selector, byOneLabelMark, label)
		}
	}
}

func mark(selector *parser.VectorSelector, name, value string) {
	selector.LabelMatchers = append(selector.LabelMatchers, labels.MustNewMatcher(labels.MatchEqual, name, value))
}

// summedSelector is nil unless the aggregation only adds up one selector's series.
func summedSelector(sum *parser.AggregateExpr) *parser.VectorSelector {
	if sum.Op != parser.SUM || sum.Without {
		return nil
	}
	operand := sum.Expr
	if call, ok := operand.(*parser.Call); ok && slices.Contains(additive, call.Func.Name) {
		if window, ok := call.Args[0].(*parser.MatrixSelector); ok {
			operand = window.VectorSelector
		}
	}
	selector, _ := operand.(*parser.VectorSelector)
	return selector
}

func needsDeclaredLabels(selector *parser.VectorSelector, grouping []string) bool {
	of, ok := storedAs(selector.Name)
	return !ok || !of.Metric.UserLabels || slices.ContainsFunc(grouping, of.IsDeclared) || restrictsDeclared(of, selector.LabelMatchers)
}

func restrictsDeclared(of summed.Series, matchers []*labels.Matcher) bool {
	return slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return of.IsDeclared(m.Name) && restricts(m) })
}

func needsOneLabelAlone(selector *parser.VectorSelector, grouping []string) bool {
	of, _ := storedAs(selector.Name)
	return slices.Contains(rollup.OneLabelled[:], of) && len(grouping) == 1 && of.IsDeclared(grouping[0]) &&
		!slices.ContainsFunc(selector.LabelMatchers, func(m *labels.Matcher) bool { return m.Name != model.MetricNameLabel && restricts(m) })
}

// restricts is false for a dashboard's filter that is set to All.
func restricts(m *labels.Matcher) bool { return m.Type != labels.MatchRegexp || m.Value != ".*" }

func storedAs(name string) (summed.Series, bool) {
	if s, ok := summed.ByName[name]; ok {
		return s, true
	}
	s, ok := summed.BySource[name]
	return s, ok
}

// asStored points a selector at the series that hold the given label of Stopscope's metrics. With no label, it is any of them.
func asStored(matchers []*labels.Matcher, label string) []*labels.Matcher {
	i := slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel })
	if i < 0 || matchers[i].Type != labels.MatchEqual && matchers[i].Type != labels.MatchRegexp {
		return matchers
	}
	names := []string{"(?:" + matchers[i].Value + ")"}
	if matchers[i].Type == labels.MatchEqual {
		names[0] = regexp.QuoteMeta(matchers[i].Value)
	}
	for _, of := range summed.Stored {
		view := rollup.JobView
		if label == "" || restrictsDeclared(of, matchers) || of.IsDeclared(label) {
			view = rollup.LabelView
		}
		for _, part := range view {
			if matchers[i].Matches(of.Name) || matchers[i].Matches(of.Source) {
				names = append(names, part.Name(of))
			}
		}
	}
	stored, err := labels.NewMatcher(labels.MatchRegexp, model.MetricNameLabel, strings.Join(names, "|"))
	if err != nil {
		return matchers // The name is not valid UTF-8, and so is none of ours.
	}
	return slices.Replace(slices.Clone(matchers), i, i+1, stored)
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
