package capture

import (
	"errors"
	"net/http"
	"reflect"
	"sync"

	"github.com/stopscope/stopscope/internal/wire"
)

// Where transports of one group are stacked, the innermost counts, as it alone sees every
// attempt, and it does so with the outermost's settings. But middleware between them may
// also make calls of its own, with the same context. So an outer attempt stands down only
// once it is plain that an inner one carried its request, or gave it its answer.

// innerAttempts is what an attempt knows of those made on its way.
type innerAttempts struct {
	mu   sync.Mutex
	open int
	seen []innerResult
}

type innerResult struct {
	request *http.Request
	header  http.Header
	failed  bool
	err     error
}

// maxInnerResults keeps the latest, which are the ones that a retry loop returns.
const maxInnerResults = 16

// outerOf finds the nearest attempt that a request may be a part of.
func outerOf(req *http.Request, group *Group, operation string) *attempt {
	for outer := attemptOf(req.Context()); outer != nil; outer = attemptOf(outer.Context) {
		if outer.group == group && outer.route.Operation == operation {
			return outer
		}
	}
	return nil
}

// innerBegan keeps one call from showing as two in flight.
func (a *attempt) innerBegan(req *http.Request) {
	if u, ok := req.Body.(*upload); ok && u.request == &a.request {
		a.drop()
	}
	a.inner.mu.Lock()
	defer a.inner.mu.Unlock()
	a.inner.open++
	a.showInFlight(false)
}

func (a *attempt) innerEnded() {
	a.inner.mu.Lock()
	defer a.inner.mu.Unlock()
	a.inner.open--
	a.showInFlight(a.inner.open == 0 && !a.over.Load())
}

// showInFlight needs the lock of a.inner.
func (a *attempt) showInFlight(show bool) {
	if show = show && a.knownAsClaude(); show && !a.shown {
		a.inFlight.Add(1)
	} else if !show && a.shown {
		a.inFlight.Add(-1)
	}
	a.shown = show
}

// tellOuter passes on what an attempt got.
func (a *attempt) tellOuter(resp *http.Response, err error) {
	result := innerResult{request: a.original, err: err, failed: resp == nil || resp.StatusCode >= http.StatusBadRequest}
	if resp != nil {
		result.header = resp.Header
	}
	for outer := a.outer; outer != nil; outer = outer.outer {
		outer.inner.mu.Lock()
		seen := outer.inner.seen
		outer.inner.seen = append(seen[max(0, len(seen)+1-maxInnerResults):], result)
		outer.inner.mu.Unlock()
	}
}

// countedInside reports whether what an attempt got came from an inner one.
func (a *attempt) countedInside(resp *http.Response, err error) bool {
	a.inner.mu.Lock()
	defer a.inner.mu.Unlock()
	for _, r := range a.inner.seen {
		switch {
		case resp != nil:
			if resp.Request == r.request || sameResponse(resp.Header, r.header) {
				return true
			}
		case r.err != nil && errors.Is(err, r.err):
			return true
		// A retry loop that gives up may return an error of its own.
		case r.failed && r.request.ContentLength == a.original.ContentLength && r.request.URL.Path == a.original.URL.Path:
			return true
		}
	}
	return false
}

func sameResponse(a, b http.Header) bool {
	id := wire.HeadOf(http.StatusOK, a).RequestID
	return b != nil && reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() || id != "" && id == wire.HeadOf(http.StatusOK, b).RequestID
}
