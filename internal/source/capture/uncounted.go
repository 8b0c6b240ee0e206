package capture

import (
	"cmp"
	"net/http"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
	"github.com/stopscope/stopscope/internal/wire"
)

// A Go program may use one client for all its traffic, so the library looks at Claude calls alone.
// Whatever goes through the proxy was meant for Claude's provider: there the rest shows as unread,
// and a spend limit counts on any route, since it stops the Claude calls too.

// Why a request passed unread: values of catalog.UnreadReason.
const (
	unreadRoute  = "route"
	unreadModel  = "model"
	unreadMethod = "method"
)

func (t *Transport) isProxy() bool { return t.config.Source == call.FromProxy }

// passUnread sends a request that is no Claude call.
func (t *Transport) passUnread(req *http.Request, route wire.Route) (*http.Response, error) {
	if !t.isProxy() {
		return t.base.RoundTrip(req)
	}
	reason := unreadRoute
	if route.OtherVendor {
		reason = unreadModel
	} else if req.Method != http.MethodPost {
		reason = unreadMethod
	}
	t.config.Monitor(t.jobOf(req.Context())).PassedUnread(reason)

	start := t.config.Now()
	resp, err := t.base.RoundTrip(req)
	if err != nil || resp == nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	a := newAttempt(t, req, wire.Route{Operation: call.OpOther, Provider: cmp.Or(t.config.Provider, route.Provider, wire.ProviderOf(req.URL))})
	a.start = start
	return a.incoming(resp, nil), nil
}

// knownAsClaude reports whether the route or the request says so.
func (a *attempt) knownAsClaude() bool {
	if a.route.Dialect.AnyVendor() {
		return modelname.IsClaude(a.asked())
	}
	return a.route.Operation != call.OpOther
}

// modelFound lets a chat call show as in flight, now that its request has named a model.
func (a *attempt) modelFound() {
	a.inner.mu.Lock()
	defer a.inner.mu.Unlock()
	a.showInFlight(a.inner.open == 0 && !a.over.Load())
}

// counts reports whether a finished attempt's record is to be delivered. It may change the operation.
func (a *attempt) counts(r *call.Record, answeredBy string) bool {
	if a.knownAsClaude() || a.route.Dialect.AnyVendor() && modelname.IsClaude(answeredBy) {
		return true
	}
	if !a.transport.isProxy() {
		return false
	}
	if a.route.Dialect.AnyVendor() {
		a.monitor.PassedUnread(unreadModel)
	}
	r.Operation, r.Attempts = call.OpOther, nil
	return r.Error.Class == call.SpendLimit
}
