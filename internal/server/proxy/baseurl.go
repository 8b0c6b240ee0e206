package proxy

import (
	"net/url"
	"regexp"
	"strings"
)

// A basePath is what a client's base URL adds to the proxy's address: /via/NAME and /job/NAME, in either order.
type basePath struct {
	via, job       string
	hasVia, hasJob bool
	// path is both, escaped as they came.
	path string
}

// innerJob finds the end of a base URL that has a path of its own, such as /v1/job/NAME, by the API's path after it.
var innerJob = regexp.MustCompile(`/job/[^/]+/+(v1|messages|chat|models?|projects)(/|$)`)

// cutBase removes the base path from u.
func cutBase(u *url.URL) (b basePath) {
	for {
		switch {
		case !b.hasVia && strings.HasPrefix(u.Path, "/via/"):
			b.via, b.hasVia = b.cutPair(u, 0), true
		case b.hasJob || !strings.Contains(u.Path, "/job/"):
			return b
		case strings.HasPrefix(u.Path, "/job/"):
			b.job, b.hasJob = b.cutPair(u, 0), true
		default:
			if at := innerJob.FindStringIndex(u.EscapedPath()); at != nil {
				b.job = b.cutPair(u, at[0])
			}
			return b
		}
	}
}

// cutPair removes the two segments at an offset in the escaped path, and returns the second.
func (b *basePath) cutPair(u *url.URL, at int) string {
	path := u.EscapedPath()
	word, rest, _ := strings.Cut(path[at+1:], "/")
	escaped, rest, _ := strings.Cut(rest, "/")
	b.path += "/" + word + "/" + escaped
	// A base URL that ends in a slash gives two in some clients.
	u.RawPath = path[:at+1] + strings.TrimLeft(rest, "/")
	u.Path, _ = url.PathUnescape(u.RawPath) // EscapedPath is well-formed.
	name, _ := url.PathUnescape(escaped)
	return name
}
