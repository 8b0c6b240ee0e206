package link

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/cespare/xxhash/v2"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
)

// An entry is what is remembered of a call, for the sake of those that may follow it.
type entry struct {
	facts
	id, conversation string
	// model is empty if it is not known. after is how the call ended.
	model, after unique.Handle[string]
	// refusedBy is the model whose refusal this call ended in, or else was an answer to when it failed.
	refusedBy unique.Handle[string]

	// held is set until the call has been linked.
	held     *heldCall
	followed bool
	// older and newer are its neighbours among the calls with the same messages.
	older, newer *entry
	// list is the one of the index's that it is in, between previous and next.
	list           *list
	previous, next *entry
}

// facts have a fixed size, and are saved as they are.
type facts struct {
	// Start and End are in nanoseconds since 1970.
	Start, End int64
	// Messages, Answer and Response are its keys in the index.
	Messages, Answer, Response uint64
	Prompt, Tools              digest
	// These are only compared with those of one other call, so 32 bits will do.
	Scope, Settings, Served uint32
	// In a thread, Calls is a hash of its tool calls, Turn of its parent's and their results, and Alike counts such turns in a row.
	Calls, Turn uint32
	// Input is the whole prompt, and Cached what was read from the cache or written to it.
	Input, Cached uint32
	Traits        traits
	Alike         uint8
}

type traits uint8

const (
	// repeatable is a call that failed, or was cancelled, refused or cut off.
	repeatable traits = 1 << iota
	// answered is a call that got at least the start of an answer.
	answered
	answeredByID
	// summed is a call whose usage is a sum over several runs, and so overstates its prompt.
	summed
	wroteFor5m
	wroteFor1h
	failed
	// partial is a call that named its parent, and sent only what is new.
	partial
)

func (t traits) when(set bool) traits {
	if set {
		return t
	}
	return 0
}

func (e *entry) is(t traits) bool { return e.Traits&t != 0 }

var unfinishedReasons = []string{call.StopRefusal, call.StopMaxTokens, call.StopContextWindow, call.StopServerTimeout}

var noModel = unique.Make("")

func newEntry(r *call.Record) *entry {
	c, tokens := r.Clues, lastRun(r).Tokens
	e := &entry{id: r.ID, model: noModel, refusedBy: noModel, facts: facts{
		Start: r.Time.Add(-r.Duration).UnixNano(), End: r.Time.UnixNano(),
		Messages: keyOf(r.Job, c.Messages), Answer: answerKey(r.Job, c.Messages, c.Answer), Response: keyOf(r.Job, c.Response),
		Scope: uint32(c.Scope), Settings: uint32(c.Settings), Prompt: digestOf(r.Prompt), Tools: digestOf(r.Tools),
		Calls: uint32(c.Calls), Served: shortHash(r.ServedModel.Name),
		Input: clamp(tokens.Prompt()), Cached: clamp(tokens.Prompt() - tokens[call.Input]),
	}}
	e.after = unique.Make(cmp.Or(r.StopReason, r.Error.Class, r.Outcome))
	if r.Model.Name != catalog.Other {
		e.model = unique.Make(r.Model.Name)
	}
	if r.StopReason == call.StopRefusal {
		e.refusedBy = e.model
	}
	broke := r.Outcome == call.Errored || r.Outcome == call.Canceled
	unfinished := r.Operation != call.OpCacheWarm && slices.Contains(unfinishedReasons, r.StopReason)
	e.Traits = failed.when(broke) | partial.when(c.Partial) | repeatable.when(broke || unfinished) |
		answered.when(r.Operation != call.OpCacheWarm && (!broke || c.Answer.Hash != 0)) | answeredByID.when(c.Answer.IsID) |
		summed.when(isSummed(r)) | wroteFor5m.when(tokens[call.CacheWrite5m] > 0) | wroteFor1h.when(tokens[call.CacheWrite1h] > 0)
	return e
}

// lastRun is the attempt whose prompt the next turn builds on.
func lastRun(r *call.Record) *call.Attempt {
	for i := len(r.Attempts) - 1; i >= 0; i-- {
		if a := &r.Attempts[i]; a.Kind != call.KindAdvisor && a.Kind != call.KindCompaction {
			return a
		}
	}
	return &call.Attempt{}
}

func isSummed(r *call.Record) bool {
	a := lastRun(r)
	return r.Clues.ServerTool || len(r.Attempts) > 1 || len(a.Tools) > 0 || len(a.Steps) > 0
}

// before reports whether e was over when the other began. It allows a little for clocks,
// and for a proxy that notices a cancellation late, but not for calls that ran side by side.
func (e *entry) before(other *entry) bool {
	slack := min(int64(100*time.Millisecond), (e.End-e.Start)/2)
	return e.End < other.End && e.End-slack <= other.Start
}

// keyOf keeps jobs apart. It leaves 0 as it is.
func keyOf(job string, hash uint64) uint64 {
	if hash == 0 {
		return 0
	}
	return xxhash.Sum64String(job) ^ hash
}

// answerKey finds an answer by its id alone, or by its text together with the messages that it answered.
func answerKey(job string, messages uint64, m call.Mark) uint64 {
	if m.IsID || m.Hash == 0 {
		return keyOf(job, m.Hash)
	}
	return keyOf(job, m.Hash+messages)
}

// A digest is a record's prompt or tools.
type digest [6]byte

func digestOf(text string) (d digest) {
	decoded, _ := hex.DecodeString(text) // A source that gives clues writes hex.
	copy(d[:], decoded)
	return d
}

func (d digest) String() string {
	if d == (digest{}) {
		return ""
	}
	return hex.EncodeToString(d[:])
}

func shortHash(s string) uint32 { return uint32(xxhash.Sum64String(s)) }
func clamp(n int64) uint32      { return uint32(min(n, math.MaxUint32)) }

// differ needs both models to be known.
func differ(a, b unique.Handle[string]) bool { return a != b && a != noModel && b != noModel }
