package instrument_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stopscope/stopscope/instrument"
)

// A scenario is an exchange and what it must count as. The expectations are model-labelled.
type scenario struct {
	ID      string
	Request struct {
		Method, Path, Body string
		Headers            map[string]string
		Gzip               bool
	}
	Response struct {
		Status     int
		Headers    map[string]string
		Body       string
		BodyBase64 []byte `json:"body_base64"`
		BodyFile   string `json:"body_file"`
		// End is abort, hang or no_response, if the body does not end cleanly.
		End string
	}
	Repeat int
	Want   []string
}

func loadScenarios(t *testing.T, path string) (all []scenario) {
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))))
	for decoder.More() {
		var s scenario
		if err := decoder.Decode(&s); err != nil {
			t.Fatal(err)
		}
		r := &s.Response
		if r.Body += string(r.BodyBase64); r.BodyFile != "" {
			r.Body = string(must(os.ReadFile(filepath.Join(filepath.Dir(path), r.BodyFile))))
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		t.Fatalf("%s has no scenario", path)
	}
	return all
}

var errBroken = errors.New("the connection broke")

// play sends the scenario with wire as the response's body, size bytes at a time.
func (s scenario) play(t *testing.T, coding string, wire []byte, size int) {
	r := s.Response
	headers := []string{"Content-Encoding", coding}
	for name, value := range r.Headers {
		headers = append(headers, name, value)
	}
	base := respond(r.Status, func() io.Reader {
		if r.End == "abort" {
			return pieces{io.MultiReader(bytes.NewReader(wire), iotest.ErrReader(errBroken)), size}
		}
		return pieces{bytes.NewReader(wire), size}
	}, headers...)
	if r.End == "no_response" {
		base = func(*http.Request) (*http.Response, error) { return nil, errBroken }
	}
	client, meters := observed(t, base)

	for range max(s.Repeat, 1) {
		resp, err := client.Do(s.request(t, coding, size))
		got := make([]byte, len(wire))
		if err == nil {
			must(io.ReadFull(resp.Body, got))
			if r.End != "hang" {
				_, err = resp.Body.Read(make([]byte, 1))
			}
			_ = resp.Body.Close()
		}
		wantErr := map[string]error{"": io.EOF, "abort": errBroken, "no_response": errBroken}[r.End]
		if !errors.Is(err, wantErr) || !bytes.Equal(got, wire) && r.End != "no_response" {
			t.Fatalf("the caller got %q and error %v", got, err)
		}
	}
	meters.WantOnly(append(s.Want, "claude_requests_active 0", "stopscope_read_limits_total 0")...)
}

func (s scenario) request(t *testing.T, coding string, size int) *http.Request {
	ctx, body := t.Context(), []byte(s.Request.Body)
	if s.Request.Headers["stopscope-fallback"] != "" {
		ctx = instrument.ContextWithFallback(ctx)
	}
	if s.Request.Gzip {
		coding = cmp.Or(coding, "gzip")
		body = compress(coding, body, true)
	}
	req := must(http.NewRequestWithContext(ctx, s.Request.Method, "http://api.invalid"+s.Request.Path, pieces{bytes.NewReader(body), size}))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	for name, value := range s.Request.Headers {
		req.Header.Set(name, value)
	}
	if s.Request.Gzip {
		req.Header.Set("Content-Encoding", coding)
	}
	return req
}

func (s scenario) playAll(t *testing.T, sizes []int) {
	t.Parallel()
	plain := []byte(s.Response.Body)
	play := func(coding string, wire []byte, size int) {
		defer func() {
			if t.Failed() {
				t.Logf("with coding %q, %d bytes at a time", coding, size)
			}
		}()
		s.play(t, coding, wire, size)
	}
	for _, size := range sizes {
		play("", plain, size)
	}
	if s.Response.Headers["content-encoding"] != "" {
		return
	}
	for _, coding := range codings {
		wire := compress(coding, plain, s.Response.End == "")
		for _, size := range []int{1, 61, 1 << 20} {
			play(coding, wire, size)
		}
	}
}

// Package wire also cuts every body at every byte.
func TestScenariosAtEveryChunkingAndCoding(t *testing.T) {
	sizes := []int{100, 128, 255, 512, 4096, 1 << 20}
	for size := range 64 {
		sizes = append(sizes, size+1)
	}
	for _, s := range loadScenarios(t, "testdata/scenarios.jsonl") {
		t.Run(s.ID, func(t *testing.T) { s.playAll(t, sizes) })
	}
}

func TestWhatGoesWrongInTheField(t *testing.T) {
	for _, s := range loadScenarios(t, "testdata/field.jsonl") {
		if s.Request.Path == "/messages" || strings.Contains(strings.Join(s.Want, ""), `operation="other"`) {
			s.Want = nil // Only the proxy counts these routes.
		}
		t.Run(s.ID, func(t *testing.T) { s.playAll(t, []int{1, 7, 1 << 20}) })
	}
}

func TestWhatGatewaysDo(t *testing.T) {
	for _, s := range loadScenarios(t, "testdata/gateways.jsonl") {
		t.Run(s.ID, func(t *testing.T) { s.playAll(t, []int{1, 7, 1 << 20}) })
	}
}

func TestRecordedTraffic(t *testing.T) {
	dir := os.Getenv("CONFORMANCE_DIR")
	if dir == "" {
		t.Skip("CONFORMANCE_DIR does not point at the recordings")
	}
	for i, s := range append(loadScenarios(t, filepath.Join(dir, "recorded", "cases.jsonl")), loadScenarios(t, filepath.Join(dir, "recorded", "dialects.jsonl"))...) {
		t.Run(fmt.Sprint(i, s.ID), func(t *testing.T) { s.playAll(t, []int{1, 7, 1 << 20}) })
	}
}
