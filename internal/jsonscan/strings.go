package jsonscan

import (
	"bytes"
	"encoding/json"
)

// MaxString is how much of a wanted string is kept, in bytes as written.
const MaxString = 1024

func (s *Scanner[T]) readString(t *T, p []byte) int {
	end := s.closingQuote(p)
	part := p
	if end >= 0 {
		part = p[:end]
	}
	isKey := s.state == inKey
	if !isKey && s.node != nil && s.node.Pieces != nil {
		s.node.Pieces(t, part)
	}
	if !isKey && s.wantsRaw() {
		if s.node.Raw(t, part); end >= 0 {
			s.node.RawEnd(t)
		}
	}
	wanted := isKey || s.node != nil && s.node.String != nil
	if end < 0 {
		if wanted {
			s.hold(part)
		}
		return len(p)
	}
	if isKey {
		s.state = wantColon
		s.chooseField(t, unescape(s.token(part)))
	} else if s.endValue(); wanted {
		s.node.String(t, unescape(s.token(part)))
	}
	return end + 1
}

// plainKey reads the usual "key": in one step, and returns 0 for anything else.
func (s *Scanner[T]) plainKey(t *T, p []byte) int {
	if p[0] != '"' {
		return 0
	}
	end, limit := 1, min(len(p)-1, MaxString)
	for end < limit && p[end] != '"' && p[end] != '\\' {
		end++
	}
	if end >= limit || p[end] != '"' || p[end+1] != ':' {
		return 0
	}
	s.state = wantValue
	s.chooseField(t, p[1:end])
	return end + 2
}

func (s *Scanner[T]) chooseField(t *T, key []byte) {
	object := s.open[s.depth-1].node
	for _, f := range object.byLength[len(key)%len(object.byLength)] {
		if f.key == string(key) {
			s.node = f.node
			return
		}
	}
	if s.node = nil; object.OtherField != nil {
		s.node = object.OtherField(t, key)
	}
}

// closingQuote finds the end of the current string in p, or returns -1.
func (s *Scanner[T]) closingQuote(p []byte) (end int) {
	from := 0
	if s.escaped {
		from = 1
	}
	if end, s.escaped = closingQuote(p[from:]); end < 0 {
		return -1
	}
	return from + end
}

// closingQuote returns -1 if p ends first, and then whether that is inside an escape.
// Nearly all of a body is text, which IndexByte crosses many bytes at a time.
func closingQuote(p []byte) (end int, inEscape bool) {
	for from := 0; ; {
		quote := bytes.IndexByte(p[from:], '"')
		if quote < 0 {
			return -1, endsInEscape(p[from:])
		}
		if !endsInEscape(p[from : from+quote]) {
			return from + quote, false
		}
		from += quote + 1
	}
}

func endsInEscape(p []byte) bool {
	odd := false
	for i := len(p) - 1; i >= 0 && p[i] == '\\'; i-- {
		odd = !odd
	}
	return odd
}

func (s *Scanner[T]) hold(part []byte) {
	s.held = append(s.held, part[:min(len(part), MaxString-len(s.held))]...)
}

// token joins a token's last part to what is held. A token in one piece is not copied.
func (s *Scanner[T]) token(last []byte) []byte {
	if len(s.held) == 0 {
		return last[:min(len(last), MaxString)]
	}
	s.hold(last)
	whole := s.held
	s.held = s.held[:0]
	return whole
}

func unescape(raw []byte) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	// MaxString may have cut the last escape short, leaving up to five of its bytes.
	for cut := 0; cut <= min(5, len(raw)); cut++ {
		var text string
		if json.Unmarshal([]byte(`"`+string(raw[:len(raw)-cut])+`"`), &text) == nil {
			return []byte(text)
		}
	}
	return raw
}
