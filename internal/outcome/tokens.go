package outcome

import (
	"cmp"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

// A Spend is what one step of one model used.
type Spend struct {
	// Attempt counts the handovers that came before it.
	Attempt             int
	Model, Kind, Billed string
	// Category is set on refused tokens only.
	Category string
	Tokens   call.Tokens
}

// TokensOf turns counts as they were sent into ones that do not overlap.
func TokensOf(t wire.Tokens) call.Tokens {
	written := t.CacheWrite
	if !t.HasCacheWrite {
		written = t.CacheWrite5m + t.CacheWrite1h
	}
	// A stream updates the total but not its split, so the total is the authority.
	long := min(t.CacheWrite1h, written)
	return call.Tokens{call.Input: t.Input, call.Output: t.Output, call.CacheRead: t.CacheRead, call.CacheWrite5m: written - long, call.CacheWrite1h: long}
}

func (v *Verdict) findSpends(attempts []attempt, owners []int, m *wire.Message) {
	v.Last, v.ServerTools = v.spendOf(attempts, len(attempts)-1), m.Usage.ServerTools
	if len(m.Iterations) == 0 {
		s := v.Last
		if s.Kind == call.KindInterrupted {
			s.Model = cmp.Or(m.Model, s.Model) // The counts are message_start's, from before any handover.
		}
		if s.Tokens = TokensOf(m.Usage.Tokens); s.Tokens != (call.Tokens{}) {
			v.Spends = []Spend{s}
		}
		return
	}
	v.Spends = make([]Spend, len(m.Iterations))
	for i, it := range m.Iterations {
		s := v.spendOf(attempts, owners[i])
		switch it.Type {
		case "compaction":
			s.Kind, s.Billed, s.Category = call.KindCompaction, call.Billed, ""
		case "advisor_message":
			s.Kind, s.Billed, s.Category = call.KindAdvisor, call.Billed, ""
		}
		s.Model, s.Tokens = cmp.Or(it.Model, s.Model), TokensOf(it.Tokens)
		v.Spends[i] = s
	}
}

func (v *Verdict) spendOf(attempts []attempt, i int) Spend {
	switch model := attempts[i].model; {
	case i < len(v.Refusals):
		return Spend{Attempt: i, Model: model, Kind: call.KindRefused, Billed: v.Refusals[i].Billed, Category: v.Refusals[i].Category}
	case v.StopReason == "":
		return Spend{Attempt: i, Model: model, Kind: call.KindInterrupted, Billed: call.BilledUnknown}
	default:
		return Spend{Attempt: i, Model: model, Kind: call.KindAnswer, Billed: call.Billed}
	}
}

// waiveCharges is for an answer that a gateway replayed. Its tokens were paid for the first time.
func (v *Verdict) waiveCharges() {
	v.Last.Billed = call.Free
	for i := range v.Spends {
		v.Spends[i].Billed = call.Free
	}
	for i := range v.Refusals {
		v.Refusals[i].Billed = call.Free
	}
}
