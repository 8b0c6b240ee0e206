package instrument

import (
	"context"

	"github.com/stopscope/stopscope/internal/capture"
)

// ContextWithLabel gives a label its value for the calls made with the returned context.
// The label must be declared by [WithLabels]. Its first 100 values are kept;
// later ones, and any longer than 64 bytes, are recorded as "other".
func ContextWithLabel(ctx context.Context, name, value string) context.Context {
	return capture.WithLabel(ctx, name, value)
}

// ContextWithFallback marks the calls made with the returned context as retries of a
// refusal on another model, so that the refusal counts as rescued. A retry that
// redeems a fallback credit token is recognised without it.
func ContextWithFallback(ctx context.Context) context.Context {
	return capture.WithFallback(ctx)
}
