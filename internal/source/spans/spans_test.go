package spans

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stopscope/stopscope/internal/call"
)

var now = time.Date(2026, 11, 30, 12, 0, 0, 0, time.UTC)

type attributes = map[string]any // As pdata takes them.

func traces(scopeName, name string, status ptrace.StatusCode, more attributes) ptrace.Traces {
	all := ptrace.NewTraces()
	process := all.ResourceSpans().AppendEmpty()
	_ = process.Resource().Attributes().FromRaw(attributes{"service.name": "api", "service.namespace": "shop", "service.version": "7", "team": "search"})
	scope := process.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(scopeName)
	scope.Scope().SetVersion("1.25.0")
	span := scope.Spans().AppendEmpty()
	span.SetName(name)
	span.SetTraceID(pcommon.TraceID{15: 1})
	span.SetSpanID(pcommon.SpanID{7: 2})
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(now.Add(-5 * time.Second)))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(now.Add(-2 * time.Second)))
	span.Status().SetCode(status)
	base := attributes{"gen_ai.request.model": "claude-opus-5", "gen_ai.input.messages": "PRIVATE"}
	maps.Copy(base, more)
	_ = span.Attributes().FromRaw(base)
	return all
}

func read(status ptrace.StatusCode, a attributes) *call.Record {
	return Reader{Labels: []string{"team", "feature"}}.Read(traces("com.anthropic.sdk.typescript", call.SDKSpan, status, a), now)[0]
}

func TestAnAnswer(t *testing.T) {
	r := read(ptrace.StatusCodeOk, attributes{
		"http.response.status_code": 200, "http.request.resend_count": 1, "anthropic.request.id": "req_1", "anthropic.workspace.id": "wrkspc_1",
		"gen_ai.response.model": "claude-opus-5", "anthropic.message.stop_reason": "end_turn", "gen_ai.conversation.id": "chat-1", "feature": "ask",
		"gen_ai.usage.input_tokens": 1110, "gen_ai.usage.output_tokens": 7, "gen_ai.usage.cache_read.input_tokens": 1000, "gen_ai.usage.cache_write.input_tokens": 100,
		"anthropic.usage.cache_creation.ephemeral_5m_input_tokens": 40, "anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 60,
		"gen_ai.response.time_to_first_chunk": 0.25,
	})
	got := fmt.Sprintln(r.Source, r.Job, r.Version, r.Client, r.Session, r.Labels, r.RequestID, r.Workspace, r.TraceID, r.Retry, now.Sub(r.Time), r.Duration, r.FirstChunk, r.Usage().Tokens)
	const want = "spans shop/api 7 Anthropic/JS 1.25.0 chat-1 [{team search} {feature ask}] req_1 wrkspc_1 00000000000000000000000000000001 true 2s 3s 250ms [10 7 1000 40 60]\n"
	if got != want || strings.Contains(fmt.Sprintf("%+v", r), "PRIVATE") {
		t.Errorf("got  %swant %s", got, want)
	}
	// At $5 in and $25 out; a read is a tenth of the input's price, and writes are 1.25 and 2 times it.
	if cost := fmt.Sprintf("%.6f", r.Usage().CostUSD); cost != "0.001575" {
		t.Errorf("it cost %s", cost)
	}
}

func TestOutcomes(t *testing.T) {
	const status, errorType, stop, in, out = "http.response.status_code", "error.type", "anthropic.message.stop_reason", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"
	ok, failed, unset := ptrace.StatusCodeOk, ptrace.StatusCodeError, ptrace.StatusCodeUnset
	for _, c := range []struct {
		ending ptrace.StatusCode
		attributes
		want string
	}{
		{ok, attributes{status: 200, stop: "refusal", "anthropic.message.stop_details.category": "cyber", in: 9, out: 0}, "completed refusal cyber refused/false"},
		{ok, attributes{status: 200, stop: "refusal", "anthropic.message.stop_details.category": "cyber", in: 9, out: 4}, "completed refusal cyber refused/true"},
		{ok, attributes{status: 200, stop: "refusal", in: 9, out: 0}, "completed refusal unknown refused/unknown"},
		{ok, attributes{status: 200, stop: "end_turn"}, "completed end_turn no_usage"},
		{ok, attributes{status: 200, stop: "end_turn", in: 9, out: 4, "anthropic.usage.compaction.input_tokens": 5000}, "completed end_turn compaction/true answer/true"},
		{ok, attributes{status: 200}, "unreadable"},
		{unset, attributes{status: 200, stop: "max_tokens", in: 9, out: 4}, "completed max_tokens answer/true"},
		{unset, attributes{status: 200, in: 9}, "canceled interrupted/unknown"},
		{unset, nil, "canceled"},
		{failed, attributes{status: 400, errorType: "invalid_request_error"}, "error request invalid_request_error"},
		{failed, attributes{status: 402, errorType: "billing_error"}, "error spend_limit billing_error billing"},
		{failed, attributes{status: 429, errorType: "rate_limit_error"}, "error rate_limit rate_limit_error"},
		{failed, attributes{status: "502", errorType: "502"}, "error infrastructure unknown"},
		{failed, attributes{status: 200, errorType: "overloaded_error", in: 9}, "error infrastructure overloaded_error interrupted/unknown"},
		{failed, attributes{status: 200, errorType: "client_error"}, "error infrastructure truncated"},
		{failed, attributes{errorType: "client_error"}, "error request malformed_request"},
		{failed, attributes{errorType: "connection_error"}, "error infrastructure connection_error"},
		{failed, attributes{errorType: "client_timeout_error"}, "error infrastructure timeout"},
	} {
		r := read(c.ending, c.attributes)
		words := []string{r.Outcome, r.Error.Class, r.Error.Type, r.Error.Cause, r.StopReason, r.Anomaly, r.Category()}
		for _, a := range r.Attempts {
			words = append(words, a.Kind+"/"+a.Billed)
		}
		if got := strings.Join(strings.Fields(strings.Join(words, " ")), " "); got != c.want {
			t.Errorf("%v: got %q, want %q", c.attributes, got, c.want)
		}
	}
}

func TestOnlyTheSDKsOwnCallsCount(t *testing.T) {
	for _, c := range []struct {
		scope, name string
		want        int
	}{
		{"com.anthropic.sdk.go", call.SDKSpan, 1},
		{"com.anthropic.sdk.typescript.bedrock", call.SDKSpan, 1},
		{"com.anthropic.sdk.typescript", "anthropic.messages.tool_runner", 0},
		{"opentelemetry.instrumentation.anthropic", call.SDKSpan, 0},
	} {
		if got := (Reader{}).Read(traces(c.scope, c.name, ptrace.StatusCodeOk, nil), now); len(got) != c.want {
			t.Errorf("%v: got %d records", c, len(got))
		}
	}
}

func TestASpanKeepsItsIDWhateverTheClockSays(t *testing.T) {
	sent, earlier := traces("com.anthropic.sdk.go", call.SDKSpan, ptrace.StatusCodeOk, nil), now.Add(-time.Hour)
	first, again := Reader{}.Read(sent, now)[0], Reader{}.Read(sent, earlier)[0]
	sent.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).SetSpanID(pcommon.SpanID{7: 3})
	if sibling := (Reader{}).Read(sent, now)[0]; first.ID != again.ID || !again.Time.Equal(earlier) || sibling.ID == first.ID {
		t.Errorf("the ids are %s, %s and %s, and a span from the future is dated %v", first.ID, again.ID, sibling.ID, again.Time)
	}
}
