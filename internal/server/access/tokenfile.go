package access

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stopscope/stopscope/internal/yamlfile"
)

var (
	// A token must fit in a header, and be too long to guess.
	tokenText = regexp.MustCompile(`^[!-~]{16,}$`)
	lineEnd   = regexp.MustCompile(`\r\n?|\n`)
)

// ReadTokens reads a file that holds one token a line, and at least one. Its errors quote none.
func ReadTokens(path string) (tokens []string, err error) {
	text, err := yamlfile.Read(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The path may be a token that was put here by mistake.
	}
	if err != nil {
		return nil, fmt.Errorf("want the path of a file of tokens: %w", err)
	}
	for i, line := range lineEnd.Split(string(text), -1) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case tokenText.MatchString(line):
			tokens = append(tokens, line)
		default:
			return nil, fmt.Errorf("line %d of %s: want a token of 16 or more ASCII characters, with no space", i+1, path)
		}
	}
	if tokens == nil {
		return nil, fmt.Errorf("%s holds no token", path)
	}
	return tokens, nil
}
