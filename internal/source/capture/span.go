package capture

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/stopscope/stopscope/internal/call"
)

// markCounted keeps the SDK's own span from counting the call again. A program may export
// metrics and traces but no records, and the server then has no request id to join them by.
func markCounted(ctx context.Context) {
	span := trace.SpanFromContext(ctx)
	if named, ok := span.(interface{ Name() string }); ok && named.Name() == call.SDKSpan {
		span.SetAttributes(attribute.Bool(call.CountedAttribute, true))
	}
}
