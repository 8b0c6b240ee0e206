package identity

import (
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire"
)

// ModelOnly stops at the model, and so reads little of most requests.
var ModelOnly = jsonscan.Compile(&node{Fields: fields{"model": {String: func(b *Body, s []byte) {
	b.Model = string(s)
	b.scanner.Stop()
}}}})

// ModelAndToken also looks for a resumption token, which may come last.
var ModelAndToken = jsonscan.Compile(&node{Fields: fields{"model": modelNode, "resumption": resumptionNode}})

var (
	modelNode      = &node{String: func(b *Body, s []byte) { b.Model = string(s) }}
	resumptionNode = &node{Fields: fields{"token": {Pieces: func(b *Body, raw []byte) { b.token.Write(raw) }}}}
)

// Everything looks for all that a [Body] can tell of a request in this dialect.
func Everything(dialect wire.Dialect) jsonscan.Schema[Body] {
	switch dialect {
	case wire.Chat:
		return chatSchema
	case wire.Responses:
		return responsesSchema
	default:
		return messagesSchema
	}
}

type (
	node   = jsonscan.Node[Body]
	fields = map[string]*node
)

var (
	// messagesSchema serves Converse too, whose requests have much the same shape.
	messagesSchema = requestOf(fields{
		"system":                       systemNode,
		"messages":                     {Each: messageOf(nil, (*Body).endMessage), End: (*Body).endMessages},
		"toolConfig":                   {Fields: fields{"tools": toolsNode, "toolChoice": settingNode}},
		"additionalModelRequestFields": {Fields: settingFields},
		"thread": {
			Begin:  func(b *Body) { b.Threaded = true },
			Fields: fields{"previous_message_id": previousNode},
		},
	})
	// In chat completions the system prompt is the leading messages.
	chatSchema = requestOf(fields{
		"user":     userNode,
		"messages": {Each: messageOf(chatFields, (*Body).endChatMessage), End: (*Body).endMessages},
	})
)

// previousNode names the answer that a request goes on from. The API has the history, and the request only what is new.
var previousNode = hashed(func(b *Body, sum uint64) { b.previous = sum })

func requestOf(own fields) jsonscan.Schema[Body] {
	all := fields{
		"model":      modelNode,
		"resumption": resumptionNode,
		"metadata":   {Fields: fields{"user_id": userNode}},
		"tools":      toolsNode,
	}
	maps.Copy(all, settingFields)
	maps.Copy(all, own)
	return jsonscan.Compile(&node{Fields: all})
}

var userNode = &node{String: func(b *Body, s []byte) { b.userID = string(s) }}

// hashed passes on the hash of any value.
func hashed(use func(b *Body, sum uint64)) *node {
	return &node{
		Raw: func(b *Body, raw []byte) { b.value.write(raw) },
		RawEnd: func(b *Body) {
			if sum := b.value.end(); sum != null {
				use(b, sum)
			}
		},
	}
}

// null is how an SDK may write a field that another time it leaves out.
var null = xxhash.Sum64String("null")

// orEach gives a node a way to read a list too.
func orEach(n *node, each *node) *node {
	both := *n
	both.Each = each
	return &both
}

var systemNode = &node{
	Pieces: func(b *Body, raw []byte) { b.value.write(raw) },
	String: func(b *Body, _ []byte) {
		b.prompt.add(b.value.end())
		b.endPrompt()
	},
	Each: &node{Fields: fields{"text": hashed(func(b *Body, sum uint64) { b.prompt.add(sum) })}},
	End:  (*Body).endPrompt,
}

var (
	settingNode   = hashed(func(b *Body, sum uint64) { b.settings += sum })
	settingFields = fields{
		"tool_choice": settingNode, "thinking": settingNode, "speed": settingNode, "reasoning": settingNode, "reasoning_effort": settingNode,
		"output_config": {Fields: fields{"effort": settingNode}},
	}
)

var toolsNode = &node{
	Each: &node{
		Begin:      (*Body).beginBlock,
		Fields:     fields{"cache_control": nil, "cachePoint": nil},
		OtherField: func(*Body, []byte) *node { return contentNode },
		End:        func(b *Body) { b.tools.add(b.block.content) },
	},
	End: func(b *Body) { b.Tools = b.tools.String() },
}

// The values of a block.
var (
	contentNode = hashed(func(b *Body, sum uint64) { b.block.content += sum })
	idNode      = hashed(func(b *Body, sum uint64) { b.block.id, b.block.ids = sum, b.block.ids+sum })
	resultNode  = hashed(func(b *Body, sum uint64) { b.block.resultOf, b.block.ids = sum, b.block.ids+sum })
	textNode    = &node{Raw: (*Body).writeText, RawEnd: (*Body).endText}
	// innerNode is a tool's result: a string, or blocks.
	innerNode = orEach(contentNode, objectOf(nil))
)

// objectOf hashes every field that is not named. It leaves out breakpoints, which move
// from turn to turn, and types, so that a string reads as one text block.
func objectOf(named fields) *node {
	n := &node{
		Fields:     fields{"type": nil, "cache_control": nil, "cachePoint": nil},
		OtherField: func(*Body, []byte) *node { return contentNode },
	}
	maps.Copy(n.Fields, named)
	return n
}

func blockOf(named fields) *node {
	n := objectOf(named)
	n.Begin, n.End = (*Body).beginBlock, (*Body).endBlock
	return n
}

var blockNode = blockOf(fields{
	"text": textNode, "id": idNode, "tool_use_id": resultNode, "content": innerNode,
	"toolUse":    objectOf(fields{"toolUseId": idNode}),
	"toolResult": objectOf(fields{"toolUseId": resultNode, "content": innerNode}),
})

var chatFields = fields{
	"tool_calls":   {Each: blockOf(fields{"id": idNode, "index": nil})},
	"tool_call_id": hashed(func(b *Body, sum uint64) { b.message.whole.add(sum) }),
}

func messageOf(own fields, end func(*Body)) *node {
	n := &node{
		Begin: func(b *Body) { b.message = message{prompt: b.prompt} },
		Fields: fields{
			"role":    {String: func(b *Body, s []byte) { b.message.role = roles[string(s)] }},
			"content": {Each: blockNode, Raw: (*Body).writeText, RawEnd: (*Body).endTextBlock},
		},
		End: end,
	}
	maps.Copy(n.Fields, own)
	return n
}

var roles = map[string]role{
	"user": userRole, "assistant": assistantRole, "system": systemRole, "developer": systemRole, "tool": toolRole, "function": toolRole,
}

func (b *Body) beginBlock() { b.block = block{} }
func (b *Body) endBlock()   { b.message.add(b.block) }

func (b *Body) writeText(raw []byte) {
	b.value.write(raw)
	if m := &b.message; m.role == assistantRole || m.role == unknownRole {
		m.opening.Write(raw)
	}
}

func (b *Body) endText() {
	if sum := b.value.end(); sum != 0 && sum != null {
		b.block.content, b.block.isText = b.block.content+sum, true
		b.message.prompt.add(sum)
	}
}

func (b *Body) endTextBlock() {
	b.beginBlock()
	b.endText()
	b.endBlock()
}

func (b *Body) endMessage() { b.history.add(&b.message, false) }

func (b *Body) endChatMessage() {
	if !b.extendPrompt() {
		b.endPrompt()
		b.endMessage()
	}
}

// extendPrompt takes a leading system message for a part of the prompt.
func (b *Body) extendPrompt() bool {
	leading := b.message.role == systemRole && b.history.all == 0
	if leading {
		b.prompt = b.message.prompt
	}
	return leading
}

func (b *Body) endPrompt() {
	if b.Prompt == "" {
		b.Prompt = b.prompt.String()
	}
}

func (b *Body) endMessages() {
	b.endPrompt()
	b.hasMessages = true
}
