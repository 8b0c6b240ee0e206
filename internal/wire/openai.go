package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
)

// This file has what OpenAI's two dialects share: their usage, and their words for how an answer ended.

// openAIModelNode lets a later chunk leave the model empty.
var openAIModelNode = &node{String: func(d *draft, s []byte) {
	if len(s) > 0 && string(s) != d.Model {
		d.Model = string(s)
	}
}}

type openAIUsage struct {
	// prompt usually includes the cached tokens. total is that and the output.
	prompt, total int64
	cache         [cacheWrite1h + 1]int64
}

// openAIUsageOf reads a usage whose dialect has these names for the prompt and the output.
func openAIUsageOf(prompt, output string) *node {
	return &node{
		Fields: with(cacheFields(), termsFields, fields{
			prompt:              count(func(d *draft, n int64) { d.openAI.prompt = n }),
			prompt + "_details": {Fields: cacheFields()},
			output:              count(func(d *draft, n int64) { d.Usage.Output = n }),
			"total_tokens":      number(func(d *draft, n int64) { d.openAI.total = n }),
			"iterations":        iterationsNode,
		}),
		Begin: func(d *draft) { d.openAI.total = 0 },
		End:   (*draft).endOpenAIUsage,
	}
}

func cacheFields() fields {
	all := fields{}
	for spelling, which := range cacheSpellings {
		// A gateway may give a count under several names, and leave one of them at 0.
		leaf := count(func(d *draft, n int64) { d.openAI.cache[which] = cmp.Or(n, d.openAI.cache[which]) })
		if object, name, nested := strings.Cut(spelling, "."); nested {
			all[object] = cmp.Or(all[object], &node{Fields: fields{}})
			all[object].Fields[name] = leaf
		} else {
			all[spelling] = leaf
		}
	}
	return all
}

func (d *draft) endOpenAIUsage() {
	sent, u := &d.openAI, &d.Usage
	u.CacheRead, u.CacheWrite5m, u.CacheWrite1h = sent.cache[cacheRead], sent.cache[cacheWrite5m], sent.cache[cacheWrite1h]
	u.CacheWrite, u.HasCacheWrite = cmp.Or(sent.cache[cacheWrite], u.CacheWrite5m+u.CacheWrite1h), true
	// What the total has beyond the prompt and the output is what this gateway's prompt leaves out.
	inPrompt := [...]int64{u.CacheRead, u.CacheWrite}
	switch sent.total - sent.prompt - u.Output {
	case u.CacheRead + u.CacheWrite:
		clear(inPrompt[:])
	case u.CacheWrite:
		inPrompt[1] = 0
	case u.CacheRead:
		inPrompt[0] = 0
	}
	u.Input = sent.prompt
	for _, cached := range inPrompt {
		if cached <= u.Input { // Else the prompt cannot have them.
			u.Input -= cached
		}
	}
	d.inferHandovers()
}

// inferHandovers finds the refusals in a fallback's iterations, since these dialects have no fallback blocks.
func (d *draft) inferHandovers() {
	d.Handovers = nil
	if !slices.ContainsFunc(d.Iterations, func(it Iteration) bool { return it.Type == "fallback_message" }) {
		return
	}
	running := ""
	for _, it := range d.Iterations {
		if !it.IsStep() || it.Model == "" {
			continue
		}
		if running != "" && modelname.Family(it.Model) != modelname.Family(running) && len(d.Handovers) < MaxHandovers {
			d.Handovers = append(d.Handovers, Handover{From: running, To: it.Model})
		}
		running = it.Model
	}
}

var (
	// nativeReasons are taken as they are. A gateway also gives OpenAI's words as "native".
	nativeReasons = []string{
		"end_turn", call.StopMaxTokens, "stop_sequence", "tool_use", "pause_turn", call.StopRefusal, call.StopContextWindow, "compaction", StopGuardrail,
		"schema_enforcement_failed", "server_timeout", "malformed_model_output", "malformed_tool_use",
	}
	finishReasons = map[string]string{
		"stop": "end_turn", "tool_calls": "tool_use", "function_call": "tool_use",
		"length": call.StopMaxTokens, "max_output_tokens": call.StopMaxTokens,
		"content_filter": call.StopRefusal, "content_filtered": call.StopRefusal,
	}
)

// finish sets how the answer ended, from the reason in OpenAI's terms and the provider's own, where a gateway gives that.
func (d *draft) finish(reason, native string) {
	switch {
	case reason == "error" || isErrorType(reason) || isErrorType(native):
		d.Failed, d.StopReason = true, ""
		for _, word := range [...]string{reason, native} {
			if d.Error.Type == "" && isErrorType(word) {
				d.Error.Type = word
			}
		}
	case slices.Contains(nativeReasons, native):
		d.StopReason = native
	case native == "content_filtered":
		d.StopReason = call.StopRefusal
	case reason != "":
		d.StopReason = cmp.Or(finishReasons[reason], reason)
	}
}

// isErrorType knows the API's types and AWS's by their form, since both may grow.
func isErrorType(word string) bool {
	return strings.HasSuffix(word, "_error") || strings.HasSuffix(word, "Exception") || word == "request_too_large"
}
