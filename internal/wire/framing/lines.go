package framing

import "bytes"

// A LineReceiver is given each line in parts, without its line feed.
type LineReceiver interface {
	LinePart(p []byte)
	EndLine()
}

// Lines splits JSONL, and keeps the place.
type Lines struct {
	// Offset is the position of the next byte, and LineOffset that of the current line.
	Offset, LineOffset int64
	// Ended counts the lines before the current one.
	Ended int
}

// Write reads the next piece.
func (l *Lines) Write(to LineReceiver, p []byte) {
	for len(p) > 0 {
		part, rest, ended := bytes.Cut(p, newline)
		to.LinePart(part)
		l.Offset += int64(len(p) - len(rest))
		if p = rest; ended {
			to.EndLine()
			l.LineOffset = l.Offset
			l.Ended++
		}
	}
}
