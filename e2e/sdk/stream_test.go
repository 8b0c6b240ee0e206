package sdk_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

func accumulatedFacts(t *testing.T, stream []byte) wiretest.Facts {
	response := &http.Response{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(bytes.NewReader(stream)), Request: &http.Request{}}
	events := ssestream.NewStream[anthropic.BetaRawMessageStreamEventUnion](ssestream.NewDecoder(response), nil)
	var m anthropic.BetaMessage
	for events.Next() {
		if err := m.Accumulate(events.Current()); err != nil {
			t.Fatalf("the SDK cannot read %s: %v", stream, err)
		}
	}
	u := m.Usage
	f := wiretest.Facts{
		Model: m.Model, StopReason: string(m.StopReason), Category: string(m.StopDetails.Category), Iterations: len(u.Iterations), Failed: events.Err() != nil,
		Input: u.InputTokens, Output: u.OutputTokens, CacheRead: u.CacheReadInputTokens, CacheWrite: u.CacheCreationInputTokens,
	}
	for _, block := range m.Content {
		if block.Type == "fallback" {
			f.Handovers++
		} else {
			f.Blocks++
		}
	}
	return f
}

// The ways in which a gateway may re-encode a stream.
const (
	sortedKeys = 1 << iota
	severalDataLines
	crlf
	comments
	noSpaceAfterColon
	cutShort
)

var textMember = regexp.MustCompile(`"text":"(\\.|[^"\\])*"`)

// respell puts text into every text block and delta, and writes the stream again in another style.
func respell(t *testing.T, stream []byte, text string, style uint8, r *rand.Rand) (respelled, plain []byte) {
	quoted, _ := json.Marshal(text)
	events := bytes.SplitAfter(textMember.ReplaceAllLiteral(stream, append([]byte(`"text":`), quoted...)), []byte("\n\n"))
	if events = events[:len(events)-1]; style&cutShort != 0 {
		events = events[:r.IntN(len(events))+1]
	}
	for _, event := range events {
		name, data, _ := bytes.Cut(bytes.TrimSpace(event), []byte("\ndata: "))
		if style&sortedKeys != 0 {
			var members map[string]json.RawMessage
			_ = json.Unmarshal(data, &members)
			data, _ = json.Marshal(members) // The type then comes after most of the event.
		}
		plain = append(append(append(plain, "data: "...), data...), '\n')
		if style&severalDataLines != 0 {
			var indented bytes.Buffer
			if err := json.Indent(&indented, data, "data: ", " "); err != nil {
				t.Fatal(err)
			}
			data = indented.Bytes()
		}
		if style&comments != 0 {
			respelled = append(respelled, ": keep-alive\n\nid: 7\n"...)
		}
		respelled = append(append(append(append(respelled, name...), "\ndata: "...), data...), "\n\n"...)
	}
	if style&noSpaceAfterColon != 0 {
		respelled = bytes.ReplaceAll(respelled, []byte("\ndata: "), []byte("\ndata:"))
	}
	if style&crlf != 0 {
		respelled = bytes.ReplaceAll(respelled, []byte("\n"), []byte("\r\n"))
	}
	return respelled, plain
}

// FuzzStreamAgainstTheSDK varies streams that the SDK accepts, since it gives up on most others. FuzzChunking, in package wire, has those.
func FuzzStreamAgainstTheSDK(f *testing.F) {
	for seed := range uint64(256) {
		f.Add(seed, "\"}}\n\nevent: error\ndata: {\\", uint8(seed), []byte{byte(seed), 0})
	}
	f.Fuzz(func(t *testing.T, seed uint64, text string, style uint8, cuts []byte) {
		r := rand.New(rand.NewPCG(seed, 0))
		call := sim.Any(r)
		for call.Route != sim.Messages || call.Dialect != sim.Native || !call.Stream || call.Break != sim.Unbroken || call.Rejected() {
			call = sim.Any(r)
		}
		call.Gzip = false
		reply := call.Reply(time.Time{})
		stream, plain := respell(t, append(reply.Head, reply.Tail...), text, style, r)

		want := accumulatedFacts(t, stream)
		for contentType, body := range map[string][]byte{"text/event-stream": stream, "application/vnd.amazon.eventstream": wiretest.AsBedrock(plain)} {
			var response wire.Response
			response.SetContentType(contentType)
			wiretest.Feed(response.Write, body, cuts)
			m := *response.Message()
			if n := len(m.Handovers); n > 0 {
				m.Model = m.Handovers[n-1].To // The SDK follows a handover; we keep both names.
			}
			if got := wiretest.FactsOf(m); got != want {
				t.Errorf("as %s:\ngot  %+v\nwant %+v\n%s", contentType, got, want, stream)
			}
		}
	})
}
