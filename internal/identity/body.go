package identity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/stopscope/stopscope/internal/jsonscan"
)

// A Body reads a request's JSON in pieces of any size, in constant memory. Call Reset first.
type Body struct {
	Model string
	// Prompt is a hash of the system prompt, set once all of that has been read.
	Prompt string

	userID  string
	hash    promptHash
	role    string
	begun   bool
	scanner jsonscan.Scanner[Body]
}

// What a Body looks for.
var (
	// ModelOnly stops at the model, and so reads little of most requests.
	ModelOnly = jsonscan.Compile(&node{Fields: fields{"model": {String: func(b *Body, s []byte) {
		b.Model = string(s)
		b.scanner.Stop()
	}}}})
	// Everything is for the Messages API and Converse, whose system prompts have one shape.
	Everything = jsonscan.Compile(&node{Fields: fields{
		"model":    modelNode,
		"metadata": {Fields: fields{"user_id": userNode}},
		"system":   textNode((*Body).endPrompt),
	}})
	// EverythingInChat is for chat completions, whose system prompt is the leading messages.
	EverythingInChat = jsonscan.Compile(&node{Fields: fields{
		"model":    modelNode,
		"metadata": {Fields: fields{"user_id": userNode}},
		"user":     userNode,
		"messages": {Each: chatMessageNode, End: (*Body).endPrompt},
	}})
)

type (
	node   = jsonscan.Node[Body]
	fields = map[string]*node
)

var (
	modelNode = &node{String: func(b *Body, s []byte) { b.Model = string(s) }}
	userNode  = &node{String: func(b *Body, s []byte) { b.userID = string(s) }}

	chatContentNode = textNode(func(*Body) {})
	// A message's role may follow its content, so its text is hashed on trust and then kept or not.
	chatMessageNode = &node{
		Begin:  func(b *Body) { b.role = "" },
		Fields: fields{"role": {String: func(b *Body, s []byte) { b.role = string(s) }}},
		OtherField: func(b *Body, key []byte) *node {
			if string(key) != "content" || b.hash.ended || b.role != "" && !b.inSystemMessage() {
				return nil
			}
			return chatContentNode
		},
		End: func(b *Body) {
			if b.inSystemMessage() {
				b.hash.keep()
			} else {
				b.hash.discard()
				b.endPrompt()
			}
		},
	}
	_ = jsonscan.Compile(chatContentNode) // OtherField hides it from the schema that uses it.
)

// textNode hashes a string, or the text of each block in a list.
func textNode(end func(*Body)) *node {
	pieces := func(b *Body, raw []byte) { b.hash.write(raw) }
	return &node{
		Pieces: pieces,
		String: func(b *Body, _ []byte) {
			b.hash.endText()
			end(b)
		},
		Each: &node{Fields: fields{"text": {Pieces: pieces, String: func(b *Body, _ []byte) { b.hash.endText() }}}},
		End:  end,
	}
}

func (b *Body) inSystemMessage() bool { return b.role == "system" || b.role == "developer" }

func (b *Body) endPrompt() {
	if !b.hash.ended {
		b.Prompt = b.hash.end()
	}
}

// Reset prepares to read a body.
func (b *Body) Reset(wanted jsonscan.Schema[Body]) {
	*b = Body{}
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
