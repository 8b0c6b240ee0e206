package wire

import (
	"cmp"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/jsonscan"
)

// A stream of the Responses API tells of each item as it is added and when it is done, and ends with the whole response.
const (
	responsesEvent    = "response."
	responsesItemDone = "response.output_item.done"
)

type responsesProgress struct {
	status, reason, native string
	// inOutput is set from the first item of a response's output, which replaces what the events before it said.
	inOutput             bool
	hasToolCall, refused bool
	isReasoning          bool
}

var responsesGrammar = grammar{
	body: bodyOf(responseNode()),
	event: jsonscan.Compile(&node{
		Fields: fields{
			"type":     text(func(d *draft, s string) { d.kind = s }),
			"response": responseNode(),
			"item":     outputItemNode,
			"delta":    contentPiecesNode,
			// An error event has these at its top.
			"code": errorNode.Fields["code"], "message": errorMessageNode, "error": errorNode,
		},
		Mismatch: func(d *draft) { d.kind = chatEnd },
	}),
	wants:  wantsResponsesEvent,
	settle: settleResponsesEvent,
}

func wantsResponsesEvent(s *stream, name string) bool {
	if strings.HasSuffix(name, ".delta") {
		return s.settled.Blocks == 0
	}
	return name != eventPing && (name == responsesItemDone || name == "response.done" || !strings.HasSuffix(name, ".done"))
}

func settleResponsesEvent(s *stream, d *draft) {
	switch {
	case d.kind == chatEnd:
		s.done = true
	case d.Failed || d.kind == eventError:
		s.settled = d.progress // It may bring the usage so far.
		s.fail(d.Error)
	case strings.HasPrefix(d.kind, responsesEvent):
		if d.kind == "response.completed" && d.StopReason == "" { // A gateway may leave the status as it began.
			d.responses.status = "completed"
			d.endResponse()
		}
		s.accept()
		s.done = d.StopReason != ""
	case d.kind != eventPing:
		s.foreign = true
	}
}

func responseNode() *node {
	return &node{
		Fields: fields{
			"id":                 responseIDNode,
			"model":              openAIModelNode,
			"status":             text(func(d *draft, s string) { d.responses.status = s }),
			"incomplete_details": {Fields: fields{"reason": text(func(d *draft, s string) { d.responses.reason = s })}},
			"stop_reason":        text(func(d *draft, s string) { d.responses.native = s }),
			"stop_details":       stopDetailsNode,
			"output": {
				Begin: func(d *draft) { d.Recognized, d.responses.inOutput = true, false },
				Each:  &node{Fields: outputItemNode.Fields, Begin: (*draft).beginOutputItem},
			},
			"usage": openAIUsageOf("input_tokens", "output_tokens"),
			"error": errorNode,
		},
		End: (*draft).endResponse,
	}
}

func (d *draft) beginOutputItem() {
	if !d.responses.inOutput {
		d.responses.inOutput, d.Clues.Opening, d.Clues.Calls = true, Opening{}, Opening{}
	}
	outputItemNode.Begin(d)
}

var contentPiecesNode = &node{Pieces: func(d *draft, raw []byte) {
	if len(raw) > 0 {
		d.Blocks, d.AttemptHasContent = 1, true
	}
}}

var outputItemNode = &node{
	Begin: func(d *draft) { d.responses.isReasoning = false },
	Fields: fields{
		"type": {String: func(d *draft, s []byte) {
			isToolCall := string(s) == "function_call" || string(s) == "custom_tool_call"
			d.responses.isReasoning, d.responses.hasToolCall = string(s) == "reasoning", d.responses.hasToolCall || isToolCall
			if d.EndsInToolUse = isToolCall; string(s) != "message" { // A message counts once it has text.
				d.Blocks, d.AttemptHasContent = 1, true
			}
		}},
		"call_id": toolIDNode,
		"name":    callNode, "arguments": callNode, "input": callNode,
		"content": {Each: &node{Fields: fields{
			"type": {String: func(d *draft, s []byte) { d.responses.refused = d.responses.refused || string(s) == "refusal" }},
			"text": {Pieces: func(d *draft, raw []byte) {
				if contentPiecesNode.Pieces(d, raw); !d.responses.isReasoning {
					d.readOpening(raw)
				}
			}},
		}}},
	},
}

func (d *draft) endResponse() {
	r := &d.responses
	switch reason := "stop"; r.status {
	case "failed":
		d.Failed = true
	case "incomplete":
		d.finish(cmp.Or(r.reason, "length"), r.native)
	case "completed":
		if r.refused {
			reason = call.StopRefusal
		} else if r.hasToolCall {
			reason = "tool_calls"
		}
		d.finish(cmp.Or(r.reason, reason), r.native)
	default: // As a whole body, it is a background job's receipt, and no answer that was cut short.
		d.Recognized = false
	}
}
