package buildinfo

import (
	"os"
	"regexp"
	"testing"
)

func TestEveryFileAsksForTheSameGo(t *testing.T) {
	versionsIn := func(name, pattern string) (versions []string) {
		text, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern+`(1(?:\.\d+)+)`).FindAllSubmatch(text, -1) {
			versions = append(versions, string(match[1]))
		}
		if versions == nil {
			t.Fatalf("%s names no version of Go", name)
		}
		return versions
	}
	want := versionsIn("go.mod", `(?m)^go `)[0]
	for name, pattern := range map[string]string{"README.md": `\bGo\s`, "Dockerfile": `golang:`} {
		for _, got := range versionsIn(name, pattern) {
			if got != want {
				t.Errorf("%s asks for Go %s, and go.mod for %s", name, got, want)
			}
		}
	}
}
