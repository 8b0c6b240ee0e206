package sim

import (
	"cmp"
	"fmt"
)

// The JSON shapes of chat completions.
type (
	chatAnswer struct {
		ID      string       `json:"id"`
		Model   string       `json:"model"`
		Choices []chatChoice `json:"choices"`
		Usage   *chatUsage   `json:"usage,omitempty"`
		Error   *chatError   `json:"error,omitempty"`
	}
	chatChoice struct {
		Message     *chatContent `json:"message,omitempty"`
		Delta       *chatContent `json:"delta,omitempty"`
		Finish      *string      `json:"finish_reason"`
		Native      *string      `json:"native_finish_reason"`
		StopDetails *stopDetails `json:"stop_details,omitempty"`
	}
	chatContent struct {
		Content   string         `json:"content"`
		ToolCalls []chatToolCall `json:"tool_calls,omitempty"`
		Role      string         `json:"role"`
	}
	chatToolCall struct {
		Function struct {
			Arguments string `json:"arguments"`
		} `json:"function"`
	}
	chatUsage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			CacheRead  int `json:"cached_tokens"`
			CacheWrite int `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
	}
	chatError struct {
		Type    string `json:"type"`
		Message string `json:"message"`
		Code    int    `json:"code"`
	}
)

var finishReasons = map[string]string{
	"max_tokens": "length", "model_context_window_exceeded": "length", "tool_use": "tool_calls", "refusal": "content_filter",
}

func (c Call) chatAnswer() chatAnswer {
	content := &chatContent{Role: "assistant"}
	if c.Content != NoContent {
		content.Content = answerText
	}
	if c.Content == ToolCall {
		content.ToolCalls = make([]chatToolCall, 1)
		content.ToolCalls[0].Function.Arguments = toolInput
	}
	a := chatAnswer{ID: c.id("gen"), Model: c.modelID(), Choices: []chatChoice{{
		Message: content, Finish: new(cmp.Or(finishReasons[c.StopReason], "stop")), Native: &c.StopReason, StopDetails: c.last().details(),
	}}}
	if u := c.last().Usage; !c.NoUsage {
		a.Usage = &chatUsage{Prompt: u.prompt(), Completion: u.Output}
		a.Usage.Details.CacheRead, a.Usage.Details.CacheWrite = u.CacheRead, u.CacheWrite5m
	}
	return a
}

// chatStream returns the chunks before the one with the finish reason or the error, and the rest.
func (c Call) chatStream() (head, tail []byte) {
	whole := c.chatAnswer()
	add := func(to []byte, chunk chatAnswer) []byte {
		chunk.ID, chunk.Model = whole.ID, whole.Model
		return fmt.Appendf(to, "data: %s\n\n", encode(chunk))
	}
	addDelta := func(delta chatContent) {
		delta.Role = "assistant"
		head = add(head, chatAnswer{Choices: []chatChoice{{Delta: &delta}}})
	}
	last := whole.Choices[0]
	head = []byte(": PROCESSING\n\n")
	addDelta(chatContent{})
	if last.Message.Content != "" {
		for _, piece := range textPieces() {
			addDelta(chatContent{Content: piece})
		}
	}
	if calls := last.Message.ToolCalls; calls != nil {
		addDelta(chatContent{ToolCalls: calls})
	}

	if f := c.Failure; f != nil {
		return head, add(nil, chatAnswer{Choices: []chatChoice{{Finish: new("error")}}, Error: &chatError{f.Type, f.Message, f.Status}})
	}
	last.Message, last.Delta = nil, &chatContent{Role: "assistant"}
	tail = add(nil, chatAnswer{Choices: []chatChoice{last}})
	if whole.Usage != nil {
		tail = add(tail, chatAnswer{Choices: []chatChoice{}, Usage: whole.Usage})
	}
	return head, append(tail, "data: [DONE]\n\n"...)
}
