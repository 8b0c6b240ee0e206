// Package wire reads what a Claude request or response said. It takes bytes in
// pieces of any size, keeps no message text, and draws no conclusions.
//
// Package framing splits a body into events. Each dialect (messages.go, converse.go,
// chat.go, responses.go) says what those mean, in the terms of the Messages API.
package wire

// Bounds on what is kept of one message. Past one, [Message.Clipped] is set.
const (
	MaxIterations  = 1024
	MaxHandovers   = 16
	MaxServerTools = 4
)

// StopGuardrail is Bedrock's stop reason for the customer's own guardrail, which is no refusal.
const StopGuardrail = "guardrail_intervened"

// A Message is what a response has said so far.
type Message struct {
	// Recognized is set once the body is known to be a Claude message.
	Recognized bool
	Model      string
	StopReason string
	// Guardrail is set when a Bedrock guardrail said that it had intervened, whatever the stop reason.
	Guardrail bool
	// StopDetails explains a final refusal.
	StopDetails Trigger
	// RecommendsModel is set when a fallback model could not start.
	RecommendsModel bool
	// Resumable is set when the answer came with a token that continues it.
	Resumable bool
	// RefusalToken is a hash of the token that lets another model take over from a refusal, or 0.
	RefusalToken uint64

	// Blocks counts content blocks other than handovers.
	Blocks int
	// AttemptHasContent is set when a block has come since the last handover.
	AttemptHasContent bool
	EndsInToolUse     bool
	// IncompleteBlock is the type of a last block that the resumption beta left out of the content.
	IncompleteBlock string
	Handovers       []Handover

	Usage      Usage
	Iterations []Iteration
	// UnreadableCount is set when a number of tokens was negative, a fraction, text or absurd. It is left out.
	UnreadableCount bool

	// Failed is set when the body carried an error.
	Failed bool
	Error  Error

	// BatchID is set in the dialect NewBatch.
	BatchID string
	Clues   Clues
	Clipped bool
}

// A Trigger is the reason given for a refusal.
type Trigger struct {
	Present bool
	// Category is empty for null.
	Category string
}

// A Handover is a fallback content block: one model refused and another took over.
type Handover struct {
	From, To string
	Trigger  Trigger
	// AfterContent is set when the refusing model had sent a block.
	AfterContent bool
}

// Usage is a message's top-level usage.
type Usage struct {
	Tokens
	// Counted is set once any number of tokens has come.
	Counted bool
	// OutputIsEarly is set while Output is the placeholder of message_start.
	OutputIsEarly  bool
	ServiceTier    string
	Speed          string
	InferenceGeo   string
	FallbackCredit bool
	ServerTools    [MaxServerTools]ServerTool
}

// A ServerTool with no name is an unused slot.
type ServerTool struct {
	Name     string
	Requests int64
}

// Tokens holds counts as sent. The cache-write total and its split may disagree.
type Tokens struct {
	Input, Output, CacheRead   int64
	CacheWrite                 int64
	HasCacheWrite              bool
	CacheWrite5m, CacheWrite1h int64
}

// An Iteration is an entry of usage.iterations.
type Iteration struct {
	Type, Model string
	Tokens
}

// IsStep reports whether an iteration is a turn of the model itself, not a compaction or an advisor's.
func (it Iteration) IsStep() bool {
	return it.Type == "message" || it.Type == "fallback_message" || it.Type == ""
}
