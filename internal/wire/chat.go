package wire

import (
	"cmp"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/jsonscan"
)

type chatProgress struct {
	// finish is the reason in OpenAI's terms, and native the provider's own, where a gateway gives it.
	finish, native string
	// prompt includes the cached tokens.
	prompt int64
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
		"model": {String: func(d *draft, s []byte) {
			if len(s) > 0 && string(s) != d.Model {
				d.Model = string(s)
			}
		}},
		"choices": {Begin: func(d *draft) { d.Recognized = true }, Each: choiceNode},
		"usage":   chatUsageNode,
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

var (
	// nativeReasons are taken as they are. A gateway also gives OpenAI's words as "native".
	nativeReasons = []string{
		"end_turn", call.StopMaxTokens, "stop_sequence", "tool_use", "pause_turn", call.StopRefusal, call.StopContextWindow, "compaction", StopGuardrail,
		"schema_enforcement_failed", "server_timeout", "malformed_model_output", "malformed_tool_use",
	}
	finishReasons = map[string]string{
		"stop": "end_turn", "length": call.StopMaxTokens, "tool_calls": "tool_use", "function_call": "tool_use",
		"content_filter": call.StopRefusal, "content_filtered": call.StopRefusal,
	}
)

func (d *draft) endChoice() {
	c := &d.chat
	if c.hasText || c.hasToolCall {
		d.Blocks, d.AttemptHasContent, d.EndsInToolUse = 1, true, c.hasToolCall
	}
	switch {
	case c.finish == "error":
		d.Failed = true
	case slices.Contains(nativeReasons, c.native):
		d.StopReason = c.native
	case c.native == "content_filtered":
		d.StopReason = call.StopRefusal
	case c.finish != "":
		d.StopReason = cmp.Or(finishReasons[c.finish], c.finish)
	}
}

// Gateways give the cache counts under several names, and may leave one of them at 0.
var (
	chatCacheReadNode  = count(func(d *draft, n int64) { d.Usage.CacheRead = cmp.Or(n, d.Usage.CacheRead) })
	chatCacheWriteNode = count(func(d *draft, n int64) {
		if n > 0 {
			d.Usage.CacheWrite, d.Usage.HasCacheWrite = n, true
		}
	})
	chatCacheSplitNode = tokenFields(func(d *draft) *Tokens { return &d.Usage.Tokens })["cache_creation"]
)

var chatUsageNode = &node{
	Fields: with(fields{
		"prompt_tokens":               count(func(d *draft, n int64) { d.chat.prompt = n }),
		"completion_tokens":           count(func(d *draft, n int64) { d.Usage.Output = n }),
		"cache_read_input_tokens":     chatCacheReadNode,
		"cache_creation_input_tokens": chatCacheWriteNode,
		"cache_creation":              chatCacheSplitNode,
		"prompt_tokens_details": {Fields: fields{
			"cached_tokens":                chatCacheReadNode,
			"cache_write_tokens":           chatCacheWriteNode,
			"cache_creation_tokens":        chatCacheWriteNode,
			"cache_creation_token_details": chatCacheSplitNode,
		}},
	}, termsFields),
	End: func(d *draft) {
		d.Usage.Input = d.chat.prompt
		for _, cached := range [...]int64{d.Usage.CacheRead, d.Usage.CacheWrite} {
			if cached <= d.Usage.Input { // Else this gateway's total leaves them out.
				d.Usage.Input -= cached
			}
		}
	},
}
