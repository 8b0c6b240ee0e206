package wire

import (
	"bytes"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire/framing"
)

// The events of a Messages stream.
const (
	eventMessageStart = "message_start"
	eventBlockStart   = "content_block_start"
	eventBlockDelta   = "content_block_delta"
	eventBlockStop    = "content_block_stop"
	eventMessageDelta = "message_delta"
	eventMessageStop  = "message_stop"
	eventPing         = "ping"
	eventError        = "error"
)

// messagesGrammar is the Claude API's own, which Vertex AI, Foundry and Bedrock's InvokeModel share.
var messagesGrammar = grammar{
	body: bodyOf(&node{Fields: with(messageFields(), fields{guardrailKey: guardrailNode}), End: (*draft).endMessage}),
	event: jsonscan.Compile(&node{Fields: fields{
		"type":          text(func(d *draft, s string) { d.kind = s }),
		"message":       {Fields: messageFields(), String: errorMessageNode.String},
		"content_block": blockNode,
		"delta":         {Fields: fields{"stop_reason": stopReasonNode, "stop_details": stopDetailsNode, "text": openingNode, "partial_json": callNode}},
		"usage":         usageNode,
		"error":         errorNode,
		guardrailKey:    guardrailNode,
	}}),
	skip: framing.SkipNamed(eventBlockDelta),
	wants: func(s *stream, name string) bool {
		return (name != eventBlockDelta || s.wantsText()) && name != eventBlockStop && name != eventPing
	},
	settle: settleMessagesEvent,
}

func settleMessagesEvent(s *stream, d *draft) {
	s.settled.Guardrail = d.Guardrail
	switch d.kind {
	case eventMessageStart:
		d.Usage.OutputIsEarly = d.StopReason == ""
		fallthrough
	case eventBlockStart, eventMessageDelta:
		s.accept()
	case eventMessageStop:
		s.settled.endMessage()
		s.settled.Recognized, s.done = true, true
	case eventError:
		s.fail(d.Error)
	case eventBlockDelta:
		s.settled.Clues = d.Clues
	case eventPing, eventBlockStop:
	default:
		if d.kind == "" && d.Failed { // Google's error objects have no type.
			s.fail(d.Error)
		}
		s.foreign = true
	}
}

const guardrailKey = "amazon-bedrock-guardrailAction"

var guardrailNode = &node{String: func(d *draft, s []byte) { d.Guardrail = d.Guardrail || string(s) == "INTERVENED" }}

// endMessage allows for a guardrail that answers in the model's place and gives no stop reason.
func (m *Message) endMessage() {
	if m.Guardrail && m.StopReason == "" {
		m.StopReason = StopGuardrail
	}
}

func messageFields() fields {
	return fields{
		"type":               {String: func(d *draft, s []byte) { d.Recognized = d.Recognized || string(s) == "message" }},
		"model":              modelNode,
		"content":            {Each: blockNode},
		"incomplete_content": {Each: &node{Fields: fields{"type": text(func(d *draft, s string) { d.IncompleteBlock = s })}}},
		"stop_reason":        stopReasonNode,
		"stop_details":       stopDetailsNode,
		"usage":              usageNode,
		"id":                 responseIDNode,
		"diagnostics":        diagnosticsNode,
	}
}

var modelNode = text(func(d *draft, s string) { d.Model = s })

var stopReasonNode = text(func(d *draft, s string) { d.StopReason = s })

var stopDetailsNode = &node{
	Begin: func(d *draft) { d.StopDetails, d.RecommendsModel = Trigger{Present: true}, false },
	Fields: fields{
		"category":          text(func(d *draft, s string) { d.StopDetails.Category = s }),
		"recommended_model": {String: func(d *draft, s []byte) { d.RecommendsModel = len(s) > 0 }},
		"resumption":        resumptionNode,
	},
}

type resumption struct {
	kind string
	// token is a secret, and may be very long. Its start is enough to know it again.
	token Opening
}

var resumptionNode = &node{
	Begin: func(d *draft) { d.resumption = resumption{} },
	Fields: fields{
		"type":  text(func(d *draft, s string) { d.resumption.kind = s }),
		"token": {Pieces: func(d *draft, raw []byte) { d.resumption.token.Write(raw) }},
	},
	End: func(d *draft) {
		if d.Resumable = d.resumption.kind == "available"; d.resumption.kind == "available_on_other_model" {
			d.RefusalToken = d.resumption.token.Sum
		}
	},
}

var blockNode = &node{
	Begin: func(d *draft) { d.blockType, d.handover = "", Handover{} },
	Fields: fields{
		"type": blockTypeNode,
		"id":   toolIDNode,
		"text": openingNode,
		"name": callNode,
		"from": {Fields: fields{"model": text(func(d *draft, s string) { d.handover.From = s })}},
		"to":   {Fields: fields{"model": text(func(d *draft, s string) { d.handover.To = s })}},
		"trigger": {
			Begin:  func(d *draft) { d.handover.Trigger.Present = true },
			Fields: fields{"category": text(func(d *draft, s string) { d.handover.Trigger.Category = s })},
		},
	},
	OtherField: inputField,
	End:        (*draft).endBlock,
}

func (d *draft) endBlock() {
	d.EndsInToolUse = d.blockType == "tool_use"
	switch {
	case d.blockType != "fallback":
		d.Blocks++
		d.AttemptHasContent = true
	case len(d.Handovers) == MaxHandovers:
		d.Clipped = true
	default:
		d.handover.AfterContent, d.AttemptHasContent = d.AttemptHasContent, false
		d.Handovers = append(d.Handovers, d.handover)
	}
}

var usageNode = &node{Fields: with(tokenFields(func(d *draft) *Tokens { return &d.Usage.Tokens }), fields{
	"output_tokens":   count(func(d *draft, n int64) { d.Usage.Output, d.Usage.OutputIsEarly = n, false }),
	"fallback_credit": {Fields: fields{}, Begin: func(d *draft) { d.Usage.FallbackCredit = true }},
	"iterations":      iterationsNode,
}, termsFields)}

// termsFields are the parts of usage that change the price, which gateways pass on in other dialects too.
var termsFields = fields{
	"service_tier":    text(func(d *draft, s string) { d.Usage.ServiceTier = s }),
	"speed":           text(func(d *draft, s string) { d.Usage.Speed = s }),
	"inference_geo":   text(func(d *draft, s string) { d.Usage.InferenceGeo = s }),
	"server_tool_use": {Fields: fields{}, OtherField: serverToolField},
}

var iterationsNode = &node{Begin: func(d *draft) { d.Iterations = nil }, Each: iterationNode}

var iterationNode = &node{
	Begin: func(d *draft) { d.iteration = Iteration{} },
	Fields: with(tokenFields(func(d *draft) *Tokens { return &d.iteration.Tokens }), fields{
		"type":  text(func(d *draft, s string) { d.iteration.Type = s }),
		"model": text(func(d *draft, s string) { d.iteration.Model = s }),
	}),
	End: func(d *draft) {
		if len(d.Iterations) == MaxIterations {
			d.Clipped = true
			return
		}
		d.Iterations = append(d.Iterations, d.iteration)
	},
}

func tokenFields(tokens func(*draft) *Tokens) fields {
	return fields{
		"input_tokens":            count(func(d *draft, n int64) { tokens(d).Input = n }),
		"output_tokens":           count(func(d *draft, n int64) { tokens(d).Output = n }),
		"cache_read_input_tokens": count(func(d *draft, n int64) { tokens(d).CacheRead = n }),
		"cache_creation_input_tokens": count(func(d *draft, n int64) {
			tokens(d).CacheWrite, tokens(d).HasCacheWrite = n, true
		}),
		"cache_creation": {Fields: fields{
			"ephemeral_5m_input_tokens": count(func(d *draft, n int64) { tokens(d).CacheWrite5m = n }),
			"ephemeral_1h_input_tokens": count(func(d *draft, n int64) { tokens(d).CacheWrite1h = n }),
		}},
	}
}

// serverToolField takes any NAME_requests, so that a new tool is counted without a release.
func serverToolField(d *draft, key []byte) *node {
	name, ok := bytes.CutSuffix(key, []byte("_requests"))
	if !ok || len(name) == 0 {
		return nil
	}
	d.tool = word(name)
	return serverToolNode
}

var serverToolNode = number(func(d *draft, n int64) {
	for i := range d.Usage.ServerTools {
		if slot := &d.Usage.ServerTools[i]; slot.Name == d.tool || slot.Name == "" && n > 0 {
			*slot = ServerTool{d.tool, n}
			return
		}
	}
	d.Clipped = d.Clipped || n > 0
})
