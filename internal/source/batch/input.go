// Package batch reports on the results of Message Batches, and builds and
// submits a new batch from the requests that were refused.
package batch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Input is a file, standard input or a download.
type Input struct {
	io.Reader
	// Name is for messages.
	Name string
	// Size is the length in bytes, and Items the number of results. Each is 0 if not known.
	Size  int64
	Items int
}

const bufferSize = 256 << 10

// text returns the input as UTF-8, and what its start looks like.
func (in Input) text() (io.Reader, kind, error) {
	decoded := transform.NewReader(bufio.NewReaderSize(in.Reader, bufferSize), unicode.BOMOverride(transform.Nop))
	head, err := io.ReadAll(io.LimitReader(decoded, bufferSize))
	if err != nil {
		return nil, "", in.failed(err)
	}
	return io.MultiReader(bytes.NewReader(head), decoded), kindOf(head), nil
}

func (in Input) failed(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: the download was cut short; run the command again", in.Name)
	}
	return fmt.Errorf("%s: %w", in.Name, err)
}

func (in Input) badLine(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", in.Name, line, fmt.Sprintf(format, args...))
}
