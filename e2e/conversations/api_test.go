//go:build e2e && linux

package conversations

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// startAPI stands in for the Claude API. Given tools, it calls one twice and then answers. It is overloaded
// the first time that it gets a tool's result. Each turn reads from the cache what the one before wrote.
func startAPI(t *testing.T) string {
	var mu sync.Mutex
	given, overloaded := map[string]answer{}, map[string]bool{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.ParseBytes(body)
		turn := len(request.Get(`messages.#(role=="assistant")#`).Array())
		quoted := request.Get(`messages.#(role=="assistant").content.#(type=="tool_use").id`).Str
		mu.Lock()
		defer mu.Unlock()
		previous, threaded := given[request.Get("thread.previous_message_id").Str]
		if threaded {
			turn, quoted = previous.turn+1, fmt.Sprint(previous.number)
		}
		if turn == 1 && quoted != "" && !overloaded[quoted] {
			overloaded[quoted] = true
			w.WriteHeader(529)
			fmt.Fprint(w, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)
			return
		}
		a := answer{number: len(given), model: request.Get("model").Str, turn: turn}
		switch {
		case turn >= 2:
		case request.Get(`tools.#(name=="Read")`).Exists():
			a.tool, a.input = "Read", fmt.Sprintf(`{"file_path":"note-%d.txt"}`, turn)
		case request.Get(`tools.#(name=="look_up")`).Exists() || threaded:
			a.tool, a.input = "look_up", `{"topic":"TEXT-CANARY"}`
		}
		given[fmt.Sprint("msg_", a.number)] = a
		if request.Get("stream").Bool() {
			a.stream(w)
		} else {
			a.write(w)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

type answer struct {
	number, turn       int
	model, tool, input string
}

func (a answer) text() string { return fmt.Sprintf("TEXT-CANARY answer %d", a.number) }

func (a answer) toolUse(input string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":%s}`, a.number, a.tool, input)
}

func (a answer) stopReason() string {
	if a.tool != "" {
		return `"tool_use"`
	}
	return `"end_turn"`
}

func (a answer) message(content, stopReason string) string {
	return fmt.Sprintf(`{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[%s],"stop_reason":%s,`+
		`"usage":{"input_tokens":3,"output_tokens":4,"cache_read_input_tokens":%d,"cache_creation_input_tokens":2000}}`,
		a.number, a.model, content, stopReason, 2000*a.turn)
}

func (a answer) write(w http.ResponseWriter) {
	content := fmt.Sprintf(`{"type":"text","text":%q}`, a.text())
	if a.tool != "" {
		content += "," + a.toolUse(a.input)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, a.message(content, a.stopReason()))
}

func (a answer) stream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, format string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, fmt.Sprintf(format, args...))
	}
	event("message_start", `,"message":%s`, a.message("", "null"))
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for word := range strings.SplitAfterSeq(a.text(), " ") {
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":%q}`, word)
	}
	event("content_block_stop", `,"index":0`)
	if a.tool != "" {
		event("content_block_start", `,"index":1,"content_block":%s`, a.toolUse("{}"))
		event("content_block_delta", `,"index":1,"delta":{"type":"input_json_delta","partial_json":%q}`, a.input)
		event("content_block_stop", `,"index":1`)
	}
	event("message_delta", `,"delta":{"stop_reason":%s},"usage":{"output_tokens":4}`, a.stopReason())
	event("message_stop", "")
}
