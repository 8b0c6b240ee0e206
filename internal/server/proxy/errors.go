package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
)

// WriteError answers in the API's shape, which SDKs can show.
func WriteError(w http.ResponseWriter, status int, errorType, message string) {
	header, body := encodeError(errorType, message)
	maps.Copy(w.Header(), header)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// A refusal is the proxy's own answer to a call that it will not send.
type refusal struct {
	status             int
	errorType, message string
}

type refusalKey struct{}

// A refuser gives the refusal in a request's context in place of the upstream's answer, so that it is counted like one.
type refuser struct{ next http.RoundTripper }

func (r refuser) RoundTrip(req *http.Request) (*http.Response, error) {
	if refused, ok := req.Context().Value(refusalKey{}).(*refusal); ok {
		skipBody(req)
		return refused.answer(req), nil
	}
	return r.next.RoundTrip(req)
}

func (r refusal) answer(req *http.Request) *http.Response {
	header, body := encodeError(r.errorType, r.message)
	return &http.Response{StatusCode: r.status, Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)), Request: req}
}

// skipBody reads the rest of a request that will not be sent, so that the observer sees its model.
func skipBody(req *http.Request) {
	if req.Body != nil && req.Context().Err() == nil && req.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, req.Body, maxRequest)
	}
}

func encodeError(errorType, message string) (http.Header, []byte) {
	type apiError struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	body, _ := json.Marshal(struct {
		Type  string   `json:"type"`
		Error apiError `json:"error"`
		// Message is where the AWS SDKs look.
		Message string `json:"message"`
	}{"error", apiError{errorType, message}, message})
	return http.Header{"Content-Type": {"application/json"}, "Content-Length": {strconv.Itoa(len(body))}}, body
}
