package spans

import (
	"net/http"
	"strconv"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/source/otelattr"
	"github.com/stopscope/stopscope/internal/wire"
)

// exchangeOf rebuilds the call's last request, so that the same rules judge it as would have on the wire.
func exchangeOf(a otelattr.Map, ending ptrace.StatusCode) outcome.Exchange {
	x := outcome.Exchange{
		Operation: call.OpMessages, Asked: a.Text("gen_ai.request.model"), Message: messageOf(a),
		Head: wire.Head{
			Status: int(a.Count("http.response.status_code")), RequestID: a.Text("anthropic.request.id"), Workspace: a.Text("anthropic.workspace.id"),
			HasRetryAfter: true, // It is not known, and its absence would suggest a spend limit.
		},
	}
	errorType := a.Text("error.type")
	_, notANumber := strconv.Atoi(errorType)
	switch {
	case errorType == "client_timeout_error":
		x.Ending = outcome.TimedOut
	case errorType == "client_error" && x.Head.Status == 0:
		x.Ending = outcome.NotSent
	case errorType == "client_error", errorType == "connection_error", notANumber == nil:
		// These are the SDK's own words, and not the API's. The status says the rest.
	case errorType != "":
		x.Message.Failed, x.Message.Error.Type = true, errorType
	case ending == ptrace.StatusCodeUnset:
		x.Ending = outcome.Abandoned
	case ending == ptrace.StatusCodeOk && x.Head.Status < http.StatusBadRequest:
		x.Ending = outcome.NotUnderstood // With no stop reason, the program read the body itself.
	}
	return x
}

func messageOf(a otelattr.Map) *wire.Message {
	m := &wire.Message{Model: a.Text("gen_ai.response.model"), StopReason: a.Text("anthropic.message.stop_reason"), Usage: usageOf(a)}
	m.Recognized = m.Model != "" || m.Usage.Counted
	// A span does not tell a null category from none given.
	m.StopDetails.Category = a.Text("anthropic.message.stop_details.category")
	m.StopDetails.Present = m.StopDetails.Category != ""
	// Content is taken to have come, unless the count says that none did.
	if m.Usage.Output > 0 || a.Raw("gen_ai.usage.output_tokens") == "" {
		m.Blocks = 1
	}
	compaction := wire.Tokens{Input: a.Count("anthropic.usage.compaction.input_tokens"), Output: a.Count("anthropic.usage.compaction.output_tokens")}
	if compaction != (wire.Tokens{}) {
		m.Iterations = []wire.Iteration{{Type: "compaction", Tokens: compaction}, {Type: "message", Tokens: m.Usage.Tokens}}
	}
	return m
}

func usageOf(a otelattr.Map) wire.Usage {
	const input, cacheWrite = "gen_ai.usage.input_tokens", "gen_ai.usage.cache_write.input_tokens"
	u := wire.Usage{ServiceTier: a.Text("anthropic.response.service_tier"), Counted: a.Raw(input) != ""}
	u.Output, u.CacheRead = a.Count("gen_ai.usage.output_tokens"), a.Count("gen_ai.usage.cache_read.input_tokens")
	u.CacheWrite, u.HasCacheWrite = a.Count(cacheWrite), a.Raw(cacheWrite) != ""
	u.CacheWrite5m = a.Count("anthropic.usage.cache_creation.ephemeral_5m_input_tokens")
	u.CacheWrite1h = a.Count("anthropic.usage.cache_creation.ephemeral_1h_input_tokens")
	// OpenTelemetry's input includes the cached tokens, and the API's does not.
	u.Input = max(0, a.Count(input)-u.CacheRead-u.CacheWrite)
	return u
}
