package wire_test

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

func chunks(data ...string) []byte {
	return []byte("data: " + strings.Join(data, "\n\ndata: ") + "\n\n")
}

func TestChatAsGatewaysSpellIt(t *testing.T) {
	const (
		text = `{"choices":[{"delta":{"content":"Hi"}}]}`
		stop = `{"choices":[{"finish_reason":"stop"}]}`
	)
	answered := func(input, read, write int64) wiretest.Facts {
		return wiretest.Facts{StopReason: "end_turn", Blocks: 1, Input: input, CacheRead: read, CacheWrite: write}
	}
	for name, c := range map[string]struct {
		stream []string
		want   wiretest.Facts
	}{
		"the total has reads and writes": {[]string{text, stop, `{"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":60},"cache_read_input_tokens":0,"cache_creation_input_tokens":30}}`}, answered(10, 60, 30)},
		"the total leaves writes out":    {[]string{text, stop, `{"usage":{"cache_creation_input_tokens":900,"cache_read_input_tokens":60,"prompt_tokens":70}}`}, answered(10, 60, 900)},
		"usage comes twice":              {[]string{text, `{"usage":{"prompt_tokens":70,"cache_read_input_tokens":60}}`, stop, `{"usage":{"prompt_tokens":70}}`}, answered(10, 60, 0)},
		"empty text is no content":       {[]string{`{"choices":[{"delta":{"content":""}}]}`, `{"choices":[{"finish_reason":"content_filter"}]}`}, wiretest.Facts{StopReason: "refusal"}},
		"a repeat keeps the native reason": {[]string{`{"choices":[{"native_finish_reason":"pause_turn","finish_reason":"length"}]}`, `{"choices":[{"finish_reason":"length"}]}`},
			wiretest.Facts{StopReason: "pause_turn"}},
		"a guardrail is no refusal": {[]string{`{"choices":[{"finish_reason":"content_filter","provider_specific_fields":{"native_finish_reason":"guardrail_intervened"}}]}`},
			wiretest.Facts{StopReason: "guardrail_intervened"}},
		"an error alone":                             {[]string{text, `{"error":{"code":"429"}}`}, wiretest.Facts{Blocks: 1, Failed: true}},
		"an error with no details":                   {[]string{`{"choices":[{"finish_reason":"error","native_finish_reason":"end_turn"}]}`}, wiretest.Facts{Failed: true}},
		"a chunk that starts and ends like the last": {[]string{text, `{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop","x":{"y":"z"}}]}`}, answered(0, 0, 0)},
		"text that looks like an end":                {[]string{text, `{"choices":[{"delta":{"content":"\"},\"finish_reason\":\"stop\\"}}]}`}, wiretest.Facts{Blocks: 1}},
	} {
		for _, cuts := range [][]byte{nil, {0}} {
			got := readAs(wire.Chat, sseType, chunks(append(c.stream, "[DONE]")...), cuts)
			if wiretest.FactsOf(got.Message) != c.want || !got.Done {
				t.Errorf("%s, cuts %v: got %+v, done %v", name, cuts, wiretest.FactsOf(got.Message), got.Done)
			}
		}
	}
}

// FuzzDialectsAgainstTheScript also cuts each body short, which must read the same in any pieces.
func FuzzDialectsAgainstTheScript(f *testing.F) {
	for seed := range uint64(256) {
		f.Add(seed, []byte{byte(seed), 0})
	}
	f.Fuzz(func(t *testing.T, seed uint64, cuts []byte) {
		r := rand.New(rand.NewPCG(seed, 0))
		call := sim.Any(r)
		for call.Dialect == sim.Native || call.Break != sim.Unbroken || call.Failure != nil || call.NoUsage {
			call = sim.Any(r)
		}
		call.Gzip = false
		reply, dialect := call.Reply(time.Time{}), map[sim.Dialect]wire.Dialect{sim.Converse: wire.Converse, sim.Chat: wire.Chat}[call.Dialect]
		body, u := append(reply.Head, reply.Tail...), call.Attempts[0].Usage

		got := readAs(dialect, "", body, cuts)
		m := got.Message
		if !got.Done || got.Streamed != call.Stream || m.StopReason != call.StopReason || m.EndsInToolUse != (call.Content == sim.ToolCall) ||
			(m.Blocks == 0) != (call.Content == sim.NoContent) ||
			[...]int64{m.Usage.Input, m.Usage.Output, m.Usage.CacheRead, m.Usage.CacheWrite - m.Usage.CacheWrite1h, m.Usage.CacheWrite1h} !=
				[...]int64{int64(u.Input), int64(u.Output), int64(u.CacheRead), int64(u.CacheWrite5m), int64(u.CacheWrite1h)} {
			t.Errorf("read %+v\nfrom %+v", got, call)
		}
		body = body[:r.IntN(len(body))]
		if whole, pieces := readAs(dialect, "", body, nil), readAs(dialect, "", body, cuts); !reflect.DeepEqual(whole, pieces) {
			t.Errorf("cut short:\n%s", cmp.Diff(whole, pieces))
		}
	})
}

// FuzzConverseEvents puts any payloads into sound frames, whose checksums FuzzChunking seldom gets past.
func FuzzConverseEvents(f *testing.F) {
	f.Add("messageStart {}\ncontentBlockStart {\"start\":{\"toolUse\":{}}}\ncontentBlockDelta {}\ncontentBlockStop {}\n"+
		"messageStop {\"stopReason\":\"tool_use\"}\nmetadata {\"usage\":{\"inputTokens\":1}}", []byte{0})
	f.Fuzz(func(t *testing.T, events string, cuts []byte) {
		var frames bytes.Buffer
		for line := range strings.Lines(events[:min(len(events), 4096)]) {
			name, payload, _ := strings.Cut(line, " ")
			frames.Write(wiretest.Frame(payload, ":event-type", name))
		}
		if whole, pieces := readAs(wire.Converse, awsType, frames.Bytes(), nil), readAs(wire.Converse, awsType, frames.Bytes(), cuts); !reflect.DeepEqual(whole, pieces) {
			t.Error(cmp.Diff(whole, pieces))
		}
	})
}

func TestAGuardrailIsSeenInAnyEventAtAnyOffset(t *testing.T) {
	const mark = `"amazon-bedrock-guardrailAction":"INTERVENED"}`
	for _, event := range []string{
		`{"type":"content_block_delta","delta":{"text":"a"},`, `{"type":"content_block_delta","delta":{"text":"ab"},`,
		`{"type":"content_block_delta","delta":{"text":"abc"},`, `{"type":"message_stop",`,
	} {
		for _, cuts := range [][]byte{nil, {0}, {170}} {
			if m := read("", wiretest.AsBedrock([]byte(start+"data: "+event+mark+"\n\n")), cuts).Message; !m.Guardrail {
				t.Errorf("%s, cuts %v: not seen", event, cuts)
			}
		}
	}
	if m := read("", []byte(`{"type":"message",`+mark), nil).Message; m.StopReason != wire.StopGuardrail {
		t.Errorf("with no stop reason: got %q", m.StopReason)
	}
}

func TestACountThatCannotBeReadIsNoticed(t *testing.T) {
	for count, want := range map[string]bool{
		`-5`: true, `1.5`: true, `"many"`: true, `""`: true, `true`: true, `{}`: true, `[1]`: true, `1e30`: true,
		`5`: false, `"5"`: false, `5.0`: false, `0`: false, `null`: false,
	} {
		for dialect, key := range map[wire.Dialect]string{wire.Messages: "output_tokens", wire.Converse: "outputTokens", wire.Chat: "completion_tokens"} {
			m := readAs(dialect, "", []byte(`{"usage":{"`+key+`":`+count+`}}`), []byte{0}).Message
			if m.UnreadableCount != want || want && m.Usage.Output != 0 {
				t.Errorf("%s %s: got %+v", key, count, m)
			}
		}
	}
}

func TestRetriesAndPlanQuotas(t *testing.T) {
	for value, want := range map[string]bool{"attempt=2; max=3": true, "ttl=20261226T000000Z; attempt=10": true, "attempt=1; max=3": false, "max=3": false} {
		if got := wire.IsRetry(http.Header{"Amz-Sdk-Request": {value}}); got != want {
			t.Errorf("%s: a retry is %v", value, got)
		}
	}
	for header, want := range map[string]string{
		"7d_sonnet-utilization 0.93": "plan_7d_sonnet 7", "5h-utilization 1.02": "plan_5h 0", "5h-utilization 0": "plan_5h 100",
		"7d-utilization 45": "plan_7d 55", "5h-status rejected": "plan_5h 0", "5h-utilization NaN": "", "overage-status rejected": "",
	} {
		name, value, _ := strings.Cut(header, " ")
		h, limits, got := http.Header{}, wire.RateLimits{}, ""
		h.Set("anthropic-ratelimit-unified-"+name, value)
		limits.Read(h)
		for _, l := range limits {
			if l.Limit == "100" {
				got += l.Resource + " " + l.Remaining
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}
