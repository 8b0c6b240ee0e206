package identity

import "bytes"

// The Responses API has items in place of messages: an answer is a run of them, and each tool call or result is one.
var responsesSchema = requestOf(fields{
	"user":                 userNode,
	"conversation":         hashed(func(b *Body, _ uint64) { b.heldElsewhere = true }),
	"previous_response_id": previousNode,
	"instructions": hashed(func(b *Body, sum uint64) {
		b.prompt.add(sum)
		b.Prompt = b.prompt.String()
	}),
	"input": {
		Each: messageOf(itemFields, (*Body).endItem), End: (*Body).endInput,
		Raw: (*Body).writeText,
		RawEnd: func(b *Body) {
			b.message = message{role: userRole}
			b.endTextBlock()
			b.endMessage()
			b.endInput()
		},
	},
})

// An item is what one holds beside a message's fields.
type item struct {
	isResult        bool
	callID, content uint64
}

var (
	itemContentNode = hashed(func(b *Body, sum uint64) { b.item.content += sum })
	itemFields      = fields{
		"type":    {String: func(b *Body, s []byte) { b.item.isResult = bytes.HasSuffix(s, []byte("_output")) }},
		"call_id": hashed(func(b *Body, sum uint64) { b.item.callID = sum }),
		"name":    itemContentNode, "arguments": itemContentNode, "input": itemContentNode, "output": itemContentNode,
	}
)

func (b *Body) endItem() {
	m, it := &b.message, b.item
	switch b.item = (item{}); {
	case b.extendPrompt():
		return
	case it.isResult:
		m.role = toolRole
		m.add(block{content: it.content, ids: it.callID, resultOf: it.callID})
	case m.role == unknownRole: // A tool call, or reasoning.
		m.role = assistantRole
		m.add(block{content: it.content, ids: it.callID, id: it.callID})
	}
	b.history.add(m, true)
}

// endInput takes every request for a thread's, since any response may be named by the next.
func (b *Body) endInput() {
	b.Threaded = true
	b.endMessages()
}
