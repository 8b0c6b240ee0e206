package metrics

import (
	"context"

	"github.com/stopscope/stopscope/internal/call"
)

// CountTurn measures only what linking found, for a call that was counted before it was linked.
func (c *Counter) CountTurn(ctx context.Context, r *call.Record, declared []string) {
	one, proof := counting{Counter: c, ctx: ctx, record: r, origin: c.originOf(r, declared)}, unproven
	if r.Outcome == call.Completed {
		proof = askedAndAnswered
	}
	one.countTurn(c.model(r.Model, proof))
}
