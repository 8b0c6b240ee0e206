package wire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

type sample struct {
	id, contentType string
	body            []byte
}

// scenarioBodies returns the responses of the library's scenarios.
func scenarioBodies(t testing.TB) (all []sample) {
	var text []byte
	for _, name := range []string{"scenarios.jsonl", "field.jsonl", "gateways.jsonl"} {
		more, err := os.ReadFile("../../instrument/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, more...)
	}
	for line := range bytes.Lines(text) {
		var s struct {
			ID       string
			Response struct {
				Headers map[string]string
				Body    string
				Binary  []byte `json:"body_base64"`
			}
		}
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		all = append(all, sample{s.ID, s.Response.Headers["content-type"], append(s.Response.Binary, s.Response.Body...)})
	}
	return all
}

func TestACutAtAnyByteChangesNothing(t *testing.T) {
	for _, s := range scenarioBodies(t) {
		want := read(s.contentType, s.body, nil)
		for at := 1; at < len(s.body); at++ {
			var r wire.Response
			r.SetContentType(s.contentType)
			r.Write(s.body[:at])
			if got := readingOf(&r, r.Write(s.body[at:])); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, cut at %d:\n%s", s.id, at, cmp.Diff(want, got))
			}
		}
	}
}

func requestModel(body, cuts []byte) string {
	var r identity.Body
	r.Reset(identity.ModelOnly)
	wiretest.Feed(r.Write, body, cuts)
	return r.Model
}

func resultLines(body, cuts []byte) (lines []string) {
	results := wire.Results{OnResult: func(r wire.Result) {
		line := fmt.Sprintf("line %d at %d: %s%s %s", r.Line, r.Offset, r.Fault, r.CustomID, r.Type)
		if r.Message != nil {
			line += fmt.Sprint(" ", *r.Message)
		}
		lines = append(lines, line)
	}}
	wiretest.Feed(results.Write, body, cuts)
	results.End()
	return lines
}

// FuzzChunking gives any bytes to every reader.
func FuzzChunking(f *testing.F) {
	for i, s := range scenarioBodies(f) {
		f.Add(s.body, []byte{byte(i), 0, 2})
	}
	f.Add([]byte("\uFEFF"+`{"a":{"model":"decoy"},"model":"m"}`), []byte{0})
	f.Add(chunks(`{"choices":[{"delta":{"content":"a"}}]}`, `{"choices":[{"delta":{"content":"b\""}}]}`, `{"choices":[{"delta":{"tool_calls":[{}]}}]}`), []byte{9})
	f.Fuzz(func(t *testing.T, body, cuts []byte) {
		for _, dialect := range []wire.Dialect{wire.Messages, wire.Converse, wire.Chat, wire.Responses, wire.NewBatch} {
			if whole, pieces := readAs(dialect, sseType, body, nil), readAs(dialect, sseType, body, cuts); !reflect.DeepEqual(whole, pieces) {
				t.Errorf("in dialect %d:\n%s", dialect, cmp.Diff(whole, pieces))
			}
		}
		if whole, pieces := requestModel(body, nil), requestModel(body, cuts); whole != pieces {
			t.Errorf("as a request: %q, but in pieces %q", whole, pieces)
		}
		if whole, pieces := resultLines(body, nil), resultLines(body, cuts); !reflect.DeepEqual(whole, pieces) {
			t.Errorf("as results:\n%s", cmp.Diff(whole, pieces))
		}
	})
}
