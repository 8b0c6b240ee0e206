//go:build e2e

package clients

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/tidwall/gjson"
)

// Every dialect gives the same answer: "Hello", for 3 tokens in and 4 out.
const (
	message    = `{"id":"msg_1","type":"message","role":"assistant","model":"claude-opus-5","content":[{"type":"text","text":"Hello"}],"stop_reason":"end_turn","usage":{"input_tokens":3,"output_tokens":4}}`
	chatHead   = `{"id":"chat_1","created":1,"model":"claude-opus-5",`
	chatUsage  = `"usage":{"prompt_tokens":3,"completion_tokens":4,"total_tokens":7}}`
	completion = chatHead + `"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":"Hello"},"finish_reason":"stop"}],` + chatUsage

	converseUsage = `"usage":{"inputTokens":3,"outputTokens":4,"totalTokens":7},"metrics":{"latencyMs":1}}`
	conversation  = `{"output":{"message":{"role":"assistant","content":[{"text":"Hello"}]}},"stopReason":"end_turn",` + converseUsage
)

var (
	messageEvents = []string{
		`{"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","model":"claude-opus-5","content":[],"usage":{"input_tokens":3,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hello"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":4}}`,
		`{"type":"message_stop"}`,
	}
	chatChunks = []string{
		chatHead + `"object":"chat.completion.chunk","choices":[{"index":0,"delta":{"role":"assistant","content":"Hello"}}]}`,
		chatHead + `"object":"chat.completion.chunk","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`,
		chatHead + `"object":"chat.completion.chunk","choices":[],` + chatUsage,
		`[DONE]`,
	}
	converseEvents = [][2]string{
		{"messageStart", `{"role":"assistant"}`},
		{"contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"Hello"}}`},
		{"contentBlockStop", `{"contentBlockIndex":0}`},
		{"messageStop", `{"stopReason":"end_turn"}`},
		{"metadata", `{` + converseUsage},
	}
)

// startAPI stands in for the Claude API, for Foundry under /anthropic, and for Bedrock. It knows exact paths only.
func startAPI(t *testing.T) string {
	mux := http.NewServeMux()
	handle := func(path string, check func(*http.Request, []byte) error, answer func(http.ResponseWriter, bool)) {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err == nil {
				err = check(r, body)
			}
			if sent := fmt.Sprint(r.Header); strings.Contains(sent, "Stopscope-") || strings.Contains(sent, token) || strings.Contains(sent, callerSession) {
				err = fmt.Errorf("the headers hold what was meant for the proxy: %s", sent)
			}
			if err != nil {
				t.Errorf("%s: %v", r.RequestURI, err)
				http.Error(w, "refused", http.StatusForbidden)
				return
			}
			answer(w, gjson.GetBytes(body, "stream").Bool() || strings.HasSuffix(path, "-stream"))
		})
	}
	handle("/v1/messages", checkKey, answerMessage)
	handle("/anthropic/v1/messages", checkKey, answerMessage)
	handle("/v1/chat/completions", checkKey, answerChat)
	handle("/model/{id}/converse", checkSignature, answerConverse)
	handle("/model/{id}/converse-stream", checkSignature, answerConverse)
	handle("/model/{id}/invoke", checkSignature, answerInvoke)
	handle("/model/{id}/invoke-with-response-stream", checkSignature, answerInvoke)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func checkKey(r *http.Request, _ []byte) error {
	if r.Header.Get("X-Api-Key") != apiKey && r.Header.Get("Authorization") != "Bearer "+apiKey {
		return fmt.Errorf("the key is missing from %v", r.Header)
	}
	return nil
}

func writeJSON(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body)
}

func writeEvent(w http.ResponseWriter, name, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

func writeFrame(w http.ResponseWriter, name, payload string) {
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	frame := eventstream.Message{Payload: []byte(payload)}
	frame.Headers.Set(":message-type", eventstream.StringValue("event"))
	frame.Headers.Set(":event-type", eventstream.StringValue(name))
	_ = eventstream.NewEncoder().Encode(w, frame)
	_ = http.NewResponseController(w).Flush()
}

func answerMessage(w http.ResponseWriter, stream bool) {
	if !stream {
		writeJSON(w, message)
		return
	}
	for _, event := range messageEvents {
		writeEvent(w, gjson.Get(event, "type").Str, event)
	}
}

func answerChat(w http.ResponseWriter, stream bool) {
	if !stream {
		writeJSON(w, completion)
		return
	}
	for _, chunk := range chatChunks {
		writeEvent(w, "", chunk)
	}
}

func answerConverse(w http.ResponseWriter, stream bool) {
	if !stream {
		writeJSON(w, conversation)
		return
	}
	for _, event := range converseEvents {
		writeFrame(w, event[0], event[1])
	}
}

func answerInvoke(w http.ResponseWriter, stream bool) {
	if !stream {
		writeJSON(w, message)
		return
	}
	for _, event := range messageEvents {
		writeFrame(w, "chunk", fmt.Sprintf(`{"bytes":%q}`, base64.StdEncoding.EncodeToString([]byte(event))))
	}
}
