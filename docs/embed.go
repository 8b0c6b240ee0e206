// Package docs holds the manual, which the exporter serves.
package docs

import "embed"

//go:embed *.md
var pages embed.FS

// Page returns NAME.md, or "" if the manual has no such page.
func Page(name string) string {
	text, _ := pages.ReadFile(name + ".md")
	return string(text)
}

// Runbooks returns runbooks.md: a section for each alert.
func Runbooks() string { return Page("runbooks") }
