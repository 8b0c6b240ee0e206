package web

import (
	"bytes"
	_ "embed"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"

	"github.com/stopscope/stopscope/docs"
)

//go:embed runbooks.html
var runbooksFrame string

// manualLink finds the links to other pages of the manual, which are not served.
var manualLink = regexp.MustCompile(`\[([^\]]+)\]\(([\w-]+\.md)[^)]*\)`)

// renderRunbooks gives each section the anchor that alerts link to: its name in lower case.
func renderRunbooks() ([]byte, error) {
	before, after, _ := strings.Cut(runbooksFrame, "</article>")
	page := bytes.NewBufferString(before)
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	if err := markdown.Convert([]byte(manualLink.ReplaceAllString(docs.Runbooks(), "$1 (`docs/$2`)")), page); err != nil {
		return nil, err
	}
	page.WriteString("</article>" + after)
	return page.Bytes(), nil
}
