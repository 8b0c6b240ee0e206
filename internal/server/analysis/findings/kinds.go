package findings

import (
	"slices"

	"github.com/stopscope/stopscope/internal/call"
)

// A kind is one sort of finding.
type kind struct {
	name, group, title string
	// does goes after the job's name. Its verb takes a share, as in "94% of its turns".
	does, fix string
	filters   map[string][]string
	// count adds a row to the tally of its release.
	count func(*tally, *row)
	// matters leaves out what a healthy job has too.
	matters func(*tally, *job) bool
}

var kinds = []kind{
	cacheMiss(call.MissSystemChanged, "The system prompt breaks the cache", "the system prompt changes",
		"Put what changes after the last breakpoint.", costs(0.01)),
	cacheMiss(call.MissToolsChanged, "The tools break the cache", "the tool definitions change",
		"Send the same tools in the same order on every call.", costs(0.01)),
	cacheMiss(call.MissModelChanged, "Changing model loses the cache", "the model changes",
		"Keep a conversation on one model.", costs(0.01)),
	cacheMiss(call.MissSettingsChanged, "A setting breaks the cache", "tool_choice, thinking, effort or speed changes",
		"Keep those the same through a conversation.", costs(0.01)),
	cacheMiss(call.MissMessagesChanged, "Edits to the history break the cache", "earlier messages change",
		"Only append to the history, and trim it seldom and by a lot.", costs(0.01)),
	cacheMiss(call.MissNotCached, "Long conversations are not cached", "it asks for no caching",
		"Add cache_control to the request.", costs(0.01)),
	// People pause, and the cache promises no hit.
	cacheMiss(call.MissExpired, "The cache expires between turns", "it has expired",
		`Give the breakpoints a "ttl" of "1h".`, func(t *tally, j *job) bool { return costs(0.05)(t, j) && longerLifePays(t, j) }),
	cacheMiss(call.MissUnknown, "The cache misses for no visible reason", "of something that its requests do not show",
		"Check that a breakpoint is within 20 blocks of the last turn's, and that calls stay in one workspace and region.", costs(0.05)),

	mistake(call.MistakeToolLoop, "An agent loops", "repeats the same tool calls, for the same results, in %s",
		"Put a limit on turns, and stop when one repeats."),
	mistake(call.MistakeRefusalResent, "Refusals are resent unchanged", "resends a refused call to the same model in %s",
		"Take it to a fallback model, or change the prompt."),
	mistake(call.MistakeSpendLimitResent, "A spend limit is retried", "retries a call that a spend limit rejected in %s",
		"Stop retrying: nothing succeeds until the limit is raised."),
	mistake(call.MistakeTextAfterToolResult, "Text after a tool result gets an empty answer", "adds text after a tool result, and gets an empty answer, in %s",
		"Send the result alone."),

	{
		name: "pause_abandoned", group: followUpGroup, title: "Paused turns are not continued", does: "does not continue %s",
		fix:     "Send a paused answer back as it is, so that the model can finish.",
		filters: map[string][]string{"stop_reason": pauses}, matters: leaves(0.01),
		count: func(t *tally, r *row) {
			t.countUnfollowed("paused turns", r, slices.Contains(pauses, r.stopReason), slices.Contains(pauses, r.after))
		},
	},
	{
		name: "tool_call_cut_off", group: followUpGroup, title: "Cut-off tool calls are dropped", does: "does not follow up %s",
		fix:     "Retry with a higher max_tokens.",
		filters: map[string][]string{"anomaly": {call.AnomalyTruncatedToolUse}}, matters: leaves(0.01),
		count: func(t *tally, r *row) {
			t.countUnfollowed("cut-off tool calls", r, r.anomaly == call.AnomalyTruncatedToolUse, r.after == call.StopMaxTokens || r.after == call.StopContextWindow)
		},
	},
	{
		name: "refusal_unmet", group: followUpGroup, title: "Refusals meet no fallback", does: "tries no other model on %s",
		fix:     "Name fallbacks in the request, or retry a refusal on another model.",
		filters: map[string][]string{"stop_reason": {call.StopRefusal}, "fallback": {""}, "mistake": {""}}, matters: leaves(0.02),
		count: func(t *tally, r *row) {
			t.countUnfollowed("refused calls", r, r.stopReason == call.StopRefusal && r.fallback == "" && r.mistake == "",
				r.fallbackVia == call.ViaClient && (r.link != call.LinkRepeats || r.after == call.StopRefusal))
		},
	},
}

const followUpGroup = "follow_up"

var pauses = []string{call.StopPause, call.StopServerTimeout}

func cacheMiss(name, title, because, fix string, matters func(*tally, *job) bool) kind {
	return kind{
		name: name, group: "cache_miss", title: title, does: "misses the cache on %s, because " + because, fix: fix,
		filters: map[string][]string{"cache_miss": {name}}, matters: matters,
		count: func(t *tally, r *row) {
			if r.cacheMiss == name {
				t.countHit(r, r.WastedUSD)
			}
			if r.cacheMiss == name && r.link == "" {
				t.openings += r.Calls
			}
			if r.cacheMiss == name || r.stopReason != "" && r.linked {
				t.eligible += r.Calls
			}
			if r.cacheMiss == name || r.stopReason != "" && r.link == call.LinkContinues {
				t.turns += r.Calls
			}
		},
	}
}

func mistake(name, title, does, fix string) kind {
	return kind{
		name: name, group: "mistake", title: title, does: does, fix: fix,
		filters: map[string][]string{"mistake": {name}}, matters: func(*tally, *job) bool { return true },
		count: func(t *tally, r *row) {
			if r.mistake == name {
				t.countHit(r, r.CostUSD)
			}
			if r.linked {
				t.eligible += r.Calls
			}
		},
	}
}

// costs wants a share of the job's spend. Misses that have no price are judged by their number.
func costs(share float64) func(*tally, *job) bool {
	return func(t *tally, j *job) bool {
		return t.usd > 0 && t.usd >= share*j.CostUSD || t.unpriced && float64(t.hits) >= 5*share*float64(j.Calls)
	}
}

// longerLifePays weighs the writes that an hour's cache would spare, at 1.25 times the price of
// input less a tenth for the read, against its own higher price, 2 times, on all the others.
func longerLifePays(t *tally, j *job) bool {
	return 1.15*float64(t.written) > 0.75*float64(j.Tokens[call.CacheWrite5m]-t.written)
}

// leaves wants a share of the job's calls. A few are always left at the range's end, where what follows is yet to come.
func leaves(share float64) func(*tally, *job) bool {
	return func(t *tally, j *job) bool {
		return t.harmed() >= 3 && 10*t.harmed() >= t.hits && float64(t.harmed()) >= share*float64(j.Calls)
	}
}
