// Package yamlfile walks a YAML or JSON file that a user wrote, so that each error names a line and a field.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// slips are what editors and pasting do to YAML, which the library's errors do not name.
var slips = map[string]*regexp.Regexp{
	"is indented with a tab; use spaces":      regexp.MustCompile(`^ *\t\s*[^\s#]`),
	"has a no-break space; use a plain one":   regexp.MustCompile(`^[^#]*\x{a0}`),
	"is a Markdown fence; remove it":          regexp.MustCompile("^\ufeff?```"),
	"starts with //; a comment starts with #": regexp.MustCompile(`^\s*//`),
	"is not UTF-8; save the file as UTF-8":    regexp.MustCompile(`^[^\x00]*\x{fffd}[^\x00]*$`), // UTF-16 has zeros, and is read.
}

// Read returns a file's bytes, if it is within the limit. Its errors name the file.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is larger than 1 MiB", path)
	}
	return text, err
}

// Parse returns the top of the text's one document. No mapping or list in it may have more than maxEntries.
func Parse(text []byte, maxEntries int) (Field, error) {
	var root, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return Field{}, errors.New("the file is empty")
	} else if err != nil {
		return Field{}, WithLikelyCause(err, text)
	}
	if err := decoder.Decode(&extra); err == nil && extra.Content[0].Tag != "!!null" {
		return Field{}, fmt.Errorf("line %d: a second YAML document; keep everything in one", extra.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return Field{}, err
	}
	return Field{node: root.Content[0], line: root.Content[0].Line, maxEntries: maxEntries}, nil
}

// WithLikelyCause adds the first slip in the text, if it has one, to a parser's error.
func WithLikelyCause(err error, text []byte) error {
	for i, line := range bytes.Split(text, []byte("\n")) {
		for cause, slip := range slips {
			if slip.Match(line) {
				return fmt.Errorf("%w (line %d %s)", err, i+1, cause)
			}
		}
	}
	return err
}
