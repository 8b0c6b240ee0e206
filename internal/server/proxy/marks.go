package proxy

import (
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/stopscope/stopscope/internal/capture"
	"github.com/stopscope/stopscope/internal/wire"
)

const (
	ownPrefix      = "Stopscope-"
	labelPrefix    = ownPrefix + "Label-"
	fallbackHeader = ownPrefix + "Fallback"
)

// marks turns the headers meant for Stopscope into what a Go caller would put in the context.
type marks struct {
	// labelOf is by canonical header name.
	labelOf map[string]string
}

func newMarks(labels []string) marks {
	m := marks{map[string]string{}}
	for _, name := range labels {
		// Some proxies drop headers with an underscore, so a hyphen may stand for one.
		m.labelOf[http.CanonicalHeaderKey(labelPrefix+name)] = name
		m.labelOf[http.CanonicalHeaderKey(labelPrefix+strings.ReplaceAll(name, "_", "-"))] = name
	}
	return m
}

// apply also removes those headers from out.
func (m marks) apply(out *http.Request) *http.Request {
	ctx := out.Context()
	for header, values := range out.Header {
		if !strings.HasPrefix(header, ownPrefix) {
			continue
		}
		delete(out.Header, header)
		if label, ok := m.labelOf[header]; ok {
			ctx = capture.WithLabel(ctx, label, values[0])
		} else if marked, _ := strconv.ParseBool(values[0]); marked && header == fallbackHeader {
			ctx = capture.WithFallback(ctx)
		}
	}
	if wire.First(out.Header, "Traceparent") != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(out.Header))
	}
	if ctx == out.Context() {
		return out
	}
	return out.WithContext(ctx)
}
