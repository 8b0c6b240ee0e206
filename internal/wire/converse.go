package wire

import (
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/jsonscan"
)

// The events of a ConverseStream. The usage comes in metadata, after the stop reason.
const (
	converseStart      = "messageStart"
	converseBlockStart = "contentBlockStart"
	converseBlockDelta = "contentBlockDelta"
	converseBlockStop  = "contentBlockStop"
	converseStop       = "messageStop"
	converseMetadata   = "metadata"
)

type converseProgress struct {
	// inBlock is set from a block's first event to its last. A text block has no start.
	inBlock      bool
	pastMetadata bool
}

var converseGrammar = grammar{
	body: bodyOf(&node{Fields: with(converseEndFields(), fields{
		"output": {Fields: fields{"message": {
			Begin: func(d *draft) { d.Recognized = true },
			Fields: fields{"content": {Each: &node{
				Begin: (*draft).beginConverseBlock, Fields: fields{"toolUse": toolUseNode, "text": openingNode},
			}}},
		}}},
	})}),
	event: jsonscan.Compile(&node{Fields: with(converseEndFields(), fields{
		"start": {Fields: fields{"toolUse": toolUseNode}},
		"delta": {Fields: fields{"text": {Pieces: func(d *draft, raw []byte) {
			d.blockType = "text"
			d.readOpening(raw)
		}}}},
	})}),
	wants: func(s *stream, name string) bool {
		return name != converseBlockDelta || !s.settled.converse.inBlock || s.wantsText()
	},
	settle: settleConverseEvent,
}

func settleConverseEvent(s *stream, d *draft) {
	switch d.kind {
	case converseStart, converseStop:
	case converseBlockStart, converseBlockDelta:
		if blockType := d.blockType; d.kind == converseBlockStart || !d.converse.inBlock {
			d.beginConverseBlock()
			d.EndsInToolUse, d.converse.inBlock = blockType == "tool_use", true
			if blockType == "text" {
				d.blockType = blockType
			}
		}
	case converseBlockStop:
		d.converse.inBlock, d.blockType = false, ""
	case converseMetadata:
		d.converse.pastMetadata = true
	default:
		s.foreign = true
		return
	}
	s.accept()
	s.done = d.converse.pastMetadata && d.StopReason != ""
}

func (d *draft) beginConverseBlock() {
	d.Blocks++
	d.blockType, d.AttemptHasContent, d.EndsInToolUse = "", true, false
}

var toolUseNode = &node{Fields: fields{"toolUseId": toolIDNode}, Begin: func(d *draft) { d.blockType, d.EndsInToolUse = "tool_use", true }}

// converseEndFields are at the top of a whole answer, and of a stream's last two events.
func converseEndFields() fields {
	return fields{
		"stopReason": text(func(d *draft, s string) {
			if d.StopReason = s; s == "content_filtered" {
				d.StopReason = call.StopRefusal
			}
		}),
		"additionalModelResponseFields": {Fields: fields{"stop_details": stopDetailsNode, "diagnostics": diagnosticsNode}},
		"usage":                         converseUsageNode,
		// Only a prompt router says which model answered.
		"trace": {Fields: fields{"promptRouter": {Fields: fields{"invokedModelId": modelNode}}}},
	}
}

type cacheDetail struct {
	ttl    string
	tokens int64
}

var converseUsageNode = &node{Fields: fields{
	"inputTokens":           count(func(d *draft, n int64) { d.Usage.Input = n }),
	"outputTokens":          count(func(d *draft, n int64) { d.Usage.Output = n }),
	"cacheReadInputTokens":  count(func(d *draft, n int64) { d.Usage.CacheRead = n }),
	"cacheWriteInputTokens": count(func(d *draft, n int64) { d.Usage.CacheWrite, d.Usage.HasCacheWrite = n, true }),
	"cacheDetails": {Each: &node{
		Begin: func(d *draft) { d.cache = cacheDetail{} },
		Fields: fields{
			"ttl":         text(func(d *draft, s string) { d.cache.ttl = s }),
			"inputTokens": count(func(d *draft, n int64) { d.cache.tokens = n }),
		},
		End: func(d *draft) {
			if d.cache.ttl == "1h" {
				d.Usage.CacheWrite1h = d.cache.tokens
			} else {
				d.Usage.CacheWrite5m = d.cache.tokens
			}
		},
	}},
}}
