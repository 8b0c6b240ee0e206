package call

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
)

// CluesField names the attribute in which [Clues] travel to the server. No store keeps it.
const CluesField = "clues"

// Clues are what a source notes of a request and its answer, so that the server can find the call that it follows.
// They do not change once made. A hash that is 0 stands for nothing.
type Clues struct {
	// Scope is the same for calls of one job, credential, user and session. Hashes of text are keyed with a secret
	// of that scope, so only those of one scope can be compared, and nobody else can test a guess against them.
	Scope uint64
	// Messages is a hash of all the request's messages, and Earlier of those before the last answer among them.
	Messages, Earlier uint64
	// Quoted marks that last answer, and Answer the one that this call got.
	Quoted, Answer Mark
	// In a thread the API holds the history. Response is then a hash of the answer's id, which the next request
	// names, and Calls of its tool calls. That request is Partial, and Results is a hash of its tools' results.
	Response, Calls, Results uint64
	Partial                  bool
	// Settings is a hash of the parameters that the cache depends on.
	Settings uint64

	// ToolLoop is set if the last turns all made the same tool calls, and got the same results.
	ToolLoop bool
	// TextAfterToolResult is set if the messages end that way.
	TextAfterToolResult bool
	// Resumes is set if they end in an answer, for the model to go on with.
	Resumes bool
	// ServerTool is set if the API ran a tool of its own, so that the usage is a sum over steps.
	ServerTool bool
	// MissReason and MissedTokens are the API's own diagnosis, if the caller asked for one.
	MissReason   string
	MissedTokens int64

	// Relayed is set on clues that came from another process.
	Relayed bool
}

// A Mark tells one answer from another.
type Mark struct {
	Hash uint64
	// IsID is set for the hash of an id that the API gave, which has no key. Otherwise it is of the start of the text.
	IsID bool
}

// LoopTurns is how many turns must be alike to count as a loop.
const LoopTurns = 10

// DiagnosedMisses are the reasons that the API's cache diagnostics can give.
var DiagnosedMisses = []string{MissModelChanged, MissToolsChanged, MissSystemChanged, MissMessagesChanged}

func (c *Clues) hashes() [9]*uint64 {
	return [...]*uint64{&c.Scope, &c.Messages, &c.Earlier, &c.Quoted.Hash, &c.Answer.Hash, &c.Response, &c.Settings, &c.Calls, &c.Results}
}

func (c *Clues) flags() [7]*bool {
	return [...]*bool{&c.Quoted.IsID, &c.Answer.IsID, &c.ToolLoop, &c.TextAfterToolResult, &c.ServerTool, &c.Resumes, &c.Partial}
}

// The encoded form is a version, the flags, the diagnosis and its tokens, and the hashes. A later release may append to it.
const (
	cluesVersion = 1
	cluesHead    = 7
	cluesSize    = cluesHead + 9*8
)

// Encode returns the value of [CluesField].
func (c *Clues) Encode() string {
	b := append(make([]byte, 0, cluesSize), cluesVersion, 0, byte(slices.Index(DiagnosedMisses, c.MissReason)+1))
	for i, set := range c.flags() {
		if *set {
			b[1] |= 1 << i
		}
	}
	b = binary.BigEndian.AppendUint32(b, uint32(min(c.MissedTokens, math.MaxUint32)))
	for _, hash := range c.hashes() {
		b = binary.BigEndian.AppendUint64(b, *hash)
	}
	return base64.RawURLEncoding.EncodeToString(b)
}

// parseClues returns nil for what it cannot read: the call still counts, with no link.
func parseClues(text string) *Clues {
	b, err := base64.RawURLEncoding.DecodeString(text[:min(len(text), MaxTextLength)])
	if err != nil || len(b) < cluesSize || b[0] != cluesVersion {
		return nil
	}
	c := &Clues{Relayed: true, MissedTokens: int64(binary.BigEndian.Uint32(b[3:]))}
	for i, set := range c.flags() {
		*set = b[1]&(1<<i) != 0
	}
	if i := int(b[2]) - 1; 0 <= i && i < len(DiagnosedMisses) {
		c.MissReason = DiagnosedMisses[i]
	}
	for i, hash := range c.hashes() {
		*hash = binary.BigEndian.Uint64(b[cluesHead+8*i:])
	}
	return c
}
