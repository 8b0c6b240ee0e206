package sim

import (
	"bytes"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

// Converse's JSON shapes.
type (
	converseAnswer struct {
		Output struct {
			Message struct {
				Role    string          `json:"role"`
				Content []converseBlock `json:"content"`
			} `json:"message"`
		} `json:"output"`
		converseStop
		converseMetadata
	}
	converseBlock struct {
		Text    string           `json:"text,omitempty"`
		ToolUse *converseToolUse `json:"toolUse,omitempty"`
	}
	converseToolUse struct {
		ID    string          `json:"toolUseId,omitempty"`
		Name  string          `json:"name,omitempty"`
		Input json.RawMessage `json:"input,omitempty"`
	}
	converseBlockEvent struct {
		Index int           `json:"contentBlockIndex"`
		Start converseBlock `json:"start,omitzero"`
		Delta converseBlock `json:"delta,omitzero"`
	}
	converseStop struct {
		StopReason string `json:"stopReason"`
		Additional struct {
			StopDetails *stopDetails `json:"stop_details"`
		} `json:"additionalModelResponseFields,omitzero"`
	}
	converseMetadata struct {
		Usage *converseUsage `json:"usage,omitempty"`
	}
	converseUsage struct {
		Input      int             `json:"inputTokens"`
		Output     int             `json:"outputTokens"`
		Total      int             `json:"totalTokens"`
		CacheRead  int             `json:"cacheReadInputTokens"`
		CacheWrite int             `json:"cacheWriteInputTokens"`
		Details    []converseCache `json:"cacheDetails"`
	}
	converseCache struct {
		TTL    string `json:"ttl"`
		Tokens int    `json:"inputTokens"`
	}
	awsError struct {
		Message string `json:"message"`
	}
)

func (c Call) converseAnswer() (a converseAnswer) {
	message := &a.Output.Message
	message.Role, message.Content = "assistant", []converseBlock{}
	if c.Content != NoContent {
		message.Content = append(message.Content, converseBlock{Text: answerText})
	}
	if c.Content == ToolCall {
		message.Content = append(message.Content, converseBlock{ToolUse: &converseToolUse{c.id("tooluse"), "look_up", []byte(toolInput)}})
	}
	if a.StopReason, a.Additional.StopDetails = c.StopReason, c.last().details(); c.StopReason == "refusal" {
		a.StopReason = "content_filtered"
	}
	if u := c.last().Usage; !c.NoUsage {
		a.Usage = &converseUsage{
			u.Input, u.Output, u.prompt() + u.Output, u.CacheRead, u.CacheWrite5m + u.CacheWrite1h,
			[]converseCache{{"1h", u.CacheWrite1h}, {"5m", u.CacheWrite5m}},
		}
	}
	return a
}

// converseStream returns the frames before the one with the stop reason or the exception, and the rest.
func (c Call) converseStream() (head, tail []byte) {
	whole := c.converseAnswer()
	head = awsEvent("messageStart", []byte(`{"role":"assistant"}`))
	for i, b := range whole.Output.Message.Content {
		add := func(name string, e converseBlockEvent) {
			e.Index = i
			head = append(head, awsEvent(name, encode(e))...)
		}
		if tool := b.ToolUse; tool != nil {
			add("contentBlockStart", converseBlockEvent{Start: converseBlock{ToolUse: &converseToolUse{ID: tool.ID, Name: tool.Name}}})
			add("contentBlockDelta", converseBlockEvent{Delta: converseBlock{ToolUse: &converseToolUse{Input: encode(toolInput)}}})
		} else {
			for _, piece := range textPieces() {
				add("contentBlockDelta", converseBlockEvent{Delta: converseBlock{Text: piece}})
			}
		}
		add("contentBlockStop", converseBlockEvent{})
	}
	if f := c.Failure; f != nil {
		return head, awsFrame("exception", f.Type, encode(awsError{f.Message}))
	}
	return head, append(awsEvent("messageStop", encode(whole.converseStop)), awsEvent("metadata", encode(whole.converseMetadata))...)
}

func awsEvent(name string, payload []byte) []byte { return awsFrame("event", name, payload) }

func awsFrame(kind, name string, payload []byte) []byte {
	m := eventstream.Message{Payload: payload}
	m.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	m.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	m.Headers.Set(":message-type", eventstream.StringValue(kind))
	var frame bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&frame, m); err != nil {
		panic(err) // Writes to a buffer cannot fail.
	}
	return frame.Bytes()
}
