package wire_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/sim"
	"github.com/stopscope/stopscope/internal/wire"
)

// facts is what both our readers and the references can tell of a message.
type facts struct {
	Model, StopReason, Category          string
	Blocks, Handovers, Iterations        int
	Input, Output, CacheRead, CacheWrite int64
	Failed                               bool
}

func factsOf(m wire.Message) facts {
	u := m.Usage
	return facts{m.Model, m.StopReason, m.StopDetails.Category, m.Blocks, len(m.Handovers), len(m.Iterations), u.Input, u.Output, u.CacheRead, u.CacheWrite, m.Failed}
}

// object keeps encoding/json from matching keys without regard to case, as it does for structs.
type object = map[string]json.RawMessage

// as gives the zero value for JSON of another type.
func as[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

func countOf(raw json.RawMessage) int64 {
	n := as[float64](raw)
	if quoted, err := strconv.ParseInt(as[string](raw), 10, 64); err == nil {
		n = float64(quoted)
	}
	if n < 0 || n > 1<<40 || n != float64(int64(n)) {
		return 0
	}
	return int64(n)
}

func objectsIn(array json.RawMessage) (objects []object) {
	for _, element := range as[[]json.RawMessage](array) {
		if o := as[object](element); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func decodedFacts(m object) facts {
	usage := as[object](m["usage"])
	f := facts{
		Model: as[string](m["model"]), StopReason: as[string](m["stop_reason"]), Category: as[string](as[object](m["stop_details"])["category"]),
		Iterations: len(objectsIn(usage["iterations"])), Input: countOf(usage["input_tokens"]), Output: countOf(usage["output_tokens"]),
		CacheRead: countOf(usage["cache_read_input_tokens"]), CacheWrite: countOf(usage["cache_creation_input_tokens"]),
		Failed: as[object](m["error"]) != nil,
	}
	for _, block := range objectsIn(m["content"]) {
		if as[string](block["type"]) == "fallback" {
			f.Handovers = min(f.Handovers+1, wire.MaxHandovers)
		} else {
			f.Blocks++
		}
	}
	return f
}

// repeatsAKey reads one valid value. JSON does not say what a repeated key means.
func repeatsAKey(d *json.Decoder) (repeats bool) {
	token, _ := d.Token()
	open, ok := token.(json.Delim)
	if !ok {
		return false
	}
	for seen := map[json.Token]bool{}; d.More(); {
		if open == '{' {
			key, _ := d.Token()
			repeats, seen[key] = repeats || seen[key], true
		}
		repeats = repeatsAKey(d) || repeats
	}
	_, _ = d.Token()
	return repeats
}

func FuzzMessageAgainstEncodingJSON(f *testing.F) {
	for i, s := range scenarioBodies(f) {
		if json.Valid(s.body) {
			f.Add(s.body, []byte{byte(i)})
		}
	}
	f.Fuzz(func(t *testing.T, body, cuts []byte) {
		m := as[object](body)
		d := json.NewDecoder(bytes.NewReader(body))
		d.UseNumber()
		if m == nil || len(body) > jsonscan.MaxString || !utf8.Valid(body) || repeatsAKey(d) {
			return
		}
		got := read("application/json", body, cuts)
		if want := decodedFacts(m); factsOf(got.Message) != want || !got.Done {
			t.Errorf("got  %+v, done %v\nwant %+v", factsOf(got.Message), got.Done, want)
		}
		if got, want := requestModel(body, cuts), as[string](m["model"]); got != want {
			t.Errorf("as a request it names %q, want %q", got, want)
		}
	})
}

func accumulatedFacts(t *testing.T, stream []byte) facts {
	response := &http.Response{Header: http.Header{"Content-Type": {sseType}}, Body: io.NopCloser(bytes.NewReader(stream)), Request: &http.Request{}}
	events := ssestream.NewStream[anthropic.BetaRawMessageStreamEventUnion](ssestream.NewDecoder(response), nil)
	var m anthropic.BetaMessage
	for events.Next() {
		if err := m.Accumulate(events.Current()); err != nil {
			t.Fatalf("the SDK cannot read %s: %v", stream, err)
		}
	}
	u := m.Usage
	f := facts{m.Model, string(m.StopReason), string(m.StopDetails.Category), 0, 0, len(u.Iterations),
		u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, events.Err() != nil}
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
			data, _ = json.Marshal(as[object](data)) // The type then comes after most of the event.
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

// FuzzStreamAgainstTheSDK varies streams that the SDK accepts, since it gives up on most others. FuzzChunking has those.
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
		for contentType, body := range map[string][]byte{sseType: stream, awsType: asBedrock(t, plain)} {
			m := read(contentType, body, cuts).Message
			if n := len(m.Handovers); n > 0 {
				m.Model = m.Handovers[n-1].To // The SDK follows a handover; we keep both names.
			}
			if got := factsOf(m); got != want {
				t.Errorf("as %s:\ngot  %+v\nwant %+v\n%s", contentType, got, want, stream)
			}
		}
	})
}
