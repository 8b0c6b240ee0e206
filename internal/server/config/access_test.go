package config

import (
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/server/access"
)

func loadAccess(t *testing.T, section string) (*File, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.yaml": "access: " + section, "two.txt": "\ufeff# Laptops\rSECRET-0123456789-a\r\n\r\n SECRET-0123456789-b ", "short.txt": "SECRET", "empty.txt": "",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "a.yaml"))
}

func TestAccessIsRead(t *testing.T) {
	file, err := loadAccess(t, `{tokens: [{name: laptops, role: sender, file: two.txt}],
  sso: {user_header: X-User, groups_header: X-Groups, from: [10.0.0.0/8, "::1"], admin_groups: [platform, 42]}}`)
	if err != nil {
		t.Fatal(err)
	}
	laptops := access.Principal{Name: "laptops", Role: access.Sender}
	want := &access.Policy{
		Tokens: map[access.Digest]access.Principal{access.DigestOf("SECRET-0123456789-a"): laptops, access.DigestOf("SECRET-0123456789-b"): laptops},
		SSO: &access.SSO{
			UserHeader: "X-User", GroupsHeader: "X-Groups", AdminGroups: []string{"platform", "42"},
			From: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		},
	}
	if !reflect.DeepEqual(file.Access, want) {
		t.Errorf("got %+v with %+v", file.Access, file.Access.SSO)
	}
}

func TestMistakesInAccessAreNamedWithoutTheToken(t *testing.T) {
	for section, want := range map[string]string{
		``:             "nobody could get in",
		`{tokens: []}`: "nobody could get in",
		`{tokens: [{name: a, role: owner, file: two.txt}]}`:                                         "want sender, viewer or admin",
		`{tokens: [{name: a, file: two.txt}]}`:                                                      "want a name, a role and a file",
		`{tokens: [{name: a, role: admin, token: SECRET}]}`:                                         "not one of name, role, file",
		`{tokens: [{name: a, role: admin, file: SECRET}]}`:                                          "want the path of a file",
		`{tokens: [{name: a, role: admin, file: short.txt}]}`:                                       "16 or more",
		`{tokens: [{name: a, role: admin, file: empty.txt}]}`:                                       "holds no token",
		`{tokens: [{name: a, role: sender, file: two.txt}, {name: b, role: admin, file: two.txt}]}`: `shares a token with "a"`,
		`{sso: {user_header: X-User}}`:                                                              "from is missing",
		`{sso: {user_header: X-User, from: []}}`:                                                    "want an address or a range",
		`{sso: {user_header: X-User, from: proxy.internal}}`:                                        "want an address or a range",
		`{sso: {from: 10.0.0.1}}`:                                                                   "user_header is missing",
		`{sso: {user_header: "X User", from: 10.0.0.1}}`:                                            "want a header's name",
		`{sso: {user_header: X-User, from: 10.0.0.1, admin_groups: ops}}`:                           "needs groups_header",
	} {
		if _, err := loadAccess(t, section); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v, want %s", section, err, want)
		}
	}
}
