// Package call defines the record of one Claude call. Every source makes it, already
// judged and priced, and every sink reads nothing else. It holds no prompt, completion,
// key or error message, and no cap on how many values a field takes.
package call

import (
	"slices"
	"time"
)

// A Record is one HTTP request or batch item.
type Record struct {
	// ID makes a record that is sent twice count once.
	ID string
	// Time is when the call ended.
	Time time.Time
	// FirstChunk is 0 unless the answer was streamed.
	Duration, FirstChunk time.Duration
	Source               string
	// Received is set on a record that another process made. Stores do not keep it.
	Received bool

	Caller
	Provider, Operation, Workspace string
	// Model is the one asked for, else the one that answered. ServedModel is the last that ran.
	Model, ServedModel Model

	RequestID, TraceID, BatchID, CustomID string
	// Retry is set when an SDK said that an earlier attempt at this request had failed.
	Retry bool
	// Stalled is set on a cancelled call whose caller was waiting for a silent upstream.
	Stalled bool
	// Resumable is set on an answer that came with a token to continue it, which makes its end a pause.
	Resumable bool

	Outcome string
	// Error is set when Outcome is Errored, and StopReason when a message is Completed.
	Error               Error
	StopReason, Anomaly string
	Fallback            Fallback
	Attempts            []Attempt
	Terms               Terms
	// Subscription is set when a plan paid for the call. Its cost is then what the API would have charged.
	Subscription bool

	Turn
	// Clues is nil unless the source read the request's messages.
	Clues *Clues
}

// A Caller says who made a call, and with what.
type Caller struct {
	// Job and Version are the calling service and its release.
	Job, Version string
	// Key is a fingerprint of the API key, Prompt a hash of the system prompt, and Tools one of the tool definitions.
	Key, Prompt, Tools string
	User, Session      string
	// Client is the SDK and its version.
	Client string
	// Labels holds each name once, whether or not it is declared for the metrics.
	Labels []Label
}

// A Label is a name and a value of the user's choosing.
type Label struct{ Name, Value string }

// Label returns the value of a label, or "".
func (c *Caller) Label(name string) string {
	for _, l := range c.Labels {
		if l.Name == name {
			return l.Value
		}
	}
	return ""
}

// A Model is named by its family, which an alias, a dated id and a platform's id share.
type Model struct {
	// Name is empty if the exchange did not say.
	Name string
	// ID is as it was sent, without any account. Stores do not keep it.
	ID string
	// Listed is set when the price table names the family, which is then no typo. Stores do not keep it.
	Listed bool
}

// An Error is a failed request.
type Error struct {
	Class, Type, Cause string
	// Status is 0 when no response came, and 200 inside a stream or a batch.
	Status int
}

// A Fallback describes a request on which a fallback model ran. On any other it has no Via.
type Fallback struct {
	Model       Model
	Via, Result string
}

// Clone returns a record that shares no memory that a source may reuse.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Labels, clone.Attempts = slices.Clone(r.Labels), slices.Clone(r.Attempts)
	for i := range clone.Attempts {
		a := &clone.Attempts[i]
		a.Tools, a.Steps = slices.Clone(a.Tools), slices.Clone(a.Steps)
	}
	return &clone
}

// Refusals counts the models that refused, whether or not another then answered.
func (r *Record) Refusals() (n int) {
	for i := range r.Attempts {
		if r.Attempts[i].Refused() {
			n++
		}
	}
	return n
}

// Category is that of the first refusal, or "".
func (r *Record) Category() string {
	for i := range r.Attempts {
		if r.Attempts[i].Refused() {
			return r.Attempts[i].Category
		}
	}
	return ""
}

// Truncated reports whether the answer was cut off. A cache pre-warm asks for no answer.
func (r *Record) Truncated() bool {
	return r.Operation != OpCacheWarm && !r.Resumable && (r.StopReason == StopMaxTokens || r.StopReason == StopContextWindow)
}

// Usage is the sum over a call's attempts.
type Usage struct {
	Tokens                  Tokens
	CostUSD, RefusedCostUSD float64
	// WastedUSD is the part of the cost that reading the cache would have saved.
	WastedUSD      float64
	UnpricedTokens int64
}

// Usage adds up the attempts.
func (r *Record) Usage() (u Usage) {
	u.WastedUSD = r.WastedUSD
	for i := range r.Attempts {
		a := &r.Attempts[i]
		u.Tokens.Add(a.Tokens)
		u.CostUSD += a.CostUSD
		u.UnpricedTokens += a.UnpricedTokens
		if a.Kind == KindRefused {
			u.RefusedCostUSD += a.CostUSD
		}
	}
	return u
}
