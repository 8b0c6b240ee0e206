// Package jsonscan picks a few values out of JSON that arrives in pieces of any
// size, in constant memory. It checks the syntax only of what it is asked for:
// the rest is skipped by counting quotes and brackets.
package jsonscan

import (
	"math"
	"strconv"
)

type state uint8

const (
	wantValue state = iota
	wantKey
	wantColon
	wantComma
	inKey
	inString
	inScalar
	inSkipped
	inSkippedString
	done
	failed
)

// maxDepth bounds the nesting of nodes. Skipped values may nest without limit.
const maxDepth = 8

type container[T any] struct {
	node   *Node[T]
	closer byte
}

// A Scanner reads one JSON object or array. Call Reset first.
type Scanner[T any] struct {
	state state
	// node is for the current value; nil skips it.
	node      *Node[T]
	open      [maxDepth]container[T]
	depth     int
	skipDepth int64
	// escaped is set when the last piece ended in the middle of an escape.
	escaped bool
	// held is the start of a token that spans pieces.
	held []byte
}

// Reset prepares to read a value.
func (s *Scanner[T]) Reset(schema Schema[T]) {
	s.state, s.node, s.depth, s.escaped, s.held = wantValue, schema.root, 0, false, s.held[:0]
}

// Stop ends the scan as if the value were complete. A node's String or Int may call it.
func (s *Scanner[T]) Stop() { s.state = done }

// Done reports whether the value has ended.
func (s *Scanner[T]) Done() bool { return s.state == done }

// Failed reports whether the input is not a JSON object or array.
func (s *Scanner[T]) Failed() bool { return s.state == failed }

// Write scans p into t. It returns how much it used, which is less than all only if Done or Failed.
func (s *Scanner[T]) Write(t *T, p []byte) int {
	i := 0
	for i < len(p) {
		switch s.state {
		case wantKey:
			if n := s.plainKey(t, p[i:]); n > 0 {
				i += n
				continue
			}
			fallthrough
		case wantValue, wantColon, wantComma:
			if c := p[i]; isSpace(c) || s.punctuate(t, c) {
				i++
			}
		case inKey, inString:
			i += s.readString(t, p[i:])
		case inScalar:
			i += s.readScalar(t, p[i:])
		case inSkipped, inSkippedString:
			if s.wantsRaw() {
				i += s.readRaw(t, p[i:])
			} else {
				i += s.skip(p[i:])
			}
		case done, failed:
			return i
		}
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// punctuate handles a byte between tokens, and reports whether it used it.
func (s *Scanner[T]) punctuate(t *T, c byte) bool {
	switch {
	case s.state == wantKey && c == '"':
		s.state = inKey
	case s.state == wantColon && c == ':':
		s.state = wantValue
	case s.state == wantComma && c == ',':
		s.nextMember()
	case s.depth > 0 && c == s.open[s.depth-1].closer:
		s.depth--
		s.endValue()
		if end := s.open[s.depth].node.End; end != nil {
			end(t)
		}
	case s.state == wantValue:
		return s.beginValue(t, c)
	default:
		s.state = failed
		return false
	}
	return true
}

func (s *Scanner[T]) nextMember() {
	if top := s.open[s.depth-1]; top.closer == '}' {
		s.state = wantKey
	} else {
		s.state, s.node = wantValue, top.node.Each
	}
}

func (s *Scanner[T]) beginValue(t *T, c byte) bool {
	n := s.node
	switch {
	case c == '{' && n != nil && n.Fields != nil && s.depth < maxDepth:
		s.enter(t, '}')
	case c == '[' && n != nil && n.Each != nil && s.depth < maxDepth:
		s.enter(t, ']')
	case (c == '{' || c == '[') && s.wantsRaw():
		s.state, s.skipDepth = inSkipped, 0
		return false
	case c == '{' || c == '[':
		s.state, s.skipDepth = inSkipped, 1
		if n != nil && n.Mismatch != nil {
			n.Mismatch(t)
		}
	case s.depth > 0 && c == '"':
		s.state = inString
	case s.depth > 0 && (c == '-' || '0' <= c && c <= '9' || c == 't' || c == 'f' || c == 'n'):
		s.state = inScalar
		return false
	default:
		s.state = failed
		return false
	}
	return true
}

func (s *Scanner[T]) enter(t *T, closer byte) {
	s.open[s.depth] = container[T]{s.node, closer}
	s.depth++
	if s.node.Begin != nil {
		s.node.Begin(t)
	}
	s.nextMember()
}

func (s *Scanner[T]) endValue() {
	s.state = wantComma
	if s.depth == 0 {
		s.state = done
	}
}

func (s *Scanner[T]) readScalar(t *T, p []byte) int {
	end := 0
	for end < len(p) && p[end] != ',' && p[end] != '}' && p[end] != ']' && !isSpace(p[end]) {
		end++
	}
	wanted := s.node != nil && s.node.Int != nil
	if s.wantsRaw() {
		if s.node.Raw(t, p[:end]); end < len(p) {
			s.node.RawEnd(t)
		}
	}
	if end == len(p) {
		if wanted {
			s.hold(p)
		}
		return end
	}
	s.endValue()
	if wanted {
		token := s.token(p[:end])
		if n, ok := wholeNumber(token); ok {
			s.node.Int(t, n)
		} else if s.node.Mismatch != nil && string(token) != "null" {
			s.node.Mismatch(t)
		}
	}
	return end
}

// wholeNumber also takes 12.0 and 1e3, which gateways that re-encode JSON write.
func wholeNumber(text []byte) (int64, bool) {
	if text[0] > '9' {
		return 0, false // true, false or null: a failed parse would allocate its error.
	}
	var n int64
	digits := 0
	for ; digits < min(len(text), 15) && '0' <= text[digits] && text[digits] <= '9'; digits++ {
		n = n*10 + int64(text[digits]-'0')
	}
	if digits == len(text) {
		return n, true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

// skip passes over an unwanted object or array.
func (s *Scanner[T]) skip(p []byte) int {
	for i := 0; i < len(p); i++ {
		if s.state == inSkippedString {
			end := s.closingQuote(p[i:])
			if end < 0 {
				break
			}
			i += end
			s.state = inSkipped
			continue
		}
		switch p[i] {
		case '"':
			s.state = inSkippedString
		case '{', '[':
			s.skipDepth++
		case '}', ']':
			if s.skipDepth--; s.skipDepth == 0 {
				s.endValue()
				return i + 1
			}
		}
	}
	return len(p)
}

func (s *Scanner[T]) wantsRaw() bool { return s.node != nil && s.node.Raw != nil }

// readRaw passes over an object or array as skip does, and hands it to [Node.Raw].
func (s *Scanner[T]) readRaw(t *T, p []byte) int {
	from := 0
	for i := 0; i < len(p); i++ {
		if s.state == inSkippedString {
			end := s.closingQuote(p[i:])
			if end < 0 {
				break
			}
			i += end
			s.state = inSkipped
			continue
		}
		switch p[i] {
		case '"':
			s.state = inSkippedString
		case ' ', '\n', '\r', '\t':
			if from < i {
				s.node.Raw(t, p[from:i])
			}
			from = i + 1
		case '{', '[':
			s.skipDepth++
		case '}', ']':
			if s.skipDepth--; s.skipDepth == 0 {
				s.endValue()
				s.node.Raw(t, p[from:i+1])
				s.node.RawEnd(t)
				return i + 1
			}
		}
	}
	s.node.Raw(t, p[from:])
	return len(p)
}
