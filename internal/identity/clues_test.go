package identity

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

// cluesOf also checks that the size of the pieces changes nothing.
func cluesOf(t *testing.T, dialect wire.Dialect, request string, answer ...string) call.Clues {
	t.Helper()
	var all []call.Clues
	for _, size := range []int{1 << 20, 1, 7, 100} {
		response := wire.Response{Dialect: dialect}
		response.WantOpening()
		response.WantCalls()
		for piece := range slices.Chunk([]byte(strings.Join(answer, "")), size) {
			response.Write(piece)
		}
		c := read(Everything(dialect), request, size).Clues("secret", &call.Caller{}, &response.Message().Clues)
		if c == nil {
			t.Fatalf("no clues in %s", request)
		}
		if all = append(all, *c); *c != all[0] {
			t.Fatalf("%s in pieces of %d: %+v, whole: %+v", request, size, *c, all[0])
		}
	}
	return all[0]
}

func messages(list ...string) string { return `{"messages":[` + strings.Join(list, ",") + `]}` }

func events(data ...string) (stream string) {
	for _, d := range data {
		var e struct{ Type string }
		if _ = json.Unmarshal([]byte(d), &e); e.Type != "" {
			stream += "event: " + e.Type + "\n"
		}
		stream += "data: " + d + "\n\n"
	}
	return stream
}

func TestTheNextRequestQuotesTheAnswer(t *testing.T) {
	const ask, more = `{"role":"user","content":"Hi"}`, `{"role":"user","content":"More"}`
	long := strings.Repeat("word ", 100)
	delta := func(text string) string {
		return `{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"` + text + `"}}`
	}
	stream := events(`{"type":"message_start","message":{"type":"message","content":[]}}`,
		`{"type":"content_block_start","content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"Hm"}}`,
		`{"type":"content_block_start","content_block":{"type":"text","text":""}}`,
		delta(`\nCaf`), delta(`\u00e9 `), delta(long), delta("end"), `{"type":"message_stop"}`)
	chunk := func(delta string) string { return `{"choices":[{"delta":` + delta + `}]}` }
	frame := func(name, payload string) string {
		return string(wiretest.Frame(payload, ":event-type", name, ":message-type", "event"))
	}
	said := `{"content":"Café ` + long + `end","role":"assistant"}`
	for name, c := range map[string]struct {
		dialect        wire.Dialect
		answer, quoted string
		byID           bool
	}{
		"text":         {wire.Messages, `{"content":[{"type":"text","text":"Café "},{"type":"text","text":"` + long + `"}]}`, said, false},
		"stream":       {wire.Messages, stream, said, false},
		"invoke":       {wire.Messages, string(wiretest.AsBedrock([]byte(stream))), said, false},
		"chat":         {wire.Chat, `{"choices":[{"message":{"reasoning":"Hm","content":"Café ` + long + `"}}]}`, said, false},
		"chat, stream": {wire.Chat, events(chunk(`{"reasoning":"Hm"}`), chunk(`{"content":"Ca"}`), chunk(`{"content":"fé"}`), chunk(`{"content":"`+long+`"}`)), said, false},
		"converse":     {wire.Converse, `{"output":{"message":{"content":[{"text":"Café ` + long + `"}]}}}`, said, false},
		"converse, stream": {wire.Converse, frame("messageStart", `{}`) + frame("contentBlockDelta", `{"delta":{"text":"Café"}}`) +
			frame("contentBlockDelta", `{"delta":{"text":"`+long+`"}}`), said, false},
		"tools": {wire.Messages, `{"content":[{"type":"tool_use","id":"a"},{"type":"tool_use","id":"b","input":{"id":"c"}}]}`,
			`{"role":"assistant","content":[{"type":"tool_use","id":"a"},{"id":"b","input":{"id":"c"},"type":"tool_use"}]}`, true},
		"chat, tools": {wire.Chat, events(chunk(`{"tool_calls":[{"id":"a"}]}`), chunk(`{"tool_calls":[{"id":"b"}]}`), chunk(`{"tool_calls":[{"id":"","function":{"arguments":"{}"}}]}`)),
			`{"role":"assistant","content":null,"tool_calls":[{"id":"a"},{"id":"b"}]}`, true},
		"converse, tools": {wire.Converse, frame("contentBlockStart", `{"start":{"toolUse":{"toolUseId":"b"}}}`),
			`{"role":"assistant","content":[{"toolUse":{"toolUseId":"b"}}]}`, true},
	} {
		parent, child := cluesOf(t, c.dialect, messages(ask), c.answer), cluesOf(t, c.dialect, messages(ask, c.quoted, more))
		if child.Earlier != parent.Messages || child.Quoted != parent.Answer || parent.Answer.Hash == 0 || parent.Answer.IsID != c.byID {
			t.Errorf("%s: the parent has %+v, and its child %+v", name, parent, child)
		}
	}
}

func TestTheResponsesAPI(t *testing.T) {
	const ask = `{"type":"message","role":"user","content":[{"type":"input_text","text":"Hi"}]}`
	const said = `{"type":"reasoning","id":"rs","summary":[]},{"id":"msg","role":"assistant","content":[{"type":"output_text","text":"Hello"}]}`
	toolCall := func(n int) string {
		return fmt.Sprintf(`{"id":"fc_%d","call_id":"c%[1]d","name":"read","type":"function_call"}`, n)
	}
	result := func(n int) string {
		return fmt.Sprintf(`{"type":"function_call_output","call_id":"c%d","output":"ok"}`, n)
	}
	input := func(items ...string) string { return `{"input":[` + strings.Join(items, ",") + `]}` }
	for output, next := range map[string]string{said: ask, said + "," + toolCall(1): result(1)} {
		parent := cluesOf(t, wire.Responses, `{"input":"Hi","instructions":"Be brief."}`, `{"id":"resp","status":"completed","output":[`+output+`]}`)
		child := cluesOf(t, wire.Responses, input(`{"role":"developer","content":"Be kind."}`, ask, output, next))
		if child.Earlier != parent.Messages || child.Quoted != parent.Answer || parent.Answer.Hash == 0 {
			t.Errorf("the parent has %+v, and its child %+v", parent, child)
		}
		byID := cluesOf(t, wire.Responses, `{"input":"Hi","previous_response_id":"resp"}`)
		if byID.Quoted != (call.Mark{Hash: parent.Response, IsID: true}) || byID.Messages == parent.Messages {
			t.Errorf("the parent has %+v, and a child that names it %+v", parent, byID)
		}
	}
	loop := []string{ask}
	for i := range call.LoopTurns {
		loop = append(loop, said, toolCall(i), result(i))
	}
	if !cluesOf(t, wire.Responses, input(loop...)).ToolLoop || cluesOf(t, wire.Responses, input(loop[:len(loop)-3]...)).ToolLoop {
		t.Error("a loop does not begin at its tenth turn")
	}
	want := read(Everything(wire.Messages), `{"system":"Be brief."}`, 4).Prompt
	for _, request := range []string{`{"input":"Hi","instructions":"Be brief."}`, input(`{"role":"system","content":"Be brief."}`, ask)} {
		if got := read(Everything(wire.Responses), request, 4).Prompt; got != want {
			t.Errorf("%s has the prompt %q", request, got)
		}
	}
}

func TestWhatAnAnswerSaysOfTheCache(t *testing.T) {
	start := func(reason string) string {
		return events(`{"type":"message_start","message":{"diagnostics":{"cache_miss_reason":{"type":"`+reason+`","cache_missed_input_tokens":7}}}}`,
			`{"type":"content_block_start","content_block":{"type":"bash_code_execution_tool_result"}}`)
	}
	if c := cluesOf(t, wire.Messages, messages(), start("tools_changed")); c.MissReason != "tools_changed" || c.MissedTokens != 7 || !c.ServerTool {
		t.Errorf("got %+v", c)
	}
	if c := cluesOf(t, wire.Messages, messages(), start("previous_message_not_found")); c.MissReason != "" {
		t.Errorf("got %+v", c)
	}
}

func TestWhatLeavesTheMessagesAlike(t *testing.T) {
	result := func(content string) string {
		return `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":` + content + `}]}`
	}
	use := func(input string) string { return `{"role":"assistant","content":[{"id":"a","input":` + input + `}]}` }
	seen := map[uint64]string{}
	for _, alike := range [][]string{
		{
			`{"role":"user","content":"é<\n"}`, `{"content":[{"text":"\u00e9\u003c\u000a","type":"text","citations":null}],"role":"user"}`,
			`{"role":"user","content":[{"type":"text","text":"é<\n","cache_control":{"type":"ephemeral"}}]}`,
			`{"role":"user","content":[{"text":"é<\n"},{"cachePoint":{"type":"default"}}]}`,
		},
		{`{"role":"assistant","content":"é<\n"}`},
		{`{"role":"user","content":"é<"}`},
		{result(`"ok"`), result(`[{"type":"text","text":"ok","cache_control":{"type":"ephemeral"}}]`)},
		{result(`"not ok"`)},
		{use(`{"a":[1,"é b"]}`), use(`{ "a": [1, "\u00e9 b"] }`)},
		{use(`{"a":[2,"é b"]}`)},
	} {
		want := cluesOf(t, wire.Messages, messages(alike[0])).Messages
		if other, ok := seen[want]; ok {
			t.Errorf("%s is taken for %s", alike[0], other)
		}
		seen[want] = alike[0]
		for _, m := range alike {
			if cluesOf(t, wire.Messages, messages(m)).Messages != want {
				t.Errorf("%s differs from %s", m, alike[0])
			}
		}
	}
	const ask = `{"role":"user","content":"Hi"}`
	if cluesOf(t, wire.Chat, messages(`{"content":"It is 14:02","role":"system"}`, ask)).Messages != cluesOf(t, wire.Chat, messages(ask)).Messages {
		t.Error("a chat's system prompt counts as a message")
	}
}

func TestToolsAndSettings(t *testing.T) {
	tools := func(request string) string { return read(Everything(wire.Messages), request, 3).Tools }
	const a, b = `{"name":"a","input_schema":{"type":"object"}}`, `{"name":"b"}`
	want := tools(`{"tools":[` + a + `,` + b + `]}`)
	if len(want) != 12 || tools(`{"tools":[`+a+`,{"cache_control":{},"name":"b"}]}`) != want || tools(`{"toolConfig":{"tools":[`+a+`,{"cachePoint":{}},`+b+`]}}`) != want {
		t.Error("a breakpoint changes the hash of the tools")
	}
	if tools(`{"tools":[`+b+`,`+a+`]}`) == want || tools(`{"tools":[]}`) != "" {
		t.Error("the hash of the tools ignores their order, or their absence")
	}
	for setting, matters := range map[string]bool{
		`"tool_choice":{"type":"any"}`: true, `"thinking":{"type":"adaptive"}`: true, `"speed":"fast"`: true, `"output_config":{"effort":"low"}`: true,
		`"additionalModelRequestFields":{"thinking":{}}`: true, `"max_tokens":5`: false, `"thinking":null`: false, `"output_config":{"format":{}}`: false,
	} {
		if got := cluesOf(t, wire.Messages, `{`+setting+`,"messages":[]}`).Settings != 0; got != matters {
			t.Errorf("%s counts as a setting: %t", setting, got)
		}
	}
}

func TestLoopsAndTextAfterAResult(t *testing.T) {
	for dialect, turn := range map[wire.Dialect]string{
		wire.Messages: `{"role":"assistant","content":[{"type":"text","text":"Try %[1]d"},{"type":"tool_use","id":"t%[1]d","name":"read","input":{"n":%[2]d}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":"got %[3]d"}]}`,
		wire.Converse: `{"role":"assistant","content":[{"text":"Try %[1]d"},{"toolUse":{"toolUseId":"t%[1]d","input":{"n":%[2]d}}}]},
			{"role":"user","content":[{"toolResult":{"toolUseId":"t%[1]d","content":[{"json":{"got":%[3]d}}]}}]}`,
		wire.Chat: `{"role":"assistant","content":"Try %[1]d","tool_calls":[{"id":"t%[1]d","function":{"arguments":"%[2]d"}}]},
			{"role":"tool","tool_call_id":"t%[1]d","content":"got %[3]d"}`,
	} {
		play := func(turns, inputStep, resultStep int, last ...string) call.Clues {
			list := []string{`{"role":"user","content":"Go"}`}
			for i := range turns {
				list = append(list, fmt.Sprintf(turn, i, i*inputStep, i*resultStep))
			}
			return cluesOf(t, dialect, messages(append(list, last...)...))
		}
		const answer, text = `{"role":"assistant","content":"Done"}`, `{"role":"user","content":"And?"}`
		loops := []bool{play(10, 0, 0).ToolLoop, play(9, 0, 0).ToolLoop, play(12, 1, 0).ToolLoop, play(12, 0, 1).ToolLoop, play(12, 0, 0, answer, text).ToolLoop}
		if !slices.Equal(loops, []bool{true, false, false, false, false}) {
			t.Errorf("dialect %d: loops are %v", dialect, loops)
		}
		after := []bool{play(1, 0, 0, text).TextAfterToolResult, play(1, 0, 0).TextAfterToolResult, play(1, 0, 0, answer, text).TextAfterToolResult}
		if !slices.Equal(after, []bool{true, false, false}) {
			t.Errorf("dialect %d: text after a result is %v", dialect, after)
		}
	}
}

func TestAGuessAtAMessageCannotBeTested(t *testing.T) {
	const signed = "AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE/20261226/us-east-1/bedrock/aws4_request, Signature=1"
	for want, h := range map[string]http.Header{
		"key": {"X-Api-Key": {"key"}}, "token": {"Authorization": {"Bearer token"}},
		"session": {"Authorization": {signed}, "X-Amz-Security-Token": {"session"}}, processSecret(): {"Authorization": {signed}},
	} {
		if got := SecretOf(h, ""); got != want || got == "" {
			t.Errorf("%v is keyed with %q", h, got)
		}
	}
	if SecretOf(http.Header{"Authorization": {signed}}, "fleet") != "fleet" || SecretOf(nil, "") != processSecret() {
		t.Error("a call with no secret of its own gets none")
	}

	body := read(Everything(wire.Messages), messages(`{"role":"user","content":"yes"}`, `{"role":"assistant","content":"no"}`), 9)
	answer := &wire.Clues{Opening: wire.Opening{Sum: 5}}
	known := body.Clues("secret", &call.Caller{User: "ann"}, answer)
	for _, guess := range []*call.Clues{body.Clues("", &call.Caller{User: "ann"}, answer), body.Clues("secret", &call.Caller{User: "bo"}, answer)} {
		if guess.Scope == known.Scope || guess.Messages == known.Messages || guess.Earlier == known.Earlier || guess.Quoted == known.Quoted || guess.Answer == known.Answer {
			t.Errorf("%+v shares a hash with %+v", guess, known)
		}
	}
}

func TestARequestThatIsCutShortHasNoClues(t *testing.T) {
	for _, request := range []string{`{"messages":[{"role":"user","content":"Hi"}]`, `{"prompt":"Hi"}`} {
		if c := read(Everything(wire.Messages), request, 5).Clues("secret", &call.Caller{}, &wire.Clues{}); c != nil {
			t.Errorf("%s has %+v", request, c)
		}
	}
}

// BenchmarkLongConversation reads 1 MB in 200 messages.
func BenchmarkLongConversation(b *testing.B) {
	for name, line := range map[string]string{
		"prose": strings.Repeat("Some plain words. ", 12) + `\n`, "code": `\tif err := run(\"name\"); err != nil {\n`, "escaped": `\u4e2d\u6587`,
	} {
		var list []string
		for i := range 100 {
			text := strings.Repeat(line, 5200/len(line))
			list = append(list,
				fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":"%s"},{"type":"tool_use","id":"toolu_%d","name":"read","input":{"path":"a"}}]}`, text, i),
				fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_%d","content":"%s"}]}`, i, text))
		}
		request := []byte(messages(list...))
		b.Run(name+", skipped", func(b *testing.B) {
			for b.Loop() {
				var body Body
				body.Reset(ModelOnly)
				for piece := range slices.Chunk(request, 32<<10) {
					body.Write(piece)
				}
			}
		})
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(request)))
			for b.Loop() {
				var body Body
				body.Reset(Everything(wire.Messages))
				for piece := range slices.Chunk(request, 32<<10) {
					body.Write(piece)
				}
				body.Clues("secret", &call.Caller{}, &wire.Clues{})
			}
		})
	}
}
