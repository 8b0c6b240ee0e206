package capture

import (
	"context"

	"github.com/stopscope/stopscope/internal/sink/metrics"
)

type (
	labelKey    struct{}
	fallbackKey struct{}
	callKey     struct{}
)

// labelValues lists a context's labels, the latest first.
type labelValues struct {
	metrics.UserLabel
	earlier *labelValues
}

// WithLabel gives a declared label its value for the requests made with the context.
func WithLabel(ctx context.Context, name, value string) context.Context {
	earlier, _ := ctx.Value(labelKey{}).(*labelValues)
	return context.WithValue(ctx, labelKey{}, &labelValues{metrics.UserLabel{Name: name, Value: value}, earlier})
}

// appendLabels adds each declared label that has a value in ctx.
func appendLabels(ctx context.Context, labels []metrics.UserLabel, declared []string) []metrics.UserLabel {
	if len(declared) == 0 {
		return labels
	}
	latest, _ := ctx.Value(labelKey{}).(*labelValues)
	for _, name := range declared {
		l := latest
		for l != nil && l.Name != name {
			l = l.earlier
		}
		if l != nil && l.Value != "" {
			labels = append(labels, l.UserLabel)
		}
	}
	return labels
}

// WithFallback marks the requests made with the context as retries of a refusal.
func WithFallback(ctx context.Context) context.Context {
	return context.WithValue(ctx, fallbackKey{}, true)
}

func isFallback(ctx context.Context) bool { return ctx.Value(fallbackKey{}) != nil }

// Value lets a transport further in find this call. The call stands in for a
// context.WithValue, which would be one more allocation.
func (c *attempt) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func callOf(ctx context.Context) *attempt {
	c, _ := ctx.Value(callKey{}).(*attempt)
	return c
}
