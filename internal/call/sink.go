package call

import (
	"context"
	"sync/atomic"
)

// A Sink takes the record of each finished call.
type Sink interface {
	// Record runs inside the caller's own call, on any goroutine, so it must not wait.
	// The record is valid until it returns, and is not to be changed: keep a [Record.Clone].
	Record(ctx context.Context, r *Record)
}

// SinkFunc makes a Sink of a function.
type SinkFunc func(context.Context, *Record)

// Record implements Sink.
func (f SinkFunc) Record(ctx context.Context, r *Record) { f(ctx, r) }

// A Monitor is a Sink that also hears of what cannot wait for a record, or leaves none.
type Monitor interface {
	Sink
	// InFlight returns the count of open calls of one kind, which a source keeps up to date.
	InFlight(provider, operation string) *atomic.Int64
	// RateLimits takes what a response's headers said is left. It keeps no reference to limits.
	RateLimits(provider string, model Model, workspace string, limits []Headroom)
	// StoppedReading counts a body that was not read in full. The reason is a value of catalog.ReadLimit.
	StoppedReading(reason string)
	// PassedUnread counts a request that is no Claude call. The reason is a value of catalog.UnreadReason.
	PassedUnread(reason string)
}

// A Headroom is the state of one rate limit. The figures are left as text,
// since most are replaced by the next response's before anyone asks.
type Headroom struct {
	Resource         string
	Limit, Remaining string
}
