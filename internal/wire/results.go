package wire

import (
	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire/framing"
)

// The types of a batch result.
const (
	ResultSucceeded = "succeeded"
	ResultErrored   = "errored"
	ResultCanceled  = "canceled"
	ResultExpired   = "expired"
)

// FaultUnfinished is the Fault of a line that was cut short, or whose object goes on in the next.
const FaultUnfinished = "the line ends before its JSON object does"

// A Result is one line of a batch's results.
type Result struct {
	// Line counts from 1. Offset is where that line starts, in bytes.
	Line   int
	Offset int64
	// Fault says why the line is not a result. The fields below are then empty.
	Fault string

	CustomID string
	Type     string
	// MessageID is empty unless the item succeeded.
	MessageID string
	// Message is valid only during the call that receives it.
	Message *Message
}

// resultSchema is a line of batch results.
var resultSchema = jsonscan.Compile(&node{Fields: fields{
	"custom_id": text(func(d *draft, s string) { d.customID = s }),
	"result": {Fields: fields{
		"type":    text(func(d *draft, s string) { d.resultType = s }),
		"message": {Fields: with(messageFields(), fields{"id": text(func(d *draft, s string) { d.messageID = s })})},
		"error":   {Fields: fields{"error": errorNode}},
	}},
}})

// Results reads batch results, one JSON object a line.
type Results struct {
	// OnResult is called as each object ends, and for each line that is not a result.
	OnResult func(Result)
	framing.Lines

	start     int64
	inObject  bool
	lineIsBad bool
	scanner   jsonscan.Scanner[draft]
	draft     draft
}

// StartAt says, before the first Write, that reading begins inside the file.
func (r *Results) StartAt(offset int64) { r.start, r.LineOffset, r.Offset = offset, offset, offset }

// Start is the offset at which reading began.
func (r *Results) Start() int64 { return r.start }

// Write reads the next piece. It always wants more.
func (r *Results) Write(p []byte) (done bool) {
	r.Lines.Write(r, p)
	return false
}

// End reports a last line that was cut short.
func (r *Results) End() {
	if r.inObject {
		r.reject(FaultUnfinished)
	}
}

// EndLine implements [framing.LineReceiver].
func (r *Results) EndLine() {
	r.End()
	r.lineIsBad = false
}

// LinePart implements [framing.LineReceiver].
func (r *Results) LinePart(p []byte) {
	for !r.lineIsBad {
		if !r.inObject {
			if p = trimPadding(p); len(p) == 0 {
				return
			}
			r.inObject, r.draft = true, draft{}
			r.scanner.Reset(resultSchema)
		}
		p = p[r.scanner.Write(&r.draft, p):]
		switch d := &r.draft; {
		case r.scanner.Failed():
			r.reject("the line is not a JSON object")
		case !r.scanner.Done():
			return
		case d.customID == "":
			r.reject("the line has no custom_id")
		case d.resultType == "":
			r.reject("the line has no result.type")
		default:
			r.inObject = false
			r.OnResult(Result{Line: r.Ended + 1, Offset: r.LineOffset, CustomID: d.customID, Type: d.resultType, MessageID: d.messageID, Message: &d.Message})
		}
	}
}

func (r *Results) reject(fault string) {
	r.inObject, r.lineIsBad = false, true
	r.OnResult(Result{Line: r.Ended + 1, Offset: r.LineOffset, Fault: fault})
}
