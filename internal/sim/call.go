// Package sim simulates the Claude API. A [Call] is a script of one HTTP exchange. From it come
// the bytes on the wire ([Call.Request], [Call.Reply]) and, separately, what an observer must
// count ([Call.Ledger]).
//
// The ledger is a check on the transport, so this package imports none of Stopscope's own.
package sim

import "strconv"

// A Call is one HTTP attempt, or one item of a batch.
type Call struct {
	// ID makes the request, message and batch ids.
	ID      uint64
	Route   Route
	Dialect Dialect
	// Regional is for a cloud's endpoint that is not the global one.
	Regional bool
	// OtherVendor asks for a model that is not Claude, in place of Model.
	OtherVendor bool

	// Prompt, if set by [Prompt.Send], takes the place of the usual request in the Messages dialect.
	Prompt *Prompt

	// Model is the one that the caller asks for.
	Model     Model
	Fallbacks []Model
	Stream    bool
	Gzip      bool
	// Retry is how many times the caller's SDK has sent this request before.
	Retry int
	// Redeems marks a client-side retry of a refusal, which carries a fallback credit token.
	Redeems bool

	Workspace string
	Limits    []Limit

	// Attempts are the models that run, in order. All but the last refuse. On a sticky
	// turn the only one is a fallback model. There are none if the call fails with an HTTP status.
	Attempts   []Attempt
	StopReason string
	Content    Content
	// NoUsage leaves the token counts out, as a chat stream does unless asked. Native always has them.
	NoUsage bool
	// FallbackUnavailable marks a refusal whose fallback could not start.
	FallbackUnavailable bool
	Compaction          *Usage
	Advisor             *Attempt
	Searches, Fetches   int

	// Failure is the HTTP status or, if there are attempts, an error event inside the stream.
	Failure *Failure
	Break   Break

	// Items are the lines of a results download.
	Items []Call
}

// A Route is the endpoint that a call goes to.
type Route int

// The routes.
const (
	Messages Route = iota
	CountTokens
	BatchResults
)

// An Attempt is one model's work on a call.
type Attempt struct {
	Model Model
	Usage Usage
	// Category is why the model refused, and empty if it did not. "none" is sent as null, and
	// "unknown" by leaving the details out.
	Category string
}

// Usage holds token counts that do not overlap.
type Usage struct {
	Input, Output, CacheRead, CacheWrite5m, CacheWrite1h int
}

func (u Usage) prompt() int { return u.Input + u.CacheRead + u.CacheWrite5m + u.CacheWrite1h }

// Content is the form of the last attempt's output.
type Content int

// The forms of output.
const (
	Text Content = iota
	NoContent
	// ToolCall is text and then a tool_use block.
	ToolCall
	// ProgrammaticToolCall is a tool call whose stream has it all in message_start, and no message_delta.
	ProgrammaticToolCall
)

// A Limit is one set of rate-limit headers.
type Limit struct {
	// Resource is spelled as in the headers: requests, input-tokens.
	Resource         string
	Limit, Remaining int
}

// A Break is a way for an exchange to end without the API's last word.
type Break int

// The breaks. Those from Reset to TimedOut come after [Reply.Head].
const (
	Unbroken Break = iota
	// Dropped loses the connection before any response.
	Dropped
	// CanceledWaiting and TimedOutWaiting stall before any response, until the caller leaves.
	CanceledWaiting
	TimedOutWaiting
	// Reset loses the connection.
	Reset
	// EndedEarly ends the body as if it were whole.
	EndedEarly
	// Canceled and TimedOut stall until the caller leaves. A batch item can be Canceled too.
	Canceled
	TimedOut
	// LoginPage is a gateway's HTML page, with status 200.
	LoginPage
	// Expired is for batch items.
	Expired
)

// Responds reports whether the caller gets a status and headers.
func (c Call) Responds() bool {
	return c.Break != Dropped && c.Break != CanceledWaiting && c.Break != TimedOutWaiting
}

// Refused reports whether the caller gets a refusal.
func (c Call) Refused() bool { return c.finishes() && c.StopReason == "refusal" }

// WarmsCache reports whether the call is answered as one that asked for no output.
func (c Call) WarmsCache() bool {
	return c.finishes() && c.StopReason == "max_tokens" && c.Output() == 0
}

// Rejected reports whether the caller gets an error status.
func (c Call) Rejected() bool { return c.Failure != nil && len(c.Attempts) == 0 }

// Output is the number of tokens that all the attempts write.
func (c Call) Output() (tokens int) {
	for _, a := range c.Attempts {
		tokens += a.Usage.Output
	}
	return tokens
}

func (c Call) finishes() bool { return c.Failure == nil && c.Break == Unbroken }

func (c Call) last() Attempt { return c.Attempts[len(c.Attempts)-1] }

// handedOver lists the attempts that another followed.
func (c Call) handedOver() []Attempt { return c.Attempts[:len(c.Attempts)-1] }

// fellBack reports whether the server ran a fallback model.
func (c Call) fellBack() bool { return c.last().Model != c.Model }

// opening is what message_start tells. It is held back while models refuse before any output.
func (c Call) opening() Attempt {
	first := c.last()
	for _, a := range c.handedOver() {
		if a.Usage.Output > 0 {
			first = a
			break
		}
	}
	first.Usage.Output = 1
	if c.Searches > 0 {
		first.Usage.Input /= 4 // The search results are not in the prompt yet.
	}
	return first
}

func (c Call) id(prefix string) string { return prefix + "_sim" + strconv.FormatUint(c.ID, 36) }
