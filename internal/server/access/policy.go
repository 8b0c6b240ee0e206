package access

import (
	"crypto/sha256"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// A Policy is the configuration's access section.
type Policy struct {
	Tokens map[Digest]Principal
	// SSO is nil without an authenticating proxy.
	SSO *SSO
}

// A Digest stands for a token, so that neither the time of a look-up nor a dump of the policy gives one away.
type Digest [sha256.Size]byte

// DigestOf returns a token's digest.
func DigestOf(token string) Digest { return sha256.Sum256([]byte(token)) }

// holder takes the token as a password too, since that is what a browser can ask for.
func (p *Policy) holder(r *http.Request) (Principal, bool) {
	_, token, isBasic := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	who, ok := p.Tokens[DigestOf(token)]
	return who, ok
}

// identify returns whom a token or the authenticating proxy names.
func (p *Policy) identify(r *http.Request) (Principal, bool) {
	if p == nil {
		return Principal{}, false
	}
	if who, ok := p.holder(r); ok || p.SSO == nil {
		return who, ok
	}
	return p.SSO.user(r)
}

// SSO describes an authenticating proxy.
type SSO struct {
	UserHeader, GroupsHeader string
	// From holds the proxy's addresses. Anyone else could write the headers.
	From        []netip.Prefix
	AdminGroups []string
}

func (s *SSO) trusts(peer netip.Addr) bool {
	return slices.ContainsFunc(s.From, func(network netip.Prefix) bool { return network.Contains(peer) })
}

func (s *SSO) user(r *http.Request) (Principal, bool) {
	names := r.Header.Values(s.UserHeader)
	// Of two names, one came from the client.
	if len(names) != 1 || names[0] == "" || !s.trusts(peerOf(r)) {
		return Principal{}, false
	}
	who := Principal{Name: call.CleanText(names[0]), Role: Viewer}
	for group := range strings.SplitSeq(strings.Join(r.Header.Values(s.GroupsHeader), ","), ",") {
		if slices.Contains(s.AdminGroups, strings.TrimSpace(group)) {
			who.Role = Admin
		}
	}
	return who, true
}

func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap().WithZone("")
}

// IsFromThisMachine is false for what a proxy on this machine passes on, where that can be seen:
// a service mesh calls from loopback but to the outer address, and most other proxies add a header.
func IsFromThisMachine(r *http.Request) bool {
	own, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	forwarded := r.Header["Forwarded"] != nil || r.Header["X-Forwarded-For"] != nil || r.Header["X-Real-Ip"] != nil
	return peerOf(r).IsLoopback() && own != nil && own.IP.IsLoopback() && !forwarded
}
