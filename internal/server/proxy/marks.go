package proxy

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/text/encoding/charmap"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/capture"
	"github.com/stopscope/stopscope/internal/wire"
)

const (
	ownPrefix   = "Stopscope-"
	labelPrefix = "Label-"
)

// cutSegments removes /word/NAME from the start of a path, and returns the name or "".
func cutSegments(u *url.URL, word string) string {
	if !strings.HasPrefix(u.Path, "/"+word+"/") {
		return ""
	}
	escaped, rest, _ := strings.Cut(strings.TrimPrefix(u.EscapedPath(), "/"+word+"/"), "/")
	name, _ := url.PathUnescape(escaped) // EscapedPath is well-formed.
	// A base URL that ends in a slash gives two in some clients.
	u.RawPath = "/" + strings.TrimLeft(rest, "/")
	u.Path, _ = url.PathUnescape(u.RawPath)
	return name
}

// readMarks turns the headers meant for Stopscope into what a Go caller would put in
// the context, and removes them from out. job is for a request whose headers name none.
func readMarks(out *http.Request, job string) *http.Request {
	ctx, caller := out.Context(), call.Caller{Job: job}
	for header, values := range out.Header {
		name, own := strings.CutPrefix(header, ownPrefix)
		if !own {
			continue
		}
		delete(out.Header, header)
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
	if caller.Job+caller.Version+caller.User+caller.Session != "" {
		ctx = capture.WithCaller(ctx, caller)
	}
	if wire.First(out.Header, "Traceparent") != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(out.Header))
	}
	if ctx == out.Context() {
		return out
	}
	return out.WithContext(ctx)
}

// headerText reads a header's value. Go and curl send UTF-8; Node's fetch and Python's http.client send Latin-1.
func headerText(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	text, _ := charmap.ISO8859_1.NewDecoder().String(value) // Every byte is a character.
	return text
}
