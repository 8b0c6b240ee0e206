package query

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/stopscope/stopscope/internal/server/host/limits"
)

// The engine's own limit counts samples. It does not see regular expressions, labels that a query
// makes, or the room for every step that it sets aside per series. This file and memory.go count those.

const (
	pointBytes = 16
	// usualInterval is the time between a series' samples that estimates assume.
	usualInterval = 10 * time.Second
	// maxRegexpSize is in instructions, for all of a query's patterns.
	maxRegexpSize = 50_000
	// maxWindowReads bounds the time spent on one series, in which the engine does not look at the clock.
	maxWindowReads   = 300_000_000
	maxSubquerySteps = 200_000
	maxQueryDepth    = 200
	// These two are Prometheus's defaults.
	defaultSubqueryStep = time.Minute
	lookback            = 5 * time.Minute
)

// checkText refuses a query that would be costly even to parse, since parsing compiles its patterns.
func checkText(query string) error {
	if len(query) > limits.MaxQueryBytes {
		return fmt.Errorf("the query is longer than %d bytes", limits.MaxQueryBytes)
	}
	size := 0
	var item parser.Item
	for lexer := parser.Lex(query); item.Typ != parser.EOF && item.Typ != parser.ERROR; {
		lexer.NextItem(&item)
		if item.Typ != parser.STRING {
			continue
		}
		// A string that is no pattern costs nothing here, and the parser reports a bad one.
		text, _ := strutil.Unquote(item.Val)
		if re, err := syntax.Parse(text, syntax.Perl); err == nil {
			size += regexpSize(re)
		}
		if size > maxRegexpSize {
			return errors.New("the query's regular expressions are too large")
		}
	}
	return nil
}

func regexpSize(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		size += regexpSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

// A shape is what a query's text says of its cost. Floats, so that no product overflows.
type shape struct {
	// steps is the most at which any part is evaluated, and points their sum over all parts.
	steps, points float64
	// rewrites counts label_replace and label_join calls; together they write
	// literalBytes of their own, and can repeat a value copies times.
	rewrites, literalBytes, copies float64
	// joins counts the operators that copy labels across series at more than one step.
	joins       float64
	hasSubquery bool
}

func shapeOf(stmt *parser.EvalStmt) (shape, error) {
	s := shape{copies: 1}
	err := s.add(stmt.Expr, stmt.End.Sub(stmt.Start).Seconds(), stmt.Interval.Seconds(), 1)
	return s, err
}

// add takes in a node that is evaluated every step seconds over span seconds.
func (s *shape) add(node parser.Node, span, step float64, depth int) error {
	steps := 1.0
	if step > 0 {
		steps += span / step
	}
	s.steps, s.points = max(s.steps, steps), s.points+steps
	window := 0.0 // In samples.
	switch n := node.(type) {
	case *parser.MatrixSelector:
		window = n.Range.Seconds() / usualInterval.Seconds()
	case *parser.SubqueryExpr:
		s.hasSubquery = true
		span, step = span+n.Range.Seconds(), defaultSubqueryStep.Seconds()
		if n.Step != 0 {
			step = n.Step.Seconds()
		}
		window = n.Range.Seconds() / step
	case *parser.AggregateExpr:
		if n.Op == parser.COUNT_VALUES && steps > 1 {
			return errors.New("count_values can make a series of every sample, so it works in instant queries only, outside subqueries")
		}
	case *parser.BinaryExpr:
		if n.VectorMatching != nil && len(n.VectorMatching.Include) > 0 && steps > 1 {
			s.joins++
		}
	case *parser.Call:
		s.addRewrite(n)
	}
	switch {
	case depth > maxQueryDepth:
		return fmt.Errorf("the query is nested more than %d deep", maxQueryDepth)
	case steps > maxSubquerySteps:
		return fmt.Errorf("a subquery has more than %d steps; use a longer step", maxSubquerySteps)
	case steps*window > maxWindowReads:
		return errors.New("the query reads too long a window at too many steps; shorten the window or use a longer step")
	}
	for child := range parser.ChildrenIter(node) {
		if err := s.add(child, span, step, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) addRewrite(call *parser.Call) {
	if call.Func.Name != "label_replace" && call.Func.Name != "label_join" {
		return
	}
	name, text := literal(call.Args[1]), literal(call.Args[2])
	copies := strings.Count(text, "$")
	if call.Func.Name == "label_join" {
		copies = len(call.Args) - 3
	}
	s.rewrites++
	s.literalBytes += float64(len(name) + len(text))
	s.copies *= float64(max(1, copies))
}

func literal(arg parser.Node) (text string) {
	parser.Inspect(arg, func(node parser.Node, _ []parser.Node) error {
		if s, ok := node.(*parser.StringLiteral); ok {
			text = s.Val
		}
		return nil
	})
	return text
}

// madeLabelBytes bounds the labels that the query can add to a series whose own take size bytes.
func (s shape) madeLabelBytes(size float64) float64 {
	return s.rewrites * (size + s.copies*s.literalBytes + (s.copies-1)*limits.MaxLabelBytes)
}
