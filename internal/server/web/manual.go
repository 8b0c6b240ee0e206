package web

import (
	"bytes"
	"html/template"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/stopscope/stopscope/docs"
)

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

// manualData fills manual.html. The front page has Contents, and every other a Body.
type manualData struct {
	Root, Title string
	Contents    []outline
	Body        template.HTML
}

// An outline is a page's entry on the front page.
type outline struct {
	Name, Title string
	Sections    []section
}

type section struct{ Title, Anchor string }

var contents = sync.OnceValue(func() (all []outline) {
	for _, name := range docs.Names() {
		source := []byte(docs.Page(name))
		all = append(all, outlineOf(name, parse(source), source))
	}
	slices.SortFunc(all, func(a, b outline) int { return strings.Compare(sortKey(a.Title), sortKey(b.Title)) })
	return all
})

func sortKey(title string) string { return strings.ToLower(strings.TrimPrefix(title, "The ")) }

func serveContents(w http.ResponseWriter, r *http.Request) {
	render(w, "manual.html", manualData{Root: rootFrom(r), Title: "Manual", Contents: contents()})
}

func serveManual(w http.ResponseWriter, r *http.Request, name string) {
	page, root := docs.Page(name), rootFrom(r)
	if page == "" {
		http.Error(w, "The manual has no such page. Its contents are at /docs/.", http.StatusNotFound)
		return
	}
	source := []byte(pageLink.ReplaceAllString(sourceLink.ReplaceAllString(page, "$1"), "]("+root+"docs/$1$2)"))
	document := parse(source)
	labelCells(document, source)
	var body bytes.Buffer
	if err := markdown.Renderer().Render(&body, source, document); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	render(w, "manual.html", manualData{Root: root, Title: outlineOf(name, document, source).Title, Body: template.HTML(body.String())})
}

func parse(source []byte) ast.Node { return markdown.Parser().Parse(text.NewReader(source)) }

func outlineOf(name string, document ast.Node, source []byte) outline {
	page := outline{Name: name}
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		switch heading, _ := node.(*ast.Heading); {
		case heading == nil:
		case heading.Level == 1:
			page.Title = plainText(heading, source)
		case heading.Level == 2:
			id, _ := heading.AttributeString("id")
			anchor, _ := id.([]byte)
			page.Sections = append(page.Sections, section{plainText(heading, source), string(anchor)})
		}
	}
	return page
}

// labelCells gives each cell its column's heading, which a phone shows in place of the header row.
func labelCells(node ast.Node, source []byte) {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		labelCells(child, source)
	}
	if node.Kind() != gfm.KindTableRow {
		return
	}
	heading := node.Parent().FirstChild().FirstChild()
	for cell := node.FirstChild(); cell != nil && heading != nil; cell, heading = cell.NextSibling(), heading.NextSibling() {
		cell.SetAttributeString("data-heading", plainText(heading, source))
	}
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainText(child, source))
	}
	return all.String()
}
