package wire

import (
	"bytes"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/stopscope/stopscope/internal/jsonscan"
)

// Clues are what the next request of a conversation will quote of an answer, and what the answer says of the cache.
type Clues struct {
	// ToolID is a hash of the id of the last tool call, and ResponseID of the answer's own.
	ToolID, ResponseID uint64
	// Opening is read only if [Response.WantOpening] was called.
	Opening Opening
	// Calls is a hash of all the tool calls' names and inputs, read only if [Response.WantCalls] was called.
	Calls Opening
	// ServerTool is set if a block shows that the API ran a tool. Not all of those have a count in the usage.
	ServerTool bool
	// MissReason and MissedTokens are from diagnostics.cache_miss_reason.
	MissReason   string
	MissedTokens int64
}

// openingLength is enough for two answers to one question to differ, and is a stream's first few dozen events.
const openingLength = 256

// An Opening is a hash of the start of an answer's text, however that is escaped or split. It leaves out
// white space, which applications trim. The zero value is ready.
type Opening struct {
	escapes jsonscan.Unescaper
	length  int
	Sum     uint64
}

// Write takes a piece of a JSON string, with its escapes as written.
func (o *Opening) Write(raw []byte) { o.writeUpTo(openingLength, raw) }

func (o *Opening) writeUpTo(limit int, raw []byte) {
	var room [64]byte
	for len(raw) > 0 && o.length < limit {
		piece := raw[:min(len(raw), len(room))]
		text, rest := o.escapes.Next(room[:], piece)
		raw = raw[len(piece)-len(rest):]
		sum, length := o.Sum, o.length
		for _, c := range text {
			if c > ' ' && length < limit {
				sum, length = (sum^uint64(c))*0x100000001b3, length+1 // FNV-1a
			}
		}
		o.Sum, o.length = sum, length
	}
}

func (o *Opening) full() bool { return o.length == openingLength }

// WantOpening has the start of the answer's text hashed. Call it before the first Write.
func (r *Response) WantOpening() { r.stream.draft.wantsOpening = true }

// WantCalls has the tool calls hashed, which the next request of a thread will not show. Call it before the first Write.
func (r *Response) WantCalls() { r.stream.draft.wantsCalls = true }

func (d *draft) readCall(raw []byte) {
	if d.wantsCalls {
		d.Clues.Calls.writeUpTo(math.MaxInt, raw)
		d.pattern.Begin(nil)
	}
}

// inputField leaves a tool's input to be skipped, which is quicker, unless it is wanted.
func inputField(d *draft, key []byte) *node {
	if d.wantsCalls && string(key) == "input" {
		return callNode
	}
	return nil
}

// inOpening reports whether the text that may come next is wanted.
func (d *draft) inOpening() bool { return d.wantsOpening && !d.Clues.Opening.full() }

// wantsText reports whether the deltas of the open block must be read.
func (s *stream) wantsText() bool {
	d := &s.draft
	return d.inOpening() && d.blockType == "text" || d.wantsCalls && d.blockType == "tool_use"
}

func (s *stream) chooseSkip() {
	if s.skip != nil {
		if *s.skip = s.grammar.skip; s.wantsText() {
			*s.skip = ""
		}
	}
}

func (d *draft) readOpening(raw []byte) {
	if d.inOpening() {
		d.Clues.Opening.Write(raw)
		d.pattern.Begin(nil) // The next event may look the same, and yet say something new.
	}
}

var (
	openingNode    = &node{Pieces: (*draft).readOpening}
	callNode       = &node{Raw: (*draft).readCall, RawEnd: func(*draft) {}}
	responseIDNode = &node{String: func(d *draft, id []byte) { d.Clues.ResponseID = xxhash.Sum64(id) }}
	toolIDNode     = &node{String: func(d *draft, id []byte) {
		if len(id) > 0 {
			d.Clues.ToolID = xxhash.Sum64(id)
		}
	}}
	diagnosticsNode = &node{Fields: fields{"cache_miss_reason": {Fields: fields{
		"type":                      text(func(d *draft, s string) { d.Clues.MissReason = s }),
		"cache_missed_input_tokens": number(func(d *draft, n int64) { d.Clues.MissedTokens = n }),
	}}}}
	blockTypeNode = &node{String: func(d *draft, s []byte) {
		d.blockType = word(s)
		d.Clues.ServerTool = d.Clues.ServerTool || bytes.HasSuffix(s, []byte("_tool_use")) || bytes.HasSuffix(s, []byte("_tool_result"))
	}}
)
