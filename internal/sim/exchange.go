package sim

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

type requestBody struct {
	MaxTokens   int               `json:"max_tokens,omitempty"`
	System      []block           `json:"system,omitempty"`
	Tools       []toolDefinition  `json:"tools,omitempty"`
	ToolChoice  typed             `json:"tool_choice,omitzero"`
	Messages    []json.RawMessage `json:"messages"`
	Fallbacks   []modelRef        `json:"fallbacks,omitempty"`
	CreditToken string            `json:"fallback_credit_token,omitempty"`
	Model       string            `json:"model,omitempty"`
	Stream      bool              `json:"stream,omitempty"`
}

var usualMessage = []byte(`{"role":"user","content":"A simulated prompt, which quotes {\"model\":\"decoy\"}."}`)

// Request is what the caller sends to the API at origin. It holds no key.
func (c Call) Request(ctx context.Context, origin string) (*http.Request, error) {
	body := requestBody{Messages: []json.RawMessage{usualMessage}, Model: c.modelID(), Stream: c.Stream}
	if c.Prompt != nil {
		c.Prompt.fill(&body)
	}
	for _, m := range c.Fallbacks {
		body.Fallbacks = append(body.Fallbacks, modelRef{m.ID})
	}
	if c.Redeems {
		body.CreditToken = c.id("credit")
	}
	method, path, content := http.MethodPost, "/v1/messages", []byte(nil)
	switch {
	case c.Dialect == Converse:
		path = "/model/" + url.QueryEscape(c.modelID()) + map[bool]string{false: "/converse", true: "/converse-stream"}[c.Stream]
		content = []byte(`{"messages":[{"role":"user","content":[{"text":"A simulated prompt."}]}]}`)
	case c.Dialect == Chat:
		path, content = "/api/v1/chat/completions", encode(body)
	case c.Route == Messages:
		body.MaxTokens = 8192
		content = encode(body)
	case c.Route == CountTokens:
		path, content = path+"/count_tokens", encode(body)
	case c.Route == BatchResults:
		method, path = http.MethodGet, path+"/batches/"+c.id("msgbatch")+"/results"
	}
	req, err := http.NewRequestWithContext(ctx, method, origin+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Anthropic-Version", "2026-10-21")
	if c.Dialect == Converse {
		req.Header.Set("Amz-Sdk-Request", fmt.Sprintf("attempt=%d; max=3", c.Retry+1))
	} else {
		req.Header.Set("X-Stainless-Retry-Count", strconv.Itoa(c.Retry))
	}
	if len(c.Fallbacks) > 0 {
		req.Header.Add("Anthropic-Beta", "server-side-fallback-2026-07-01")
	}
	if c.Redeems {
		req.Header.Add("Anthropic-Beta", "fallback-credit-2026-07-01")
	}
	if c.Gzip {
		req.Header.Set("Accept-Encoding", "gzip")
	}
	return req, nil
}

// A Reply is the response to a call, if nothing breaks it.
type Reply struct {
	Status int
	Header http.Header
	// Head is the part of the body that does not yet say how the call ends, and Tail is the rest.
	Head, Tail []byte
}

// Reply returns the response that the API gives at the time now.
func (c Call) Reply(now time.Time) Reply {
	r := Reply{Status: http.StatusOK, Header: c.header(now)}
	contentType := "application/json"
	if c.Rejected() {
		r.Status = c.Failure.Status
	}
	switch {
	case c.Break == LoginPage:
		contentType, r.Tail = "text/html", page("Sign in")
	case c.Rejected() && c.Failure.Type == "":
		contentType, r.Tail = "text/html", page(http.StatusText(r.Status))
	case c.Rejected() && c.Dialect == Converse:
		r.Header.Set("X-Amzn-Errortype", c.Failure.Type+":http://simulated.invalid/")
		r.Tail = encode(awsError{c.Failure.Message})
	case c.Rejected():
		r.Tail = encode(c.errorEnvelope())
	case c.Route == CountTokens:
		r.Tail = fmt.Appendf(nil, `{"input_tokens":%d}`, c.last().Usage.Input)
	case c.Route == BatchResults:
		contentType, r.Tail = "application/x-jsonl", c.results()
	case c.Stream && c.Dialect == Converse:
		contentType = "application/vnd.amazon.eventstream"
		r.Head, r.Tail = c.converseStream()
	case c.Stream && c.Dialect == Chat:
		contentType = "text/event-stream"
		r.Head, r.Tail = c.chatStream()
	case c.Stream:
		contentType = "text/event-stream; charset=utf-8"
		r.Head, r.Tail = c.stream()
	case c.Dialect == Converse:
		r.cutBefore(`,"stopReason"`, encode(c.converseAnswer()))
	case c.Dialect == Chat:
		r.cutBefore(`,"finish_reason"`, encode(c.chatAnswer()))
	default:
		r.cutBefore(`],"stop_reason"`, encode(c.message()))
	}
	r.Header.Set("Content-Type", contentType)
	if c.Gzip {
		r.compress()
	}
	return r
}

func (r *Reply) cutBefore(mark string, body []byte) {
	cut := bytes.Index(body, []byte(mark))
	r.Head, r.Tail = body[:cut:cut], body[cut:]
}

// fromGateway reports whether the response is not the API's own, and so lacks its headers.
func (c Call) fromGateway() bool { return c.Break == LoginPage || c.Rejected() && c.Failure.Type == "" }

func (c Call) header(now time.Time) http.Header {
	h := http.Header{}
	if c.Rejected() && c.Failure.Header != "" {
		name, value, _ := strings.Cut(c.Failure.Header, ": ")
		h.Set(name, value)
	}
	if c.fromGateway() {
		return h
	}
	h.Set("Request-Id", c.id("req"))
	if c.Workspace != "" {
		h.Set("Anthropic-Workspace-Id", c.Workspace)
	}
	if c.Rejected() && c.Failure.RetryAfter {
		h.Set("Retry-After", "2")
	}
	reset := now.Add(time.Minute).UTC().Format(time.RFC3339)
	for _, l := range c.Limits {
		prefix := "Anthropic-Ratelimit-" + l.Resource
		h.Set(prefix+"-Limit", strconv.Itoa(l.Limit))
		h.Set(prefix+"-Remaining", strconv.Itoa(l.Remaining))
		h.Set(prefix+"-Reset", reset)
	}
	return h
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// compress flushes between the two parts, so that the head can be decoded alone.
func (r *Reply) compress() {
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	var out bytes.Buffer // Writes to it cannot fail.
	w.Reset(&out)
	_, _ = w.Write(r.Head)
	_ = w.Flush()
	cut := out.Len()
	_, _ = w.Write(r.Tail)
	_ = w.Close()
	r.Head, r.Tail = out.Bytes()[:cut:cut], out.Bytes()[cut:]
	r.Header.Set("Content-Encoding", "gzip")
}

type resultLine struct {
	CustomID string `json:"custom_id"`
	Result   struct {
		Type    string         `json:"type"`
		Message *message       `json:"message,omitempty"`
		Error   *errorEnvelope `json:"error,omitempty"`
	} `json:"result"`
}

func (c Call) results() (lines []byte) {
	for _, item := range c.Items {
		line := resultLine{CustomID: item.id("item")}
		switch result := &line.Result; {
		case item.Break == Canceled:
			result.Type = "canceled"
		case item.Break == Expired:
			result.Type = "expired"
		case item.Failure != nil:
			result.Type, result.Error = "errored", new(item.errorEnvelope())
		default:
			result.Type, result.Message = "succeeded", new(item.message())
			result.Message.Usage.ServiceTier = "batch"
		}
		lines = append(append(lines, encode(line)...), '\n')
	}
	return lines
}
