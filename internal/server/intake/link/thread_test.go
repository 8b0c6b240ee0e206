package link

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sim"
)

// A reply is an API that gives one answer.
type reply string

func (r reply) RoundTrip(req *http.Request) (*http.Response, error) {
	_, err := io.Copy(io.Discard, req.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(r)))}, err
}

func TestThreads(t *testing.T) {
	const (
		create = `{"model":"claude-opus-5","system":"Be brief.","tools":[{"name":"read"}],"messages":[{"role":"user","content":"Go"}],"thread":{"type":"create"}}`
		goOn   = `{"model":"claude-opus-5","messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%d","content":"ok"}]}],
			"thread":{"type":"continue","previous_message_id":"m%[1]d"}}`
		usage = `"usage":{"input_tokens":5,"output_tokens":5}`
	)
	for name, c := range map[string]struct{ path, first, next, answer string }{
		"whole": {"/v1/messages", create, goOn,
			`{"id":"m%d","type":"message","content":[{"type":"tool_use","id":"t%[1]d","name":"read","input":{"n":%d}}],"stop_reason":"tool_use",` + usage + `}`},
		"streamed": {"/v1/messages", create, goOn, strings.Join([]string{
			"event: message_start\n" + `data: {"message":{"id":"m%d",` + usage + `}}`,
			"event: content_block_start\n" + `data: {"content_block":{"type":"tool_use","id":"t%[1]d","name":"read","input":{}}}`,
			"event: content_block_delta\n" + `data: {"delta":{"partial_json":"{\"n\":%d}"}}`,
			"event: message_delta\n" + `data: {"delta":{"stop_reason":"tool_use"}}`, "",
		}, "\n\n")},
		"responses": {"/v1/responses", `{"model":"claude-opus-5","instructions":"Be brief.","tools":[{"name":"read"}],"input":"Go"}`,
			`{"model":"claude-opus-5","previous_response_id":"m%d","input":[{"type":"function_call_output","call_id":"t%[1]d","output":"ok"}]}`,
			`{"id":"m%d","status":"completed","output":[{"type":"function_call","call_id":"t%[1]d","name":"read","arguments":"%d"}],` + usage + `}`},
	} {
		// The results are always the same, so only the calls tell a loop from progress.
		for progress, want := range []string{call.MistakeToolLoop, ""} {
			s := newSource(t)
			var records []*call.Record
			var links []string
			for i, body := 0, c.first; i <= call.LoopTurns; i++ {
				req, _ := http.NewRequest(http.MethodPost, sim.Origin+c.path, strings.NewReader(body))
				s.api, body = reply(fmt.Sprintf(c.answer, i, i*progress)), fmt.Sprintf(c.next, i)
				records, links = append(records, relay(t, s.observe(req, time.Second))), append(links, "continues tool_use")
				s.wait(2 * time.Second)
			}
			linkAll(t, "", records...)
			wantChain(t, records, links...)
			first, last := records[0], records[call.LoopTurns]
			if last.Mistake != want || records[call.LoopTurns-1].Mistake != "" || last.Prompt != first.Prompt || last.Tools != first.Tools || last.Tools == "" {
				t.Errorf("%s, progress %d: the last call has %+v and %+v", name, progress, last.Turn, last.Caller)
			}
		}
	}
}
