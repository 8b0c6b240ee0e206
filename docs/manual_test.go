package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/docs"
	"github.com/stopscope/stopscope/internal/server/config"
)

const readme = "../README.md"

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // With no colon, it is none to another site.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	snippet     = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```")
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pages(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return paths
}

func anchors(page string) (ids []string) {
	for _, match := range heading.FindAllStringSubmatch(snippet.ReplaceAllString(page, ""), -1) {
		ids = append(ids, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return ids
}

func TestEveryLinkLeadsToItsFileAndSection(t *testing.T) {
	for _, path := range append(pages(t), readme, "../examples/README.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, path), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			text, err := os.ReadFile(target)
			if err != nil || anchor != "" && !slices.Contains(anchors(string(text)), anchor) {
				t.Errorf("%s links to %s#%s, which is not there", path, target, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, contents, _ := strings.Cut(read(t, readme), "\n## Manual\n")
	for _, path := range pages(t) {
		if !strings.Contains(contents, "(docs/"+path+")") {
			t.Errorf("the README's table lacks %s", path)
		}
	}
}

func TestTheConfigurationExampleLoads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stopscope.yaml")
	if err := os.WriteFile(path, []byte(snippet.FindStringSubmatch(docs.Page("configuration"))[1]), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`/via/([a-z-]+)`).FindAllStringSubmatch(docs.Page("proxy"), -1) {
		if _, ok := file.Upstreams[match[1]]; !ok {
			t.Errorf("proxy.md sends a client to the upstream %s, which the example lacks", match[1])
		}
	}
}
