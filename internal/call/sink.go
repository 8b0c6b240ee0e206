package call

import "context"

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
