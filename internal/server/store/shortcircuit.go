package store

import (
	"context"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// The engine evaluates both sides of every `and`. The dashboards count with several of the form
// `costly and rare`, where the left reads a whole window and the right is nearly always empty.

// A preparer makes a query of a text, for the times that a request asks about.
type preparer func(text string) (promql.Query, error)

// shortCircuit empties both sides of each `and` whose right side gives nothing. It does
// not look inside a right side, so no part of a query is evaluated more than twice.
func shortCircuit(ctx context.Context, node parser.Node, prepare preparer) error {
	switch n := node.(type) {
	case *parser.SubqueryExpr:
		return nil // What is inside runs at other times.
	case *parser.BinaryExpr:
		if n.Op != parser.LAND {
			break
		}
		empty, err := givesNothing(ctx, n.RHS, prepare)
		if err != nil {
			return err
		}
		if !empty {
			return shortCircuit(ctx, n.LHS, prepare)
		}
		n.LHS, n.RHS = nothing(), nothing()
		return nil
	}
	for child := range parser.ChildrenIter(node) {
		if err := shortCircuit(ctx, child, prepare); err != nil {
			return err
		}
	}
	return nil
}

func givesNothing(ctx context.Context, expr parser.Expr, prepare preparer) (bool, error) {
	query, err := prepare(expr.String())
	if err != nil {
		return false, err
	}
	defer query.Close()
	if m, ok := ctx.Value(meterKey{}).(*meter); ok {
		defer m.refundTo(m.bytes, m.series)
	}
	result := query.Exec(ctx)
	switch series := result.Value.(type) {
	case promql.Vector:
		return len(series) == 0, result.Err
	case promql.Matrix:
		return len(series) == 0, result.Err
	}
	return false, result.Err
}

// nothing is `vector(0) > 0`.
func nothing() parser.Expr {
	zero := &parser.NumberLiteral{}
	return &parser.BinaryExpr{Op: parser.GTR, LHS: &parser.Call{Func: parser.Functions["vector"], Args: parser.Expressions{zero}}, RHS: zero}
}
