package wire_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

const (
	start = "event: message_start\n" + `data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":3,"output_tokens":1}}}` + "\n\n"
	delta = "event: message_delta\n" + `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}}` + "\n\n"
)

func TestStreamsAsGatewaysSpellThem(t *testing.T) {
	whole, begun := wiretest.Facts{Model: "m", StopReason: "end_turn", Input: 3, Output: 9}, wiretest.Facts{Model: "m", Input: 3, Output: 1}
	failed := begun
	failed.Failed = true
	for name, c := range map[string]struct {
		stream string
		want   wiretest.Facts
	}{
		"bare CR":               {strings.ReplaceAll(start+delta, "\n", "\r"), whole},
		"byte order mark":       {"\uFEFF" + start + delta, whole},
		"no event names":        {strings.NewReplacer("event: message_start\n", "", "event: message_delta\n", "").Replace(start + delta), whole},
		"no final blank line":   {strings.TrimSpace(start + delta), whole},
		"counts as strings":     {start + strings.Replace(delta, "9", `"9"`, 1), whole},
		"a negative count":      {start + strings.Replace(delta, `9`, `9,"input_tokens":-1`, 1), whole},
		"an event cut short":    {start + delta[:len(delta)-4], begun},
		"an unknown event":      {start + strings.ReplaceAll(delta, "message_delta", "later_event"), begun},
		"an error with no JSON": {start + "event: error\ndata: upstream reset\n\n", failed},
		"Google's error":        {start + `data: {"error":{"code":503,"status":"UNAVAILABLE"}}` + "\n\n", failed},
	} {
		for _, cuts := range [][]byte{nil, {0}} {
			if got := wiretest.FactsOf(read(sseType, []byte(c.stream), cuts).Message); got != c.want {
				t.Errorf("%s, cuts %v: got %+v", name, cuts, got)
			}
		}
	}
}

func TestForeignBodies(t *testing.T) {
	for body, want := range map[string]bool{
		"<html>Sign in":                   true,
		`{"choices":[]}`:                  true,
		`data: {"choices":[]}` + "\n\n":   true,
		`{"id":"msg_1","ty`:               false,
		": keep-alive\n\nevent: message_": false,
		start + "<html>":                  false,
	} {
		if got := read("", []byte(body), nil).Foreign; got != want {
			t.Errorf("%q: foreign is %v", body, got)
		}
	}
}

func TestBedrockFrames(t *testing.T) {
	frames := bytes.NewBuffer(wiretest.AsBedrock([]byte(start)))
	frames.Write(wiretest.Frame(`{"message":"Slow down"}`, ":message-type", "exception", ":exception-type", "throttlingException"))
	got := read(awsType, frames.Bytes(), []byte{0})
	if want := (wire.Error{CloudType: "throttlingException", Message: "Slow down"}); !got.Done || got.Message.Error != want || got.Message.Model != "m" {
		t.Errorf("an exception: got %+v", got)
	}

	frames.Bytes()[3]++
	if got := read(awsType, frames.Bytes(), nil); !got.Foreign || got.Message.Recognized {
		t.Errorf("a damaged prelude: got %+v", got)
	}

	frames.Reset()
	frames.Write(wiretest.Frame(`{"bytes":"eyJ0eXBlIjoibWVzc2FnZV9zdGFydCIsIm1lc3NhZ2UiOnsibW9kZWwiOiI\/Pz8ifX0\u003d"}`, ":event-type", "chunk"))
	if got := read(awsType, frames.Bytes(), []byte{0}).Message.Model; got != "???" {
		t.Errorf("escapes in base64: got the model %q", got)
	}
}

func TestResultsNameEachBadLineAndGoOn(t *testing.T) {
	good := `{"custom_id":"a","result":{"type":"expired"}}`
	var got []string
	for _, line := range resultLines([]byte("\uFEFF"+good+"\r\n\nnonsense\n{}\n"+`{"custom_id":"b"}`+"\n"+good+"\n"+good[:20]), []byte{4}) {
		text, _, _ := strings.Cut(line, " {")
		got = append(got, strings.TrimSpace(text))
	}
	want := []string{
		"line 1 at 0: a expired", "line 3 at 51: the line is not a JSON object", "line 4 at 60: the line has no custom_id",
		"line 5 at 63: the line has no result.type", "line 6 at 81: a expired", "line 7 at 127: " + wire.FaultUnfinished,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
