package proxy

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/text/encoding/charmap"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/server/config"
	"github.com/stopscope/stopscope/internal/source/capture"
	"github.com/stopscope/stopscope/internal/wire"
)

const (
	ownPrefix   = "Stopscope-"
	labelPrefix = "Label-"
)

// readCaller returns a request's context with what a Go caller would put there. The
// request's headers count first, then the job of its base URL, then its key's entry.
func readCaller(r *http.Request, job string, keys map[string]config.Key) context.Context {
	ctx, caller := r.Context(), call.Caller{Job: job}
	var entry config.Key
	if token := wire.First(r.Header, tokenHeader); len(keys) > 0 || token != "" {
		if caller.Key = identity.KeyOf(r.Header); caller.Key == "" {
			caller.Key = identity.Fingerprint(token)
		}
		entry = keys[caller.Key]
		caller.Job = cmp.Or(job, entry.Job)
	}
	for _, label := range entry.Labels {
		ctx = capture.WithLabel(ctx, label.Name, label.Value)
	}
	ctx = takeMarks(ctx, r.Header, &caller)
	if entry.Name != "" {
		ctx = capture.WithLabel(ctx, config.KeyNameLabel, entry.Name)
	}
	if cmp.Or(caller.Job, caller.Key, caller.Version, caller.User, caller.Session) != "" {
		ctx = capture.WithCaller(ctx, caller)
	}
	if wire.First(r.Header, "Traceparent") != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(r.Header))
	}
	return ctx
}

// takeMarks reads and removes the headers meant for Stopscope.
func takeMarks(ctx context.Context, headers http.Header, caller *call.Caller) context.Context {
	for header, values := range headers {
		name, own := strings.CutPrefix(header, ownPrefix)
		if !own {
			continue
		}
		delete(headers, header)
		value := headerText(values[0])
		switch label, isLabel := strings.CutPrefix(name, labelPrefix); {
		case value == "":
		case isLabel:
			// Some proxies drop headers with an underscore, so a hyphen may stand for one.
			ctx = capture.WithLabel(ctx, strings.ReplaceAll(strings.ToLower(label), "-", "_"), value)
		case name == "Job":
			caller.Job = value
		case name == "Version":
			caller.Version = value
		case name == "User":
			caller.User = value
		case name == "Session":
			caller.Session = value
		case name == "Fallback":
			if marked, _ := strconv.ParseBool(value); marked {
				ctx = capture.WithFallback(ctx)
			}
		}
	}
	return ctx
}

// headerText reads a header's value. Go and curl send UTF-8; Node's fetch and Python's http.client send Latin-1.
func headerText(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	text, _ := charmap.ISO8859_1.NewDecoder().String(value) // Every byte is a character.
	return text
}
