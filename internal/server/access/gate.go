package access

import (
	"cmp"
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
	// HasPasswords reports whether the web configuration checks passwords before the gate is reached. It may be nil.
	HasPasswords func() bool
	Log          zerolog.Logger

	policy atomic.Pointer[Policy]
}

// SetPolicy takes nil for a configuration with no access section.
func (g *Gate) SetPolicy(p *Policy) { g.policy.Store(p) }

// Knows reports whether a token or the authenticating proxy vouches for a request, which then needs no password.
func (g *Gate) Knows(r *http.Request) bool {
	_, ok := g.policy.Load().identify(r)
	return ok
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
		status, reason := http.StatusForbidden, fmt.Sprintf("This needs the role %s, and %q is a %s.", role, who.Name, who.Role)
		switch {
		case policy == nil:
			reason = fmt.Sprintf("This needs the role %s, which other machines do not have by default: "+
				"add tokens or sso under access in the --config file, or open it to all with --web.anonymous-role=%[1]s.", role)
		case !known:
			status, reason = http.StatusUnauthorized, fmt.Sprintf("This needs a token with the role %s, from access.tokens in the --config file: "+
				"send it as Authorization: Bearer, or give it as the password in a browser.", role)
			w.Header()["Www-Authenticate"] = []string{`Bearer realm="Stopscope"`, `Basic realm="Stopscope"`}
		}
		// The path is left out, since a client may have put its token there.
		refusals.Warn().Str("client", r.RemoteAddr).Str("by", who.Name).Str("needs", string(role)).Msg("a request was refused")
		http.Error(w, reason, status)
	})
}

func (g *Gate) identify(policy *Policy, r *http.Request) (_ Principal, known bool) {
	if who, ok := policy.identify(r); ok {
		return who, true
	}
	if user, _, ok := r.BasicAuth(); ok && g.HasPasswords != nil && g.HasPasswords() {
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
