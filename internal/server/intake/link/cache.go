package link

import (
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/pricing"
)

// hitShare is how much of what was cached a call must read.
const hitShare = 0.9

// shortestCached is the shortest prefix that each model caches, where that is known to be under longestMinimum.
var shortestCached = map[string]uint32{
	"claude-opus-5": 512, "claude-fable-5": 512, "claude-mythos-5": 512,
	"claude-opus-4-8": 1024, "claude-sonnet-4-5": 1024, "claude-sonnet-4-6": 1024, "claude-sonnet-5": 1024,
	"claude-opus-4-7": 2048,
}

const longestMinimum = 4096

func (l *Linker) judgeCache(r *call.Record, e *entry, k kin) {
	if e.Input == 0 || r.Terms.Has(call.TermCached) {
		return
	}
	var missed int64
	switch {
	case r.Clues.MissReason != "":
		r.CacheMiss, missed = r.Clues.MissReason, r.Clues.MissedTokens
	case r.Fallback.Via == call.ViaClient: // Another model cannot read the cache, and there was no choice.
	// The retry of a request that never ran is still its turn's first chance to read the cache.
	case k.continued != nil && (k.repeated == nil || k.repeated.Input == 0):
		r.CacheMiss, missed = missOf(r, e, k.continued)
		if r.CacheMiss == "" && e.Cached > 0 {
			l.prompts.noteReuse(r)
		}
	case k.parent() == nil && !e.is(partial):
		r.CacheMiss, missed = l.prompts.judge(r, e)
	}
	if missed > 0 {
		r.WastedUSD = waste(r, missed, l.config.Prices())
	}
}

// missOf says why a call did not read what its parent had cached, and how many tokens that was.
func missOf(r *call.Record, e, parent *entry) (reason string, missed int64) {
	read := lastRun(r).Tokens[call.CacheRead]
	overstated, idle := e.is(summed) || parent.is(summed), time.Duration(e.Start-parent.Start)
	if parent.Cached == 0 {
		minimum, known := shortestCached[r.ServedModel.Name]
		if !known {
			minimum = longestMinimum
		}
		if e.Cached == 0 && parent.Input >= minimum && !overstated && e.Served == parent.Served && idle <= 5*time.Minute {
			return call.MissNotCached, int64(parent.Input)
		}
		return "", 0
	}
	if float64(read) >= hitShare*float64(parent.Cached) || read == int64(e.Input) {
		return "", 0
	}
	missed = int64(parent.Cached) - read
	switch earlier := keyOf(r.Job, r.Clues.Earlier); {
	case e.Served != parent.Served && e.model == parent.model: // The API fell back, or a router chose.
		return "", 0
	case e.Served != parent.Served:
		return call.MissModelChanged, missed
	case e.Tools != parent.Tools:
		return call.MissToolsChanged, missed
	case e.Prompt != parent.Prompt:
		return call.MissSystemChanged, missed
	case e.Settings != parent.Settings:
		return call.MissSettingsChanged, missed
	case e.Scope == parent.Scope && !parent.is(partial) && earlier != 0 && earlier != parent.Messages:
		return call.MissMessagesChanged, missed
	case overstated:
		return "", 0
	case idle > lifetime(parent, e):
		return call.MissExpired, missed
	default:
		return call.MissUnknown, missed
	}
}

// lifetime is that of the parent's entry in the cache. If it only read, what its child wrote shows the caller's choice.
func lifetime(parent, child *entry) time.Duration {
	writer := parent
	if !parent.is(wroteFor5m | wroteFor1h) {
		writer = child
	}
	if writer.is(wroteFor1h) && !writer.is(wroteFor5m) {
		return time.Hour
	}
	return 5 * time.Minute
}

// waste is what a call paid for the missed tokens, less the price of reading them. The sender's
// prices may not be this process's, so the table gives only the ratio of a read to each other type.
func waste(r *call.Record, missed int64, prices *pricing.Table) (usd float64) {
	a := lastRun(r)
	if a.CostUSD == 0 {
		return 0
	}
	probe := call.Attempt{Model: a.Model, PricedAs: a.PricedAs, Kind: a.Kind, Tokens: call.Tokens{1, 1, 1, 1, 1}}
	prices.PriceAttempt(&probe, r.Provider, r.Terms)
	for _, t := range [...]int{call.CacheWrite1h, call.CacheWrite5m, call.Input} { // The order in which a prompt has them.
		n := min(missed, a.Tokens[t])
		if n == 0 {
			continue
		}
		missed -= n
		paid := a.TokenCostUSD[t] / float64(a.Tokens[t])
		switch read := a.Tokens[call.CacheRead]; {
		case read > 0:
			usd += float64(n) * max(0, paid-a.TokenCostUSD[call.CacheRead]/float64(read))
		case probe.TokenCostUSD[t] > 0:
			usd += float64(n) * paid * max(0, 1-probe.TokenCostUSD[call.CacheRead]/probe.TokenCostUSD[t])
		}
	}
	return call.RoundRate(usd)
}
