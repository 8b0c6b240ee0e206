package sim

import (
	"encoding/json"
	"slices"
	"time"
)

const tokensPerTool = 150

// A Prompt is what an application sends, and so a conversation as it stands. Its texts are short, and stand
// for as many tokens as they are said to. It has breakpoints after the system prompt and the last message.
// A copy goes its own way.
type Prompt struct {
	System       string
	SystemTokens int
	Tools        []string
	// ToolChoice is a type, such as any.
	ToolChoice string
	// Uncached leaves the breakpoints out.
	Uncached bool

	messages []promptMessage
}

type promptMessage struct {
	sentMessage
	encoded []byte
	tokens  int
}

// The shapes of a request's parts.
type (
	sentMessage struct {
		Role    string  `json:"role"`
		Content []block `json:"content"`
	}
	toolDefinition struct {
		Name   string `json:"name"`
		Schema typed  `json:"input_schema"`
	}
	typed struct {
		Type string `json:"type"`
	}
)

func newMessage(role string, tokens int, content ...block) promptMessage {
	m := sentMessage{role, content}
	return promptMessage{m, encode(m), tokens}
}

func (p *Prompt) add(m promptMessage) { p.messages = append(slices.Clip(p.messages), m) }

// Say adds the user's message.
func (p *Prompt) Say(text string, tokens int) {
	p.add(newMessage("user", tokens, block{Type: "text", Text: &text}))
}

// Hear adds a call's answer.
func (p *Prompt) Hear(c Call) {
	p.add(newMessage("assistant", c.last().Usage.Output, c.message().Content...))
}

// Return adds the result of the tool that a call asked for.
func (p *Prompt) Return(c Call, result string, tokens int) {
	p.add(newMessage("user", tokens, block{Type: "tool_result", ToolUseID: c.id("toolu"), Result: result}))
}

// Reword replaces the first message with another of the same length.
func (p *Prompt) Reword(text string) {
	p.messages = slices.Clone(p.messages)
	p.messages[0] = newMessage("user", p.messages[0].tokens, block{Type: "text", Text: &text})
}

// Send has a messages call carry the prompt. With a cache, each model's input is what that makes of it.
func (p Prompt) Send(c *Call, cache *Cache, now time.Time) {
	c.Prompt = &p
	if cache == nil {
		return
	}
	c.Attempts = slices.Clone(c.Attempts)
	for i := range c.Attempts {
		a, output := &c.Attempts[i], c.Attempts[i].Usage.Output
		a.Usage = cache.use(&p, a.Model, now)
		a.Usage.Output = output
	}
}

// Cost is the list price of some usage, in US dollars.
func (m Model) Cost(u Usage) float64 {
	p := m.price
	return (float64(u.Input)*p.input + float64(u.Output)*p.output + float64(u.CacheRead)*p.cacheRead +
		float64(u.CacheWrite5m)*p.cacheWrite5m + float64(u.CacheWrite1h)*p.cacheWrite1h) / 1e6
}

func (p *Prompt) fill(body *requestBody) {
	breakpoint := &typed{"ephemeral"}
	if p.Uncached {
		breakpoint = nil
	}
	if p.System != "" {
		body.System = []block{{Type: "text", Text: &p.System, CacheControl: breakpoint}}
	}
	for _, name := range p.Tools {
		body.Tools = append(body.Tools, toolDefinition{name, typed{"object"}})
	}
	body.ToolChoice, body.Messages = typed{p.ToolChoice}, make([]json.RawMessage, len(p.messages))
	for i, m := range p.messages {
		if body.Messages[i] = m.encoded; i == len(p.messages)-1 {
			m.Content = slices.Clone(m.Content)
			m.Content[len(m.Content)-1].CacheControl = breakpoint
			body.Messages[i] = encode(m.sentMessage)
		}
	}
}
