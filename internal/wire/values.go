package wire

import (
	"maps"
	"strconv"
)

// maxCount keeps a nonsensical count from overflowing a counter.
const maxCount = 1 << 40

// count reads a number of tokens. One that is there but is no count is noted, and not stored.
func count(store func(*draft, int64)) *node {
	return checkedNumber(func(d *draft, n int64) {
		d.Usage.Counted = true
		store(d, n)
	}, func(d *draft) { d.UnreadableCount = true })
}

func number(store func(*draft, int64)) *node { return checkedNumber(store, func(*draft) {}) }

func checkedNumber(store func(*draft, int64), reject func(*draft)) *node {
	check := func(d *draft, n int64) {
		if 0 <= n && n <= maxCount {
			store(d, n)
		} else {
			reject(d)
		}
	}
	// Warehouses and protobuf's JSON write 64-bit numbers as strings.
	return &node{Int: check, Mismatch: reject, String: func(d *draft, s []byte) {
		if n, err := strconv.ParseInt(string(s), 10, 64); err == nil {
			check(d, n)
		} else {
			reject(d)
		}
	}}
}

func text(store func(*draft, string)) *node {
	return &node{String: func(d *draft, s []byte) { store(d, word(s)) }}
}

func with(base fields, more ...fields) fields {
	for _, m := range more {
		maps.Copy(base, m)
	}
	return base
}

// word spares an allocation for the strings that nearly every response holds.
func word(s []byte) string {
	if known, ok := commonWords[string(s)]; ok {
		return known
	}
	return string(s)
}

var commonWords = func() map[string]string {
	words := map[string]string{}
	for _, w := range []string{
		eventMessageStart, eventBlockStart, eventBlockDelta, eventBlockStop, eventMessageDelta, eventMessageStop, eventPing,
		converseStart, converseBlockStart, converseBlockDelta, converseBlockStop, converseStop, converseMetadata, "stop", "tool_calls",
		responsesItemDone, "response.output_text.delta", "response.function_call_arguments.delta", "response.completed", "completed",
		"message", "text", "thinking", "tool_use", "server_tool_use", "end_turn", "max_tokens", "refusal",
		"standard", "batch", "global", "us", "not_available", "web_search", "web_fetch", "succeeded",
	} {
		words[w] = w
	}
	return words
}()
