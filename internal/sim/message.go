package sim

import (
	"encoding/json"
	"strings"
)

// The API's JSON shapes.
type (
	message struct {
		ID      string  `json:"id"`
		Type    string  `json:"type"`
		Role    string  `json:"role"`
		Model   string  `json:"model"`
		Content []block `json:"content"`
		ending
		Usage usage `json:"usage"`
	}
	ending struct {
		StopReason   *string      `json:"stop_reason"`
		StopSequence *string      `json:"stop_sequence"`
		StopDetails  *stopDetails `json:"stop_details"`
	}
	stopDetails struct {
		Type             string  `json:"type"`
		Category         *string `json:"category"`
		RecommendedModel string  `json:"recommended_model,omitempty"`
	}
	block struct {
		Type    string          `json:"type"`
		Text    *string         `json:"text,omitempty"`
		ID      string          `json:"id,omitempty"`
		Name    string          `json:"name,omitempty"`
		Input   json.RawMessage `json:"input,omitempty"`
		From    modelRef        `json:"from,omitzero"`
		To      modelRef        `json:"to,omitzero"`
		Trigger *stopDetails    `json:"trigger,omitempty"`
		// The rest are a request's.
		ToolUseID    string `json:"tool_use_id,omitempty"`
		Result       string `json:"content,omitempty"`
		CacheControl *typed `json:"cache_control,omitempty"`
	}
	modelRef struct {
		Model string `json:"model"`
	}
	counts struct {
		Input      int         `json:"input_tokens"`
		CacheWrite int         `json:"cache_creation_input_tokens"`
		CacheRead  int         `json:"cache_read_input_tokens"`
		Split      *cacheSplit `json:"cache_creation,omitempty"`
		Output     int         `json:"output_tokens"`
	}
	cacheSplit struct {
		Short int `json:"ephemeral_5m_input_tokens"`
		Long  int `json:"ephemeral_1h_input_tokens"`
	}
	usage struct {
		counts
		ServiceTier    string          `json:"service_tier,omitempty"`
		ServerTools    serverTools     `json:"server_tool_use,omitzero"`
		Iterations     []iteration     `json:"iterations,omitempty"`
		FallbackCredit json.RawMessage `json:"fallback_credit,omitempty"`
	}
	serverTools struct {
		Searches int `json:"web_search_requests"`
		Fetches  int `json:"web_fetch_requests"`
	}
	iteration struct {
		Type  string `json:"type"`
		Model string `json:"model,omitempty"`
		counts
	}
	errorEnvelope struct {
		Type      string   `json:"type"`
		Error     apiError `json:"error"`
		RequestID string   `json:"request_id"`
	}
	apiError struct {
		Type    string       `json:"type"`
		Message string       `json:"message"`
		Details errorDetails `json:"details,omitzero"`
	}
	errorDetails struct {
		Code string `json:"error_code"`
	}
)

// Content holds keys that a careless reader would take for the message's own.
const (
	answerText = `A simulated answer, which quotes "stop_reason":"refusal" and {"type":"fallback"}.`
	toolInput  = `{"model":"decoy","stop_reason":"refusal","usage":{"input_tokens":999}}`
)

// message is the whole answer. Output that came before a handover is in it only if it is streamed.
func (c Call) message() message {
	m := message{ID: c.id("msg"), Type: "message", Role: "assistant", Model: c.last().Model.ID, Content: []block{}, Usage: c.usage()}
	text := block{Type: "text", Text: new(answerText)}
	if c.Prompt != nil {
		*text.Text += " It is " + c.id("answer") + "." // No two answers are alike.
	}
	for i, a := range c.handedOver() {
		if c.Stream && a.Usage.Output > 0 {
			m.Content = append(m.Content, text)
		}
		m.Content = append(m.Content, block{Type: "fallback", From: modelRef{a.Model.ID}, To: modelRef{c.Attempts[i+1].Model.ID}, Trigger: a.details()})
	}
	if c.Searches > 0 {
		m.Content = append(m.Content, block{Type: "server_tool_use", ID: c.id("srvtoolu"), Name: "web_search", Input: []byte(`{"query":"simulated"}`)})
	}
	if c.Content != NoContent {
		m.Content = append(m.Content, text)
	}
	if c.Content == ToolCall || c.Content == ProgrammaticToolCall {
		m.Content = append(m.Content, block{Type: "tool_use", ID: c.id("toolu"), Name: "look_up", Input: []byte(toolInput)})
	}

	m.StopReason, m.StopDetails = &c.StopReason, c.last().details()
	if c.StopReason == "stop_sequence" {
		m.StopSequence = new("END")
	}
	if c.FallbackUnavailable {
		m.StopDetails.RecommendedModel = c.Fallbacks[0].ID
	}
	return m
}

func (a Attempt) details() *stopDetails {
	switch a.Category {
	case "", "unknown":
		return nil
	case "none":
		return &stopDetails{Type: "refusal"}
	}
	return &stopDetails{Type: "refusal", Category: &a.Category}
}

// usage has only the last attempt at its top level.
func (c Call) usage() usage {
	u := usage{counts: c.last().Usage.counts(), ServiceTier: "standard", ServerTools: serverTools{c.Searches, c.Fetches}}
	if c.fellBack() || c.Compaction != nil || c.Advisor != nil {
		u.Iterations = c.iterations()
	}
	if c.Redeems {
		u.FallbackCredit = []byte(`{"status":{"type":"redeemed"}}`)
	}
	return u
}

func (c Call) iterations() []iteration {
	var all []iteration
	if c.Compaction != nil {
		all = append(all, iteration{Type: "compaction", counts: c.Compaction.counts()})
	}
	for _, a := range c.handedOver() {
		all = append(all, iteration{"message", a.Model.ID, a.Usage.counts()})
	}
	// Outside a fallback, entries may leave the model out.
	final, rest := iteration{Type: "message"}, c.last().Usage
	if c.fellBack() {
		final = iteration{Type: "fallback_message", Model: c.last().Model.ID}
	}
	if c.Searches > 0 || c.Advisor != nil {
		step := Usage{Input: rest.Input / 2, Output: rest.Output / 2}
		rest.Input, rest.Output = rest.Input-step.Input, rest.Output-step.Output
		all = append(all, iteration{"message", final.Model, step.counts()})
	}
	if c.Advisor != nil {
		all = append(all, iteration{"advisor_message", c.Advisor.Model.ID, c.Advisor.Usage.counts()})
	}
	final.counts = rest.counts()
	return append(all, final)
}

func (u Usage) counts() counts {
	return counts{
		Input: u.Input, Output: u.Output, CacheRead: u.CacheRead,
		CacheWrite: u.CacheWrite5m + u.CacheWrite1h, Split: &cacheSplit{u.CacheWrite5m, u.CacheWrite1h},
	}
}

func (c Call) errorEnvelope() errorEnvelope {
	f := c.Failure
	return errorEnvelope{Type: "error", Error: apiError{f.Type, f.Message, errorDetails{f.Code}}, RequestID: c.id("req")}
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only this package's own shapes come here.
	}
	return encoded
}

func page(title string) []byte {
	return []byte(strings.ReplaceAll("<!DOCTYPE html><html><head><title>_</title></head><body><h1>_</h1></body></html>", "_", title))
}
