package instrument

import (
	"context"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/source/capture"
)

// ContextWithLabel gives a label its value for the calls made with the returned context.
// Any label goes into a call's record, and one declared by [WithLabels] onto the metrics too.
// There its first 100 values are kept; later ones, and any longer than 64 bytes, are "other".
func ContextWithLabel(ctx context.Context, name, value string) context.Context {
	return capture.WithLabel(ctx, name, value)
}

// ContextWithUser names the person or customer that the calls made with the returned context
// are for, in place of the request's metadata.user_id. It goes into records, never onto metrics.
func ContextWithUser(ctx context.Context, user string) context.Context {
	return capture.WithCaller(ctx, call.Caller{User: user})
}

// ContextWithSession names the conversation or task that the calls made with the
// returned context belong to. It goes into records, never onto metrics.
func ContextWithSession(ctx context.Context, session string) context.Context {
	return capture.WithCaller(ctx, call.Caller{Session: session})
}

// ContextWithFallback marks the calls made with the returned context as retries of a
// refusal on another model, so that the refusal counts as rescued. A retry that
// redeems a fallback credit token is recognised without it.
func ContextWithFallback(ctx context.Context) context.Context {
	return capture.WithFallback(ctx)
}
