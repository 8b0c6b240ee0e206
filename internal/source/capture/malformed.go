package capture

import (
	"slices"
	"strings"
)

// malformedErrors are what net/http says, in HTTP/1 and HTTP/2, of a request that it will not send. Its errors have no types.
var malformedErrors = []string{
	"net/http: invalid header", "net/http: invalid trailer", "net/http: invalid method", "net/http: can't write control character",
	"unsupported protocol scheme", "http: no Host in request URL", "http: nil Request", "invalid Host header", "invalid Trailer key",
	"http: ContentLength=", "http: Request.ContentLength=", "request body larger than specified content length",
	"invalid HTTP header", "invalid HTTP trailer", "invalid request :path",
	"invalid Connection request header", "invalid Upgrade request header", "invalid Transfer-Encoding request header",
	"request header list larger than peer's advertised limit",
}

func isMalformed(err error) bool {
	text := err.Error()
	return slices.ContainsFunc(malformedErrors, func(words string) bool { return strings.Contains(text, words) })
}
