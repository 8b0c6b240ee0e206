package wire_test

import (
	"bytes"
	"encoding/json"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/stopscope/stopscope/internal/jsonscan"
	"github.com/stopscope/stopscope/internal/wire"
	"github.com/stopscope/stopscope/internal/wire/wiretest"
)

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

func decodedFacts(m object) wiretest.Facts {
	usage := as[object](m["usage"])
	f := wiretest.Facts{
		Model: as[string](m["model"]), StopReason: as[string](m["stop_reason"]), Category: as[string](as[object](m["stop_details"])["category"]),
		Iterations: len(objectsIn(usage["iterations"])), Input: countOf(usage["input_tokens"]), Output: countOf(usage["output_tokens"]),
		CacheRead: countOf(usage["cache_read_input_tokens"]), CacheWrite: countOf(usage["cache_creation_input_tokens"]),
		Failed: as[object](m["error"]) != nil,
	}
	if f.StopReason == "" && as[string](m["amazon-bedrock-guardrailAction"]) == "INTERVENED" {
		f.StopReason = "guardrail_intervened"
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
	f.Add([]byte(`{"amazon-bedrock-guardrailAction":"INTERVENED"}`), []byte{1})
	f.Fuzz(func(t *testing.T, body, cuts []byte) {
		m := as[object](body)
		d := json.NewDecoder(bytes.NewReader(body))
		d.UseNumber()
		if m == nil || len(body) > jsonscan.MaxString || !utf8.Valid(body) || repeatsAKey(d) {
			return
		}
		got := read("application/json", body, cuts)
		if want := decodedFacts(m); wiretest.FactsOf(got.Message) != want || !got.Done {
			t.Errorf("got  %+v, done %v\nwant %+v", wiretest.FactsOf(got.Message), got.Done, want)
		}
		if got, want := requestModel(body, cuts), as[string](m["model"]); got != want {
			t.Errorf("as a request it names %q, want %q", got, want)
		}
	})
}
