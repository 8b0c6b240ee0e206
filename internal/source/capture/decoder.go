package capture

import (
	"errors"
	"io"

	"github.com/stopscope/stopscope/internal/panics"
)

// Why a body was not followed: values of catalog.ReadLimit.
const (
	faultCoding      = "coding"
	faultExpansion   = "expansion"
	faultEntries     = "entries"
	faultRange       = "range"
	faultBatchMemory = "batch_memory"
	faultPanic       = "panic"
)

// A body may decode to freeExpansion bytes plus maxExpansion for each byte
// received. Past that, decoding it would hold up the caller's reads.
const (
	freeExpansion = 64 << 20
	maxExpansion  = 100
)

// A decoder feeds a parser from a compressed body. Decompressors pull their input
// and the caller pushes it, so the decompressor has a goroutine, and the two take turns.
// iter.Pull would do the same, but it ends the program if a caller locks its OS thread.
type decoder struct {
	coding string
	parser parser

	input chan []byte
	// hungry has a value each time the input is used up, and is closed when decoding is over.
	hungry chan struct{}
	over   bool

	// The goroutine owns these while it has the turn.
	pending  []byte
	received int64
	atEnd    bool
	done     bool
	fault    string
}

// write returns once all that p decodes to has been parsed.
func (d *decoder) write(p []byte) (done bool, fault string) {
	if d.over {
		return false, ""
	}
	if d.input == nil {
		d.input, d.hungry = make(chan []byte), make(chan struct{})
		d.pending, d.received = p, int64(len(p))
		go d.run()
	} else {
		d.input <- p
	}
	_, wantsMore := <-d.hungry
	d.over = !wantsMore
	return d.done, d.fault
}

// close lets the decompressor give up what it holds, and waits for its goroutine to end.
func (d *decoder) close() (fault string) {
	if d.input == nil || d.over {
		return ""
	}
	d.over = true
	close(d.input)
	<-d.hungry
	return d.fault
}

func (d *decoder) run() {
	defer func() {
		if value := recover(); value != nil {
			_ = panics.Report(value)
			d.fault = faultPanic
		}
		close(d.hungry)
	}()
	plain, err := decompress(d.coding, d)
	var decoded int64
	for buffer := make([]byte, 4<<10); err == nil; {
		var n int
		n, err = plain.Read(buffer)
		if d.done = n > 0 && d.parser.Write(buffer[:n]); d.done {
			return
		}
		if decoded += int64(n); decoded > freeExpansion+maxExpansion*d.received {
			d.fault = faultExpansion
			return
		}
	}
	// A body that stops early is cut short, which is no fault of its coding.
	if !d.atEnd && !errors.Is(err, io.EOF) {
		d.fault = faultCoding
	}
}

// Read is the decompressor's input.
func (d *decoder) Read(p []byte) (int, error) {
	if len(d.pending) == 0 && !d.atEnd {
		d.hungry <- struct{}{}
		next, open := <-d.input
		d.pending, d.atEnd = next, !open
		d.received += int64(len(next))
	}
	if d.atEnd {
		return 0, io.EOF
	}
	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}
