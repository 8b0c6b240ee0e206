package identity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire"
)

// A Body reads a request's JSON in pieces of any size, in constant memory. Call Reset first.
type Body struct {
	Model string
	// Prompt is a hash of the system prompt, and Tools of the tool definitions, each set once all of it has been read.
	Prompt, Tools string
	// Threaded is set if the API is to hold the conversation, so that the next request may only name this answer.
	Threaded bool

	userID  string
	begun   bool
	scanner jsonscan.Scanner[Body]
	// hashes is nil for [ModelOnly], which should cost next to nothing.
	*hashes
}

type hashes struct {
	value         valueHash
	prompt, tools chain
	settings      uint64
	token         wire.Opening

	block   block
	message message
	item    item
	history history
	// hasMessages is set once they have all been read.
	hasMessages bool
	// heldElsewhere is set if the API holds the history, and the request does not say which answer it follows.
	heldElsewhere bool
	// previous is a hash of the id of the response that this request goes on from.
	previous uint64
}

// Reset prepares to read a body.
func (b *Body) Reset(wanted jsonscan.Schema[Body]) {
	if *b = (Body{}); wanted != ModelOnly {
		b.hashes = new(hashes)
	}
	b.scanner.Reset(wanted)
}

// Write reads the next piece of the body, and reports whether there is nothing more to learn.
func (b *Body) Write(p []byte) (done bool) {
	for ; !b.begun && len(p) > 0; p = p[1:] { // A byte order mark may be split between pieces.
		if b.begun = bytes.IndexByte([]byte("\uFEFF"), p[0]) < 0; b.begun {
			break
		}
	}
	b.scanner.Write(b, p)
	return b.scanner.Done() || b.scanner.Failed()
}

// ResumptionToken is a hash of the request's, as [wire.Message.RefusalToken] has it, or 0.
func (b *Body) ResumptionToken() uint64 {
	if b == nil || b.hashes == nil {
		return 0
	}
	return b.token.Sum
}

// UserAndSession returns the request's user id. Claude Code puts its session in there
// too, which would make each session look like another user, so that is taken apart.
func (b *Body) UserAndSession() (user, session string) {
	if strings.HasPrefix(b.userID, "{") {
		var parts struct {
			Device  string `json:"device_id"`
			Account string `json:"account_uuid"`
			Session string `json:"session_id"`
		}
		if json.Unmarshal([]byte(b.userID), &parts) == nil && parts.Session != "" {
			return cmp.Or(parts.Account, parts.Device), parts.Session
		}
	}
	// Before version 2.1.78 it was user_DEVICE_account_ACCOUNT_session_SESSION.
	if rest, ok := strings.CutPrefix(b.userID, "user_"); ok {
		device, rest, _ := strings.Cut(rest, "_account_")
		if account, session, ok := strings.Cut(rest, "_session_"); ok {
			return cmp.Or(account, device), session
		}
	}
	return b.userID, ""
}
