package capture

import (
	"net/http"
	"strings"
	"sync"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/panics"
)

// A parser is one of the readers of package wire.
type parser interface {
	Write(p []byte) (done bool)
}

// A tap gives a parser a decoded copy of a body. Once close has returned, the parser is left alone.
type tap struct {
	mu      sync.Mutex
	parser  parser
	monitor call.Monitor
	decoder *decoder
	begun   bool
	done    bool
	closed  bool
	// blind is set when the body could not be followed. It may be read after close.
	blind bool
}

func (t *tap) open(p parser, header http.Header, monitor call.Monitor) {
	t.parser, t.monitor = p, monitor
	if coding := contentCoding(header); coding != "" {
		t.decoder = &decoder{coding: coding, parser: p}
	}
}

func contentCoding(header http.Header) string {
	values := header["Content-Encoding"]
	if len(values) == 0 {
		return ""
	}
	var codings []string
	for coding := range strings.SplitSeq(strings.ToLower(strings.Join(values, ",")), ",") {
		if coding = strings.TrimSpace(coding); coding != "" && coding != "identity" {
			codings = append(codings, coding)
		}
	}
	return strings.Join(codings, ",")
}

// write reports whether p was the body's first piece, and whether it was the last that the parser needs.
func (t *tap) write(p []byte) (first, done bool) {
	t.mu.Lock()
	defer t.unlock()
	if t.done || t.closed || t.blind {
		return false, false
	}
	first, t.begun = !t.begun, true
	if t.decoder == nil {
		t.done = t.parser.Write(p)
		return first, t.done
	}
	done, fault := t.decoder.write(p)
	t.done = done
	t.note(fault)
	return first, done
}

// unlock also keeps a parser's fault from reaching the caller. Defer it.
func (t *tap) unlock() {
	if value := recover(); value != nil {
		_ = panics.Report(value)
		t.note(faultPanic)
	}
	t.mu.Unlock()
}

func (t *tap) note(fault string) {
	if fault != "" {
		t.blind = true
		t.monitor.StoppedReading(fault)
	}
}

// close reports whether the tap was still open.
func (t *tap) close() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false
	}
	t.closed = true
	if t.decoder != nil {
		t.note(t.decoder.close())
	}
	return true
}
