package framing

import "bytes"

// SSE splits server-sent events. It holds the first bytes of a line and streams the rest.
type SSE struct {
	// Skip is an event that the receiver never wants. It may then not be told of it.
	Skip Skip

	// eol ends lines: LF, which also covers CRLF, unless the first line ended in a bare CR.
	eol     byte
	afterCR bool

	head    [48]byte
	headLen int
	inData  bool

	name            [48]byte
	nameLen         int
	begun, wanted   bool
	sawForeignField bool
}

// A Skip is how the events of one name start.
type Skip string

// SkipNamed returns the Skip for a name.
func SkipNamed(name string) Skip { return Skip("event: " + name + "\n" + dataField) }

const dataField = "data:"

var newline = []byte{'\n'}

// Write reads the next piece.
func (s *SSE) Write(to Receiver, p []byte) {
	if s.eol == 0 {
		if p = s.firstLine(to, p); to.Done() {
			return
		}
	}
	for len(p) > 0 {
		if n := s.wholeEvent(p, string(s.Skip)); n > 0 {
			p = p[n:]
			continue
		}
		if n := s.wholeEvent(p, dataField); n > 0 {
			if to.BeginEvent(nil) {
				to.EventData(p[len(dataField) : n-2])
			}
			to.EndEvent()
			p = p[n:]
		} else if end := bytes.IndexByte(p, s.eol); end >= 0 {
			s.linePart(to, p[:end])
			s.endLine(to)
			p = p[end+1:]
		} else {
			s.linePart(to, p)
			return
		}
		if to.Done() {
			return
		}
	}
}

// wholeEvent is the quick way through nearly all of a stream. It returns the length of
// an event that p holds whole, that has this start and that ends with that line, or 0.
func (s *SSE) wholeEvent(p []byte, start string) int {
	if start == "" || len(p) < len(start) || string(p[:len(start)]) != start ||
		s.headLen > 0 || s.begun || s.nameLen > 0 || s.eol != '\n' {
		return 0
	}
	n := len(start) + bytes.IndexByte(p[len(start):], '\n') + 2
	if n > len(p) || p[n-2] != '\n' || p[n-1] != '\n' {
		return 0
	}
	return n
}

// firstLine learns the stream's line ending, and returns what follows it.
func (s *SSE) firstLine(to Receiver, p []byte) []byte {
	if !s.afterCR {
		end := bytes.IndexAny(p, "\r\n")
		if end < 0 {
			s.linePart(to, p)
			return nil
		}
		s.linePart(to, p[:end])
		s.endLine(to)
		if s.afterCR = p[end] == '\r'; s.afterCR {
			end++
		}
		p = p[end:]
	}
	switch {
	case len(p) == 0:
		return nil
	case p[0] == '\n':
		s.eol = '\n'
		return p[1:]
	default:
		s.eol = '\r'
		return p
	}
}

func (s *SSE) linePart(to Receiver, p []byte) {
	if !s.inData {
		before := s.headLen
		s.headLen += copy(s.head[before:], p)
		if !bytes.HasPrefix(s.head[:s.headLen], []byte(dataField)) {
			return
		}
		s.inData, p = true, p[len(dataField)-before:]
		s.begin(to)
	}
	if s.wanted {
		to.EventData(p)
	}
}

func (s *SSE) begin(to Receiver) {
	if !s.begun {
		s.begun, s.wanted = true, to.BeginEvent(s.name[:s.nameLen])
	}
}

func (s *SSE) endLine(to Receiver) {
	line := bytes.TrimSpace(s.head[:s.headLen])
	name, isName := bytes.CutPrefix(line, []byte("event:"))
	switch {
	case s.inData:
		if s.wanted {
			to.EventData(newline)
		}
	case isName:
		s.nameLen = copy(s.name[:], bytes.TrimSpace(name))
	case len(line) > 0:
		s.sawForeignField = s.Foreign()
	case s.begun || s.nameLen > 0:
		s.begin(to)
		to.EndEvent()
		s.nameLen, s.begun = 0, false
	}
	s.headLen, s.inData = 0, false
}

// Foreign reports whether any line so far cannot belong to an event stream.
func (s *SSE) Foreign() bool {
	for _, field := range []string{":", dataField, "event:", "id:", "retry:", "\r"} {
		if n := min(len(field), s.headLen); string(s.head[:n]) == field[:n] {
			return s.sawForeignField
		}
	}
	return true
}
