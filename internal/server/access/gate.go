package access

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
)

// A Gate stands before every route but the probes.
type Gate struct {
	// Anonymous is the role that needs no credential. It may be empty.
	Anonymous Role
	// HasPasswords reports whether the web configuration has any. Only Bypass needs it.
	HasPasswords func() bool
	Log          zerolog.Logger

	policy atomic.Pointer[Policy]
}

// SetPolicy takes nil for a configuration with no access section.
func (g *Gate) SetPolicy(p *Policy) { g.policy.Store(p) }

type viaPasswordsKey struct{}

// Bypass takes a request around the web configuration's password check if a token or the authenticating proxy vouches for it.
func (g *Gate) Bypass(passwordCheck, behindIt http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, known := g.policy.Load().identify(r); known && g.HasPasswords() {
			behindIt.ServeHTTP(w, r)
		} else {
			passwordCheck.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), viaPasswordsKey{}, true)))
		}
	})
}

// Guard refuses what the asker's role does not allow.
func (g *Gate) Guard(next http.Handler) http.Handler {
	refusals := g.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		policy, needed := g.policy.Load(), neededFor(r)
		who, known := g.identify(policy, r)
		allowed := permissions[who.Role] | permissions[g.Anonymous]
		if policy == nil {
			allowed |= send | scrape
		}
		if allowed&needed != 0 {
			if g.Anonymous == Admin {
				who.Role = Admin
			}
			next.ServeHTTP(w, admit(r, who, &g.Log))
			return
		}

		role := needed.leastRole()
		// The path is left out, since a client may have put its token there.
		refusals.Warn().Str("client", r.RemoteAddr).Str("by", who.Name).Str("needs", string(role)).Msg("a request was refused")
		if known {
			http.Error(w, fmt.Sprintf("This needs the role %s, and %q is a %s.", role, who.Name, who.Role), http.StatusForbidden)
		} else {
			refuseStranger(w, r, policy, role)
		}
	})
}

func (g *Gate) identify(policy *Policy, r *http.Request) (_ Principal, known bool) {
	if who, ok := policy.identify(r); ok {
		return who, true
	}
	if user, _, ok := r.BasicAuth(); ok && r.Context().Value(viaPasswordsKey{}) != nil && g.HasPasswords() {
		return Principal{call.CleanText(user), Admin}, true
	}
	switch {
	case policy != nil:
	case r.TLS != nil && len(r.TLS.VerifiedChains) > 0:
		return Principal{cmp.Or(call.CleanText(r.TLS.PeerCertificates[0].Subject.CommonName), "client certificate"), Admin}, true
	case IsFromThisMachine(r):
		return Principal{"localhost", Admin}, true
	}
	return Principal{"anonymous", g.Anonymous}, false
}

// refuseStranger says what to set.
func refuseStranger(w http.ResponseWriter, r *http.Request, policy *Policy, role Role) {
	switch {
	case policy == nil:
		http.Error(w, fmt.Sprintf("This needs the role %s, which other machines do not have by default: add tokens or sso under access "+
			"in the --config file, or give it to everyone with --web.anonymous-role=%[1]s.", role), http.StatusForbidden)
	case policy.SSO != nil && r.Header.Get(policy.SSO.UserHeader) != "" && !policy.SSO.trusts(peerOf(r)):
		http.Error(w, fmt.Sprintf("The user in %s is not believed, because %s is not in access.sso.from.",
			policy.SSO.UserHeader, peerOf(r)), http.StatusUnauthorized)
	case len(policy.Tokens) == 0:
		http.Error(w, fmt.Sprintf("This needs the role %s: come through the authenticating proxy, which must send %s once, "+
			"or add access.tokens to the --config file.", role, policy.SSO.UserHeader), http.StatusUnauthorized)
	default:
		w.Header()["Www-Authenticate"] = []string{`Basic realm="Stopscope"`, `Bearer realm="Stopscope"`}
		http.Error(w, fmt.Sprintf("This needs a token with the role %s, from access.tokens in the --config file: "+
			"send it as Authorization: Bearer, or give it as the password in a browser.", role), http.StatusUnauthorized)
	}
}
