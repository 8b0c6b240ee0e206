package wire

import (
	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire/framing"
)

// A Dialect is one of the shapes in which Claude's answers come.
type Dialect uint8

// The dialects.
const (
	Messages Dialect = iota
	// Converse is Bedrock's.
	Converse
	// Chat is OpenAI's chat completions, as Anthropic and gateways serve them.
	Chat
	// Responses is OpenAI's Responses API, as gateways serve it.
	Responses
	// NewBatch is the answer to a batch's creation, which has no message.
	NewBatch
)

// AnyVendor reports whether only the model's name tells that a call in this dialect is Claude's.
func (d Dialect) AnyVendor() bool { return d == Chat || d == Responses }

// A grammar says how to read one dialect, in any framing.
type grammar struct {
	// body is a whole JSON answer, and event the data of any event in a stream.
	body, event jsonscan.Schema[draft]
	// wants reports whether an event of this name is worth reading. skip is one that never is.
	wants func(s *stream, name string) bool
	skip  framing.Skip
	// settle acts on an event that has been read whole.
	settle func(s *stream, d *draft)
}

var grammars = [...]*grammar{
	Messages: &messagesGrammar, Converse: &converseGrammar, Chat: &chatGrammar, Responses: &responsesGrammar, NewBatch: &newBatchGrammar,
}

var newBatchGrammar = grammar{
	body:  bodyOf(&node{Fields: fields{"id": text(func(d *draft, s string) { d.BatchID = s })}}),
	wants: func(*stream, string) bool { return false },
}

// progress is a Message, with what its dialect must remember from one event to the next.
type progress struct {
	Message
	converse  converseProgress
	chat      chatProgress
	responses responsesProgress
	openAI    openAIUsage
}

// A draft is a Message being filled in, with the parts that are still open.
type draft struct {
	progress
	// kind is the name or type of the event.
	kind      string
	blockType string
	handover  Handover
	iteration Iteration
	tool      string
	cache     cacheDetail
	// pattern is the last event, if a dialect marked its text. One that repeats it says nothing new.
	pattern jsonscan.Pattern

	wantsOpening, wantsCalls bool
	resumption               resumption

	customID, resultType, messageID string
}

type (
	node   = jsonscan.Node[draft]
	fields = map[string]*node
)

// bodyOf is the schema of a JSON body that is this answer, or an error in any platform's shape.
func bodyOf(answer *node) jsonscan.Schema[draft] {
	answer.Fields = with(answer.Fields, errorBodyFields)
	answer.Each = &node{Fields: fields{"error": errorNode}} // Google wraps some errors in an array.
	return jsonscan.Compile(answer)
}
