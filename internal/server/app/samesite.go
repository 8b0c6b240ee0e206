package app

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/server/proxy"
	"github.com/stopscope/stopscope/internal/wire"
)

// sameSiteOnly keeps a page on another site from reading or posting. Such a page can point
// its own name at this machine, so a request must name an IP address, localhost or a known host.
func sameSiteOnly(hosts []string, next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := bareHost(r.Host)
		if _, err := netip.ParseAddr(host); err != nil && !isKnown(hosts, host) {
			http.Error(w, "This host name is not allowed. Start the exporter with --web.allowed-host set to it.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// notFromOtherSites keeps a web page from making calls, which would be counted and could page someone.
// Only browsers send an Origin. Desktop programs and extensions have schemes of their own.
func notFromOtherSites(hosts []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := wire.First(r.Header, "Origin")
		scheme, host, _ := strings.Cut(origin, "://")
		if (scheme == "http" || scheme == "https" || origin == "null") && !isKnown(hosts, bareHost(host)) {
			proxy.WriteError(w, http.StatusForbidden, "permission_error",
				"Stopscope's proxy takes no calls from this web page. Start the exporter with --web.allowed-host set to the page's host.")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isKnown(hosts []string, host string) bool {
	return isThisMachine(host) || slices.ContainsFunc(hosts, func(known string) bool { return known == "*" || host != "" && bareHost(known) == host })
}

func isThisMachine(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func bareHost(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.ToLower(strings.Trim(hostPort, "[]."))
}
