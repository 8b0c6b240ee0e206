package identity

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// billingBlock starts a block of Claude Code's system prompt that changes from one request to the next.
const billingBlock = "x-anthropic-billing-header:"

// A promptHash hashes the texts of a system prompt as they read, not as they are
// escaped, since the JSON encoders of Python, Node and Go each escape differently.
type promptHash struct {
	// texts has the hash of each finished text folded in, and kept is its value at the last keep.
	texts, kept uint64
	ended       bool

	text   xxhash.Digest
	length int
	start  [len(billingBlock)]byte
	// escape holds an unfinished escape, and surrogate the first half of a pair.
	escape    [len(`\u0000`)]byte
	escapeLen int
	surrogate rune
}

// write takes a piece of a JSON string, with its escapes as written.
func (h *promptHash) write(raw []byte) {
	for len(raw) > 0 {
		if h.escapeLen > 0 || raw[0] == '\\' {
			h.unescape(raw[0])
			raw = raw[1:]
			continue
		}
		plain, _, _ := bytes.Cut(raw, []byte{'\\'})
		h.add(plain)
		raw = raw[len(plain):]
	}
}

func (h *promptHash) unescape(c byte) {
	h.escape[h.escapeLen] = c
	if h.escapeLen++; h.escapeLen < 2 || h.escape[1] == 'u' && h.escapeLen < len(h.escape) {
		return
	}
	h.escapeLen = 0
	r := rune(c)
	if h.escape[1] == 'u' {
		var code [2]byte
		_, _ = hex.Decode(code[:], h.escape[2:]) // The API refuses a malformed one.
		r = rune(binary.BigEndian.Uint16(code[:]))
	} else if i := strings.IndexByte("bfnrt", c); i >= 0 {
		r = rune("\b\f\n\r\t"[i])
	}
	if utf16.IsSurrogate(r) {
		if h.surrogate == 0 {
			h.surrogate = r
			return
		}
		r, h.surrogate = utf16.DecodeRune(h.surrogate, r), 0
	}
	var encoded [utf8.UTFMax]byte
	h.add(utf8.AppendRune(encoded[:0], r))
}

func (h *promptHash) add(text []byte) {
	if h.length == 0 {
		h.text.Reset()
	}
	if h.length < len(h.start) {
		copy(h.start[h.length:], text)
	}
	h.length += len(text)
	_, _ = h.text.Write(text)
}

func (h *promptHash) endText() {
	if h.length > 0 && string(h.start[:min(h.length, len(h.start))]) != billingBlock {
		var pair [16]byte
		binary.BigEndian.PutUint64(pair[:], h.texts)
		binary.BigEndian.PutUint64(pair[8:], h.text.Sum64())
		h.texts = xxhash.Sum64(pair[:])
	}
	h.length, h.escapeLen, h.surrogate = 0, 0, 0
}

func (h *promptHash) keep() { h.kept = h.texts }

// discard takes back the texts since the last keep.
func (h *promptHash) discard() { h.texts = h.kept }

// end returns 12 hex digits, or "" if there was no text.
func (h *promptHash) end() string {
	if h.ended = true; h.texts == 0 {
		return ""
	}
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], h.texts)
	return hex.EncodeToString(sum[:6])
}
