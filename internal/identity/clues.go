package identity

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

// SecretOf returns what keys the hashes of a request's messages: its credential, which a service's processes share
// and no reader of the log has. An AWS access key id is no secret, so a signed request, like one with no credential,
// takes the fleet's secret, else its session token, else a secret that never leaves this process.
func SecretOf(h http.Header, fleetSecret string) string {
	bearer := ""
	if scheme, token, _ := strings.Cut(wire.First(h, "Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		bearer = token
	}
	credential := strings.TrimSpace(cmp.Or(wire.First(h, "X-Api-Key"), wire.First(h, "Api-Key"), bearer))
	if credential == "" {
		credential = cmp.Or(fleetSecret, wire.First(h, "X-Amz-Security-Token"), processSecret())
	}
	return credential
}

var processSecret = sync.OnceValue(rand.Text)

// A scopeKey keys the hashes of one caller.
type scopeKey [sha256.Size]byte

func newScopeKey(secret string, c *call.Caller) scopeKey {
	text := append(make([]byte, 0, 256), "stopscope links"...)
	for _, part := range [...]string{c.Job, c.Key, c.User, c.Session, secret} {
		text = append(append(text, 0), part...)
	}
	return sha256.Sum256(text)
}

// seal leaves 0 as it is. Its input has one length and its output is cut short,
// so a keyed SHA-256 is as sound here as an HMAC, and allocates nothing.
func (k *scopeKey) seal(sum uint64) uint64 {
	if sum == 0 {
		return 0
	}
	var text [len(k) + 8]byte
	binary.BigEndian.PutUint64(text[copy(text[:], k[:]):], sum)
	sealed := sha256.Sum256(text[:])
	return binary.BigEndian.Uint64(sealed[:])
}

// mark prefers an id, which is unique and survives an edit.
func (k *scopeKey) mark(id uint64, opening wire.Opening) call.Mark {
	if id != 0 {
		return call.Mark{Hash: id, IsID: true}
	}
	return call.Mark{Hash: k.seal(opening.Sum)}
}

// Clues returns what links this request and its answer to others of the caller's, or nil if its messages were not read whole.
func (b *Body) Clues(secret string, caller *call.Caller, answer *wire.Clues) *call.Clues {
	if b.hashes == nil || !b.hasMessages || b.heldElsewhere || !b.scanner.Done() {
		return nil
	}
	h, key := b.history, newScopeKey(secret, caller)
	if b.previous != 0 {
		h.all.add(b.previous)
		h.earlier, h.quotedID = 0, b.previous
	}
	c := &call.Clues{
		Scope: key.seal(1), Messages: key.seal(uint64(h.all)), Earlier: key.seal(uint64(h.earlier)), Settings: b.settings,
		Quoted: key.mark(h.quotedID, h.quotedOpening), Answer: key.mark(answer.ToolID, answer.Opening),
		ToolLoop: h.turnsAlike() >= call.LoopTurns, TextAfterToolResult: h.textAfterResult, ServerTool: answer.ServerTool,
		Resumes: h.lastRole == assistantRole,
	}
	if b.Threaded {
		c.Response, c.Calls = answer.ResponseID, key.seal(answer.Calls.Sum)
	}
	if b.previous != 0 {
		c.Partial, c.Results = true, key.seal(uint64(h.turn.results))
	}
	if slices.Contains(call.DiagnosedMisses, answer.MissReason) {
		c.MissReason, c.MissedTokens = answer.MissReason, answer.MissedTokens
	}
	return c
}
