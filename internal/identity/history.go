package identity

import "github.com/stopscope/stopscope/internal/wire"

type role uint8

const (
	unknownRole role = iota
	userRole
	assistantRole
	systemRole
	toolRole
)

// A block is a content block, a tool call or a tool's definition.
type block struct {
	// content and ids are sums of their values' hashes, so that the order of keys does not matter.
	content, ids uint64
	// id is the hash of its own id, and resultOf that of the tool call that it answers.
	id, resultOf uint64
	isText       bool
}

// A message is one message, as far as it has been read. Its role may come last.
type message struct {
	role  role
	whole chain
	// prompt is the system prompt, should this turn out to be a part of it.
	prompt chain
	// calls and results leave out ids and the text around them.
	calls, results chain
	// text is all that is neither, which in a message of toolRole is the result.
	text chain
	// lastCall and lastResult are hashes of tool calls' ids.
	lastCall, lastResult uint64
	opening              wire.Opening

	hasText, textAfterResult bool
}

func (m *message) add(b block) {
	m.whole.add(b.content + b.ids)
	switch {
	case b.resultOf != 0:
		m.results.add(b.content + 1) // An empty result is one too.
		m.lastResult, m.textAfterResult = b.resultOf, false
	case b.id != 0:
		m.calls.add(b.content)
		m.lastCall = b.id
	default:
		m.text.add(b.content)
		if b.isText {
			m.hasText, m.textAfterResult = true, m.lastResult != 0
		}
	}
}

// A turn is an answer, and what the caller sent after it.
type turn struct {
	calls, results chain
}

// A history follows a request's messages in constant memory.
type history struct {
	// all is a hash of the messages, and earlier of those before the last answer.
	all, earlier chain
	// quotedID and quotedOpening are from the last answer.
	quotedID      uint64
	quotedOpening wire.Opening
	lastRole      role

	turn, previous turn
	// alike counts the turns in a row, up to previous, that equal it.
	alike int

	textAfterResult bool
}

// add takes a whole message. In some dialects an answer is a run of messages, which mayJoin allows for.
func (h *history) add(m *message, mayJoin bool) {
	switch m.role {
	case assistantRole:
		if !mayJoin || h.lastRole != assistantRole {
			h.beginTurn()
		}
		h.turn.calls.add(uint64(m.calls))
		if m.lastCall != 0 {
			h.quotedID = m.lastCall
		}
		if h.quotedOpening.Sum == 0 {
			h.quotedOpening = m.opening
		}
	case toolRole:
		h.turn.results.add(uint64(m.text+m.results) + 1)
		h.textAfterResult = false
	case systemRole:
	default:
		if m.results != 0 {
			h.turn.results.add(uint64(m.results))
			h.textAfterResult = m.textAfterResult
		} else if m.hasText {
			h.textAfterResult = h.turn.results != 0
		}
	}
	h.lastRole = m.role
	h.all.add(uint64(m.whole) + uint64(m.role) + 1)
}

func (h *history) beginTurn() {
	h.alike, h.previous, h.turn = h.turnsAlike(), h.turn, turn{}
	h.earlier, h.quotedID, h.quotedOpening, h.textAfterResult = h.all, 0, wire.Opening{}, false
}

// turnsAlike counts the last turns that made the same tool calls and got the same results.
func (h *history) turnsAlike() int {
	switch {
	case h.turn.calls == 0 || h.turn.results == 0:
		return 0
	case h.turn == h.previous:
		return h.alike + 1
	default:
		return 1
	}
}
