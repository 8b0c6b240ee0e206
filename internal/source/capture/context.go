package capture

import (
	"cmp"
	"context"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
)

type (
	callerKey   struct{}
	labelKey    struct{}
	fallbackKey struct{}
	attemptKey  struct{}
)

// WithCaller says who makes the requests made with the context. What it leaves empty is
// as the context had it, or else as the request itself says. Labels go by [WithLabel].
func WithCaller(ctx context.Context, c call.Caller) context.Context {
	earlier := callerOf(ctx)
	c.Job, c.Version, c.Key = cmp.Or(c.Job, earlier.Job), cmp.Or(c.Version, earlier.Version), cmp.Or(c.Key, earlier.Key)
	c.User, c.Session = cmp.Or(c.User, earlier.User), cmp.Or(c.Session, earlier.Session)
	return context.WithValue(ctx, callerKey{}, &c)
}

var nobody call.Caller

func callerOf(ctx context.Context) *call.Caller {
	if c, ok := ctx.Value(callerKey{}).(*call.Caller); ok {
		return c
	}
	return &nobody
}

func (t *Transport) jobOf(ctx context.Context) string { return cmp.Or(callerOf(ctx).Job, t.config.Job) }

// labelList holds a context's labels, the latest first.
type labelList struct {
	call.Label
	earlier *labelList
}

// WithLabel gives a label its value for the requests made with the context.
func WithLabel(ctx context.Context, name, value string) context.Context {
	earlier, _ := ctx.Value(labelKey{}).(*labelList)
	return context.WithValue(ctx, labelKey{}, &labelList{call.Label{Name: name, Value: call.CleanText(value)}, earlier})
}

// appendLabels adds the latest value of each of the context's labels, and reports whether any had to be left out.
func appendLabels(ctx context.Context, labels []call.Label, declared []string) (_ []call.Label, clipped bool) {
	room := call.MaxLabels - len(declared)
	latest, _ := ctx.Value(labelKey{}).(*labelList)
	for l := latest; l != nil; l = l.earlier {
		switch {
		case slices.ContainsFunc(labels, func(later call.Label) bool { return later.Name == l.Name }):
		case slices.Contains(declared, l.Name):
			labels = append(labels, l.Label)
		case room > 0 && call.IsLabelName(l.Name):
			labels, room = append(labels, l.Label), room-1
		default:
			clipped = true
		}
	}
	return slices.DeleteFunc(labels, func(l call.Label) bool { return l.Value == "" }), clipped
}

// WithFallback marks the requests made with the context as retries of a refusal.
func WithFallback(ctx context.Context) context.Context {
	return context.WithValue(ctx, fallbackKey{}, true)
}

func isFallback(ctx context.Context) bool { return ctx.Value(fallbackKey{}) != nil }

// Value lets a transport further in find this attempt. The attempt stands in for a
// context.WithValue, which would be one more allocation.
func (a *attempt) Value(key any) any {
	if key == (attemptKey{}) {
		return a
	}
	return a.Context.Value(key)
}

func attemptOf(ctx context.Context) *attempt {
	a, _ := ctx.Value(attemptKey{}).(*attempt)
	return a
}
