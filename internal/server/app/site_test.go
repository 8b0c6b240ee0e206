package app

import (
	"os"
	"path/filepath"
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
