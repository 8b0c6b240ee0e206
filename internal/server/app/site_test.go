package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWebConfigurationThatProtectsNothingIsReported(t *testing.T) {
	const warning = "--web.config.file turns on neither"
	for text, want := range map[string]bool{
		"":                                      true,
		"# basic_auth_users:\n":                 true,
		"basic_auth_users:\n":                   true,
		"http_server_config:\n  http2: false\n": true,
		"basic_auth_users:\n  ops: $2y$04$01234567890123456789012345678901234567890123456789012\n": false,
	} {
		path := filepath.Join(t.TempDir(), "web.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := start(t, Config{Web: WebConfig{ConfigFile: path}}, nil).logged(warning); got != want {
			t.Errorf("%q: warned %v, want %v", text, got, want)
		}
	}
	if start(t, Config{}, nil).logged(warning) {
		t.Error("warned of a file that was not given")
	}
}

func TestASlipInAWebConfigurationIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"basic_auth_users:\n\tops: x\n":      "line 2 is indented with a tab",
		"basic_auth_users:\n  ops:\u00a0x\n": "line 2 has a no-break space",
	} {
		path := filepath.Join(t.TempDir(), "web.yaml")
		must(0, os.WriteFile(path, []byte(text), 0o600))
		if _, err := readProtection(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: the error is %v", text, err)
		}
	}
}
