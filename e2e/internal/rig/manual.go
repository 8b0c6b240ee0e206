//go:build e2e

package rig

import (
	"regexp"
	"strings"
	"testing"
)

// Snippet returns the first code block in a language that follows a heading of the manual.
func Snippet(t testing.TB, page, heading, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(Read(t, "docs/"+page), "# "+heading+"\n")
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(section)
	if block == nil {
		t.Fatalf("%s has no %s under %q", page, language, heading)
	}
	return block[1]
}
