package wire

import (
	"bytes"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire/framing"
)

// A bedrockStream stands between AWS frames and a stream. It reads exceptions, and
// unwraps the events of InvokeModel, each of which is base64 inside a "chunk".
type bedrockStream struct {
	*stream
	frames framing.AWS

	frame     frameKind
	atPayload bool
	payload   jsonscan.Scanner[bedrockStream]
	chunk     base64Stream
	exception Error
}

type frameKind uint8

const (
	plainFrame frameKind = iota
	chunkFrame
	exceptionFrame
)

type bedrockNode = jsonscan.Node[bedrockStream]

var (
	chunkSchema = jsonscan.Compile(&bedrockNode{Fields: map[string]*bedrockNode{
		"bytes": {Pieces: func(b *bedrockStream, raw []byte) { b.chunk.write(b.stream, raw) }},
	}})
	exceptionMessage = &bedrockNode{String: func(b *bedrockStream, s []byte) { b.exception.Message = string(s) }}
	exceptionSchema  = jsonscan.Compile(&bedrockNode{Fields: map[string]*bedrockNode{"message": exceptionMessage, "Message": exceptionMessage}})
)

// BeginEvent implements [framing.Receiver].
func (b *bedrockStream) BeginEvent(name []byte) bool {
	if string(name) != "chunk" {
		b.frame = plainFrame
		return b.stream.BeginEvent(name)
	}
	b.frame, b.atPayload, b.chunk = chunkFrame, true, base64Stream{}
	b.payload.Reset(chunkSchema)
	return b.stream.BeginEvent(nil)
}

// BeginException implements [framing.AWSReceiver].
func (b *bedrockStream) BeginException(name, message []byte) {
	b.frame, b.exception = exceptionFrame, Error{CloudType: string(name), Message: string(message)}
	b.payload.Reset(exceptionSchema)
}

// EventData implements [framing.Receiver].
func (b *bedrockStream) EventData(p []byte) {
	if b.frame == plainFrame {
		b.stream.EventData(p)
		return
	}
	if b.frame == chunkFrame && b.atPayload && !b.wantsText() && isPlainDelta(p) {
		b.payload.Stop()
	}
	b.atPayload = false
	b.payload.Write(b, p)
}

// EndEvent implements [framing.Receiver].
func (b *bedrockStream) EndEvent() {
	if b.frame == exceptionFrame {
		b.fail(b.exception)
	}
}

var (
	// deltaChunk is how a payload starts when it holds {"type":"content_block_delta" in base64.
	deltaChunk = []byte(`{"bytes":"eyJ0eXBlIjoiY29udGVudF9ibG9ja19kZWx0YSIs`)
	// intervened is a part of INTERVENED in base64, at each of the three offsets that it can have. Each ends in V.
	intervened = [...][]byte{[]byte("SU5URV"), []byte("lOVEVSV"), []byte("UlZFTkV")}
)

// isPlainDelta reports whether p holds a whole content delta with no word from a guardrail, which need not be decoded.
func isPlainDelta(p []byte) bool {
	rest, ok := bytes.CutPrefix(p, deltaChunk)
	end := bytes.IndexByte(rest, '"')
	if !ok || end < 0 {
		return false
	}
	for at := min(len(guardrailKey)*4/3, end); ; { // The key comes before the word.
		next := bytes.IndexByte(rest[at:end], 'V')
		if next < 0 {
			return true
		}
		at += next + 1
		for _, mark := range intervened {
			if bytes.HasSuffix(rest[:at], mark) {
				return false
			}
		}
	}
}
