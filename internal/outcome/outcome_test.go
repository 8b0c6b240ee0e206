package outcome

import (
	"net/http"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

func judgeAnswer(dialect wire.Dialect, body string) Verdict {
	response := wire.Response{Dialect: dialect}
	response.Write([]byte(body))
	return Judge(Exchange{Operation: call.OpMessages, Head: wire.Head{Status: http.StatusOK}, Message: response.Message()}, Billing{})
}

func TestAnAnswerThatTheAPICallsUnusableIsAnAnomaly(t *testing.T) {
	for _, c := range []struct {
		dialect       wire.Dialect
		body, anomaly string
	}{
		{wire.Messages, `{"type":"message","content":[{"type":"text"}],"stop_reason":"schema_enforcement_failed","usage":{"input_tokens":9}}`, "failed_answer"},
		{wire.Converse, `{"output":{"message":{"content":[]}},"stopReason":"malformed_model_output"}`, "failed_answer"},
		{wire.Converse, `{"output":{"message":{"content":[{"toolUse":{}}]}},"stopReason":"malformed_tool_use","usage":{"inputTokens":9}}`, "failed_answer"},
		{wire.Chat, `{"choices":[{"finish_reason":"stop","native_finish_reason":"schema_enforcement_failed"}]}`, "failed_answer"},
		{wire.Messages, `{"type":"message","content":[{"type":"text"}],"stop_reason":"pause_turn","usage":{"input_tokens":9}}`, ""},
	} {
		if v := judgeAnswer(c.dialect, c.body); v.Outcome != call.Completed || v.Anomaly != c.anomaly {
			t.Errorf("%s: %s with the anomaly %q, want %q", c.body, v.Outcome, v.Anomaly, c.anomaly)
		}
	}
}
