package wire

import (
	"strings"

	"github.com/stopscope/stopscope/internal/wire/framing"
)

type format uint8

const (
	undecided format = iota
	formatJSON
	formatSSE
	formatAWS
)

// A Response reads the body of one messages call: JSON, server-sent events or
// an AWS event stream. The zero value is ready, and must not be copied after use.
type Response struct {
	// Dialect must be set before the first Write.
	Dialect Dialect

	format         format
	declaresStream bool
	// stream also lends its scanner and draft to a JSON body.
	stream  stream
	sse     framing.SSE
	bedrock *bedrockStream
}

// SetContentType says what an empty body was meant to be. Gateways drop and
// change the type, so any other body is told by its first byte.
func (r *Response) SetContentType(contentType string) {
	r.declaresStream = strings.HasPrefix(contentType, "text/event-stream") || strings.HasPrefix(contentType, "application/vnd.amazon.eventstream")
}

// padding may come before a body or a line: white space and the bytes of a byte order mark.
const padding = " \t\r\n\uFEFF"

func trimPadding(p []byte) []byte {
	for len(p) > 0 && strings.IndexByte(padding, p[0]) >= 0 {
		p = p[1:]
	}
	return p
}

// Write reads the next piece of the body, and reports whether there is nothing more to learn.
func (r *Response) Write(p []byte) (done bool) {
	s := &r.stream
	if s.done {
		return true
	}
	switch r.format {
	case formatSSE:
		r.sse.Write(s, p)
	case formatJSON:
		s.scanner.Write(&s.draft, p)
		s.done = s.scanner.Done()
	case formatAWS:
		r.bedrock.frames.Write(r.bedrock, p)
	case undecided:
		if p = trimPadding(p); len(p) == 0 {
			return false
		}
		r.chooseFormat(p[0])
		return r.Write(p)
	}
	return s.done
}

func (r *Response) chooseFormat(first byte) {
	s := &r.stream
	s.grammar = grammars[r.Dialect]
	switch {
	case first == '{' || first == '[':
		r.format = formatJSON
		s.scanner.Reset(s.grammar.body)
	case framing.StartsAWS(first):
		r.format, r.bedrock = formatAWS, &bedrockStream{stream: s}
	default:
		r.format, r.sse.Skip, s.skip = formatSSE, s.grammar.skip, &r.sse.Skip
	}
}

// Message is what the body has said so far.
func (r *Response) Message() *Message {
	if r.format == formatJSON {
		return &r.stream.draft.Message
	}
	return &r.stream.settled.Message
}

// Streamed reports whether the body is a stream of Claude's events.
func (r *Response) Streamed() bool { return r.format != formatJSON && r.stream.settled.Recognized }

// Foreign reports whether the body so far is something other than a message or an error,
// whole or cut short: a login page, say, or another API's answer.
func (r *Response) Foreign() bool {
	if m := r.Message(); m.Recognized || m.Failed || m.StopReason != "" {
		return false
	}
	switch s := &r.stream; r.format {
	case formatJSON:
		return s.scanner.Done() || s.scanner.Failed()
	case formatSSE:
		return s.foreign || r.sse.Foreign()
	case formatAWS:
		return s.foreign || r.bedrock.frames.Foreign()
	default:
		return false
	}
}

// Blank reports whether the body so far is empty and was not announced as a stream.
func (r *Response) Blank() bool { return r.format == undecided && !r.declaresStream }
