// Package docs holds the manual, which the exporter serves.
package docs

import (
	"embed"
	"strings"
)

//go:embed *.md
var pages embed.FS

// Page returns NAME.md, or "" if the manual has no such page.
func Page(name string) string {
	text, _ := pages.ReadFile(name + ".md")
	return string(text)
}

// Names lists the pages.
func Names() (names []string) {
	files, _ := pages.ReadDir(".") // An embedded folder is always there.
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".md"))
	}
	return names
}
