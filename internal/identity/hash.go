package identity

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/cespare/xxhash/v2"

	"github.com/stopscope/stopscope/internal/jsonscan"
)

// billingBlock starts a block of Claude Code's system prompt that changes from one request to the next.
const billingBlock = "x-anthropic-billing-header:"

// A valueHash hashes JSON values, one at a time, as they read and not as they are
// escaped, since the encoders of Python, Node and Go each escape differently.
type valueHash struct {
	digest  xxhash.Digest
	escapes jsonscan.Unescaper
	length  int
	start   [len(billingBlock)]byte
	// room gathers the text between escapes, since the digest is quick only on long pieces.
	room [1024]byte
}

func (h *valueHash) write(raw []byte) {
	for len(raw) > 0 {
		var text []byte
		text, raw = h.escapes.Next(h.room[:], raw)
		if h.length == 0 {
			h.digest.Reset()
		}
		if h.length < len(h.start) {
			copy(h.start[h.length:], text)
		}
		h.length += len(text)
		_, _ = h.digest.Write(text)
	}
}

// end returns the value's hash, or 0 for one that says nothing: an empty one, or the billing block.
func (h *valueHash) end() (sum uint64) {
	if h.length > 0 && string(h.start[:min(h.length, len(h.start))]) != billingBlock {
		sum = h.digest.Sum64()
	}
	h.length, h.escapes = 0, jsonscan.Unescaper{}
	return sum
}

// A chain is a hash of a sequence of hashes. It is 0 while it has none.
type chain uint64

// add skips 0.
func (c *chain) add(sum uint64) {
	if sum != 0 {
		var pair [16]byte
		binary.BigEndian.PutUint64(pair[:], uint64(*c))
		binary.BigEndian.PutUint64(pair[8:], sum)
		*c = chain(xxhash.Sum64(pair[:]))
	}
}

// String is 12 hex digits, or "" for an empty chain.
func (c chain) String() string {
	if c == 0 {
		return ""
	}
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], uint64(c))
	return hex.EncodeToString(sum[:6])
}
