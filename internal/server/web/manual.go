package web

import (
	"bytes"
	_ "embed"
	"html"
	"net/http"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"github.com/stopscope/stopscope/docs"
)

//go:embed manual.html
var manualFrame string

var (
	pageLink = regexp.MustCompile(`\]\(([\w-]+)\.md(#[^)]*)?\)`)
	// sourceLink leads to a file of the repository, which is not served.
	sourceLink = regexp.MustCompile(`!?\[([^\]]+)\]\((?:\.\./[^)]*|[\w-]+\.png)\)`)
)

// markdown gives each section the anchor that alerts link to: its name in lower case.
var markdown = goldmark.New(
	goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithParserOptions(parser.WithAutoHeadingID()),
)

func serveManual(w http.ResponseWriter, name string) {
	text := docs.Page(name)
	if text == "" {
		http.Error(w, "The manual has no such page. The runbooks are at /runbooks.", http.StatusNotFound)
		return
	}
	title, _, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
	before, after, _ := strings.Cut(strings.Replace(manualFrame, "<title>", "<title>"+html.EscapeString(title)+" · ", 1), "</article>")
	page := bytes.NewBufferString(before)
	if err := markdown.Convert([]byte(sourceLink.ReplaceAllString(pageLink.ReplaceAllString(text, "](/docs/$1$2)"), "$1")), page); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	page.WriteString("</article>" + after)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = page.WriteTo(w) // It fails only when the reader has left.
}
