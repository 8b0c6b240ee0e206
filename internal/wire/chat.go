package wire

import (
	"cmp"

	"github.com/stopscope/stopscope/internal/jsonscan"
)

type chatProgress struct {
	// finish is the reason in OpenAI's terms, and native the provider's own, where a gateway gives it.
	finish, native string
	// hasText and hasToolCall are about the current choice.
	hasText, hasToolCall bool
}

// chatEnd is the kind of the last event, [DONE], which reads as an array.
const chatEnd = "[DONE]"

var chatGrammar = grammar{
	body: bodyOf(&node{Fields: chatFields()}),
	event: jsonscan.Compile(&node{
		Begin: func(d *draft) { d.kind = "chunk" }, Fields: with(chatFields(), fields{"error": errorNode}),
		Mismatch: func(d *draft) { d.kind = chatEnd },
	}),
	wants:  func(_ *stream, name string) bool { return name != eventPing },
	settle: settleChatEvent,
}

func settleChatEvent(s *stream, d *draft) {
	switch {
	case d.kind == chatEnd:
		s.done = true
	case d.Failed:
		s.settled = d.progress // It may bring the usage so far.
		s.done = true
	case d.Recognized:
		s.accept()
	default:
		s.foreign = true
	}
}

func chatFields() fields {
	return fields{
		"model":   openAIModelNode,
		"choices": {Begin: func(d *draft) { d.Recognized = true }, Each: choiceNode},
		"usage":   openAIUsageOf("prompt_tokens", "completion_tokens"),
	}
}

var choiceNode = &node{
	Begin: func(d *draft) { d.chat.hasText, d.chat.hasToolCall = false, false },
	Fields: with(fields{
		"message":                  chatContentNode,
		"delta":                    chatContentNode,
		"finish_reason":            text(func(d *draft, s string) { d.chat.finish = cmp.Or(s, d.chat.finish) }),
		"provider_specific_fields": {Fields: nativeEndFields},
		"error":                    errorNode,
	}, nativeEndFields),
	End: (*draft).endChoice,
}

var nativeEndFields = fields{
	"native_finish_reason": text(func(d *draft, s string) { d.chat.native = cmp.Or(s, d.chat.native) }),
	"stop_details":         stopDetailsNode,
}

// Each string that changes from chunk to chunk is a gap in the pattern, so that a run of chunks is scanned once.
var (
	chatTextNode = &node{Pieces: func(d *draft, raw []byte) {
		if len(raw) > 0 {
			d.chat.hasText = true
			d.pattern.Gap(raw)
		}
	}}
	chatPartsNode = &node{Pieces: chatTextNode.Pieces, Each: &node{Fields: fields{
		"text": chatTextNode, "thinking": chatTextNode, "summary": {Each: &node{Fields: fields{"text": chatTextNode}}},
	}}}
	chatAnswerNode = &node{Pieces: func(d *draft, raw []byte) {
		chatTextNode.Pieces(d, raw)
		if len(raw) > 0 {
			d.readOpening(raw)
		}
	}}
	chatContentNode = &node{Fields: fields{
		"content":                  {Pieces: chatAnswerNode.Pieces, Each: &node{Fields: with(fields{}, chatPartsNode.Each.Fields, fields{"text": chatAnswerNode})}},
		"reasoning":                chatTextNode,
		"reasoning_content":        chatTextNode,
		"reasoning_details":        chatPartsNode,
		"thinking_blocks":          chatPartsNode,
		"provider_specific_fields": {Fields: with(fields{"thinking_blocks": chatPartsNode}, nativeEndFields)},
		"tool_calls": {Each: &node{
			Begin:  func(d *draft) { d.chat.hasToolCall = true },
			Fields: fields{"id": toolIDNode, "function": {Fields: fields{"arguments": chatTextNode}}},
		}},
	}}
)

func (d *draft) endChoice() {
	c := &d.chat
	if c.hasText || c.hasToolCall {
		d.Blocks, d.AttemptHasContent, d.EndsInToolUse = 1, true, c.hasToolCall
	}
	d.finish(c.finish, c.native)
}
