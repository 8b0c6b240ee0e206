package access

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

const (
	here      = "127.0.0.1"
	elsewhere = "192.0.2.7"
	ssoProxy  = "10.1.2.3"
)

func testPolicy() *Policy {
	p := &Policy{Tokens: map[Digest]Principal{}, SSO: &SSO{
		UserHeader: "X-Forwarded-Email", GroupsHeader: "X-Forwarded-Groups", From: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, AdminGroups: []string{"platform"},
	}}
	for _, role := range []Role{Sender, Viewer, Admin} {
		p.Tokens[DigestOf("secret-of-"+string(role))] = Principal{"the " + string(role), role}
	}
	return p
}

// request takes a route's pattern, and headers in pairs.
func request(pattern, peer string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(pattern, " ")
	r := httptest.NewRequest(method, regexp.MustCompile(`\{.*?\}`).ReplaceAllString(strings.TrimSuffix(path, "{$}"), "x"), nil)
	r.RemoteAddr = net.JoinHostPort(peer, "50000")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r.WithContext(context.WithValue(r.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(here)}))
}

// ask returns the status, and who was admitted or why not.
func ask(g *Gate, r *http.Request) string {
	w := httptest.NewRecorder()
	g.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, Of(r)) })).ServeHTTP(w, r)
	return fmt.Sprint(w.Code, " ", w.Body)
}

// registeredRoutes finds each pattern with a method in the server's source.
func registeredRoutes(t *testing.T) map[string]bool {
	found, pattern := map[string]bool{}, regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE) /\S*$`)
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "access" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if literal, ok := n.(*ast.BasicLit); ok {
				if text, _ := strconv.Unquote(literal.Value); pattern.MatchString(text) && !strings.HasPrefix(text, "GET /-/") {
					found[text] = true
				}
			}
			_, computed := n.(*ast.BinaryExpr)
			return !computed
		})
		return nil
	})
	if err != nil || !found["POST /v1/logs"] {
		t.Fatalf("found %v: %v", found, err)
	}
	return found
}

func TestEveryRouteWithEveryCredential(t *testing.T) {
	all := registeredRoutes(t)
	for route := range all {
		if routes[route] == 0 {
			t.Errorf("%s has no role: add it to routes.go", route)
		}
	}
	for route := range routes {
		all[route] = true
	}
	const unlisted = "GET /api/v1/new"
	all[unlisted] = true

	open, closed := &Gate{}, &Gate{}
	closed.SetPolicy(testPolicy())
	prometheusPosts := regexp.MustCompile(`^POST /api/v1/(query|query_range|alerts|labels|label/\S+|series)$`)
	for route := range all {
		sends := strings.HasPrefix(route, "POST /v1/")
		reads := route != unlisted && route != "GET /api/v1/backup" && strings.HasPrefix(route, "GET ") || prometheusPosts.MatchString(route)
		for who, c := range map[string]struct {
			gate    *Gate
			request *http.Request
			allowed bool
			refusal string
		}{
			"this machine, by default":    {open, request(route, here), true, ""},
			"another machine, by default": {open, request(route, elsewhere), sends || route == "GET /metrics", "403"},
			"through a local proxy":       {open, request(route, here, "X-Forwarded-For", elsewhere), sends || route == "GET /metrics", "403"},
			"anonymous viewer":            {&Gate{Anonymous: Viewer}, request(route, elsewhere), sends || reads, "403"},
			"anonymous admin":             {&Gate{Anonymous: Admin}, request(route, elsewhere), true, ""},
			"this machine":                {closed, request(route, here), false, "401"},
			"wrong token":                 {closed, request(route, here, "Authorization", "Bearer secret-of-nobody"), false, "401"},
			"sender":                      {closed, request(route, here, "Authorization", "Bearer secret-of-sender"), sends, "403"},
			"viewer":                      {closed, request(route, elsewhere, "Authorization", "Bearer secret-of-viewer"), reads, "403"},
			"admin":                       {closed, request(route, elsewhere, "Authorization", "Bearer secret-of-admin"), true, ""},
			"signed in":                   {closed, request(route, ssoProxy, "X-Forwarded-Email", "ann"), reads, "403"},
			"headers from elsewhere":      {closed, request(route, elsewhere, "X-Forwarded-Email", "ann", "X-Forwarded-Groups", "platform"), false, "401"},
		} {
			want := c.refusal
			if c.allowed {
				want = "200"
			}
			if got := ask(c.gate, c.request); !strings.HasPrefix(got, want) {
				t.Errorf("%s, %s: got %s, want %s", route, who, got, want)
			}
		}
	}
}

func TestWhoIsAsking(t *testing.T) {
	open, closed := &Gate{}, &Gate{}
	closed.SetPolicy(testPolicy())
	const route, email, groups = "GET /api/v1/calls", "X-Forwarded-Email", "X-Forwarded-Groups"
	withPassword := func(password string) *http.Request {
		r := request(route, elsewhere)
		r.SetBasicAuth("anyone", password)
		return r
	}
	certified, certificate := request(route, elsewhere), &x509.Certificate{Subject: pkix.Name{CommonName: "ops"}}
	certified.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate}, VerifiedChains: [][]*x509.Certificate{{certificate}}}
	for i, c := range []struct {
		gate    *Gate
		request *http.Request
		want    string
	}{
		{open, request(route, "::1"), "{localhost admin}"},
		{open, request(route, elsewhere), "--web.anonymous-role=viewer"},
		{open, request("POST /api/v1/silences", elsewhere), "--web.anonymous-role=admin"},
		{open, withPassword("unchecked"), "403"},
		{open, certified, "{ops admin}"},
		{closed, certified, "401"},
		{closed, withPassword("secret-of-viewer"), "{the viewer viewer}"},
		{closed, withPassword(""), "access.tokens"},
		{closed, request(route, here, "Authorization", "bearer  secret-of-admin"), "{the admin admin}"},
		{closed, request(route+"?access_token=secret-of-admin", here), "401"},
		{closed, request(route, here, "Authorization", "Bearer secret-of-sender"), `needs the role viewer, and "the sender" is a sender`},
		{closed, request(route, ssoProxy, email, "ann", groups, "sales, platform"), "{ann admin}"},
		{closed, request(route, "::ffff:"+ssoProxy, email, "ann", groups, "sales", groups, "platform"), "{ann admin}"},
		{closed, request(route, ssoProxy, email, "ann", groups, "platform-fans"), "{ann viewer}"},
		{closed, request(route, ssoProxy, email, "ann", "Authorization", "Bearer the-providers-id-token"), "{ann viewer}"},
		{closed, request(route, ssoProxy, email, "boss", email, "ann"), "401"},
		{closed, request(route, ssoProxy, groups, "platform"), "401"},
		{closed, request(route, elsewhere, email, "ann", "X-Forwarded-For", ssoProxy), elsewhere + " is not in access.sso.from"},
		{closed, request("GET /assets/../api/v1/backup", ssoProxy, email, "ann"), "403"},
	} {
		if got := ask(c.gate, c.request); !strings.Contains(got, c.want) {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestAuditNamesTheActorAtAnyLogLevel(t *testing.T) {
	var log strings.Builder
	g := &Gate{Log: zerolog.New(&log).Level(zerolog.ErrorLevel)}
	g.SetPolicy(testPolicy())
	g.Guard(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { Audit(r, "backup").Send() })).
		ServeHTTP(httptest.NewRecorder(), request("GET /api/v1/backup", elsewhere, "Authorization", "Bearer secret-of-admin"))
	if want := `{"level":"info","message":"audit","action":"backup","by":"the admin","client":"192.0.2.7:50000"}` + "\n"; log.String() != want {
		t.Errorf("the log has %s", log.String())
	}
}
