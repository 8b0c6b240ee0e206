package batch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRewriteChangesOnlyWhatItMust(t *testing.T) {
	const (
		thinking = `{"type":"thinking","thinking":"x","signature":"y"}`
		redacted = `{"data":"z","type":"redacted_thinking"}`
		text     = `{"type":"text","text":"thinking"}`
		// Names that mean something elsewhere.
		toolUse = `{"type":"tool_use","input":{"model":"m","fallbacks":1,"content":[` + thinking + `]}}`
	)
	for name, c := range map[string]struct{ params, want string }{
		"values and order": {
			`{"z":18446744073709551617,"model":"old","a":[1.10,1e400,-0,null,true],"\u006b":"<b>&\u00e9é\ud800\/ \"\\","":{}}`,
			`{"z":18446744073709551617,"model":"new","a":[1.10,1e400,-0,null,true],"\u006b":"<b>&\u00e9é\ud800\/ \"\\","":{}}`,
		},
		"fallbacks first, last and escaped": {`{"fallbacks":[{"model":"m"}],"model":"old","f\u0061llbacks":null}`, `{"model":"new"}`},
		"no model":                          {`{"max_tokens":1}`, `{"max_tokens":1,"model":"new"}`},
		"nothing left":                      {`{"fallbacks":"default"}`, `{"model":"new"}`},
		"model twice":                       {`{"model":"a","model":null}`, `{"model":"new","model":"new"}`},
		"thinking blocks": {
			`{"model":"old","thinking":{"type":"adaptive"},"messages":[{"content":[` + thinking + `,` + text + `,` + redacted + `,` + toolUse + `,` + thinking + `],"role":"assistant"}]}`,
			`{"model":"new","thinking":{"type":"adaptive"},"messages":[{"content":[` + text + `,` + toolUse + `],"role":"assistant"}]}`,
		},
		"turns left empty": {
			`{"model":"old","messages":[{"content":[` + redacted + `]},{"content":"a"},{"content":[` + thinking + `,` + redacted + `],"x":1},{"content":[]},{"content":[` + thinking + `]}]}`,
			`{"model":"new","messages":[{"content":"a"},{"content":[]}]}`,
		},
		"odd shapes": {
			`{"model":"old","messages":[null,"a",{},{"content":["thinking",7,[],{"type":1}]}]}`,
			`{"model":"new","messages":[null,"a",{},{"content":["thinking",7,[],{"type":1}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := retried(t, `{"model":"kept", "params": `+c.params+`, "custom_id":"a"}`, refused("a", "bio"))
			if diff := cmp.Diff("{\"requests\":[\n"+`{"model":"kept","params":`+c.want+`,"custom_id":"a"}]}`+"\n", got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRetryReadsFilesAsSaved(t *testing.T) {
	a, b, c := request("a", "old"), request("b", "old"), request("c", "old")
	results := refused("c", "cyber") + answered("b") + refused("a", "bio")
	want := "{\"requests\":[\n" + request("a", "new") + ",\n" + request("c", "new") + "]}\n"
	body := `{"requests":[` + a + "," + b + "," + c + "]}\n"
	spread := strings.NewReplacer("{", "{\n  ", ",", ",\n\t", ":", " : ").Replace
	for layout, requests := range map[string]string{
		"JSONL": a + "\n" + b + "\n" + c + "\n", "body": body, "pretty body": spread(body),
		"array": "[" + a + ",\n" + b + ",\n" + c + "]\n", "pretty JSONL": spread(a + b + c),
	} {
		for form, save := range savedForms {
			if got, said := retried(t, save(requests), save(results)); got != want || len(said) > 0 {
				t.Errorf("%s, %s: got %s%v", layout, form, got, said)
			}
		}
	}
}

func TestRetryKeepsTheOtherMembersOfABody(t *testing.T) {
	got, _ := retried(t, `{"a<": [ 1.0 ], "b":2, "requests":[`+request("a", "old")+`], "z": "&"}`, refused("a", "bio"))
	if want := `{"a<":[1.0],"b":2,"requests":[` + "\n" + request("a", "new") + `],"z":"&"}` + "\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRetryNamesWhatItLeavesOut(t *testing.T) {
	requests := strings.Join([]string{request("a", "old"), request("b", "old"), request("a", "old"), request("b", "other"), request("c", "old"), request("d", "old")}, "\n")
	byNewModel := strings.Replace(refused("a", "bio"), "claude-fable-5", "new", 1)
	got, said := retried(t, requests, byNewModel+answered("b")+byNewModel+refused("c", "reasoning_extraction"))
	if want := "{\"requests\":[\n" + request("a", "new") + "]}\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if diff := cmp.Diff(notes{
		`results: skipped 1 result whose custom_id came before: "a" (line 3)`,
		`left out 1 reasoning_extraction refusal: "c"; change the prompt, or give --include-reasoning-extraction`,
		`new is the model that refused 1 request, and is likely to refuse again`,
		`requests: skipped 2 requests whose custom_id came before: "a" (line 3), "b" (line 4)`,
		`requests: left out 1 request with no result: "d"`,
	}, said); diff != "" {
		t.Error(diff)
	}
}

func TestRetryNamesTheCauseOfBadInput(t *testing.T) {
	a, b := request("a", "old"), request("b", "old")
	long := strings.Repeat(b+"\n", 5000) // Past any buffer.
	for requests, want := range map[string]string{
		b:  `f has no request for 1 refused result: "a"`,
		"": `f has no request for 1 refused result: "a"`,
		a + "\n" + strings.Replace(a, "é", "e", 1):    `f:2: an earlier, different request has the custom_id "a" too`,
		b + "\n" + strings.Replace(a, "é", "\xe9", 1): "f:2: the request is not UTF-8",
		b + "\n\n{\n\"params\":{}}\n" + a:             "f:3: the request has no custom_id",
		b + "\n" + `{"custom_id":7}`:                  "f:2: the request has no custom_id",
		b + "\n" + `{"custom_id":"a"}`:                "f:2: the request has no params object",
		long + "oops\n" + long:                        "f:5001: not valid JSON: invalid character 'o'",
		long + a[:len(a)-1] + "\n" + long:             "f:5001: the JSON that starts here is not valid: invalid character '{' after object key:value pair on line 5002",
		a + "\n" + b[:30]:                             "f:2: the file ends before its JSON does",
		a + "\n]\n" + b:                               "f:2: unexpected text after the requests",
		"{\"requests\":[\n" + a + "\n" + b + "]}":     "f:3: not valid JSON: expected comma after array element",
		"{\"requests\":[\n" + a + ",\n]}":             "f:3: not valid JSON: invalid character ']'",
		"{\"requests\":[\n" + a + "\n":                "the file ends before its JSON does",
		"{\"requests\":[\n" + a + "]":                 "f:2: the file ends before its JSON does",
		"{\n\"requests\":{}}":                         "f:2: '[' was expected here",
		`{"requests":[` + a + "]}\n{\"requests\":[]}": "f:2: unexpected text after the requests",
		answered("a"):                                 "f:1: this is batch results, not requests; are the files swapped?",
		`{"model":"m","messages":[]}`:                 "this is a Messages request with no custom_id",
		`{"params":` + strings.Repeat("[", 100_000):   "exceeded max depth",
	} {
		_, _, err := build(file("f", requests), file("results", refused("a", "bio")))
		wantError(t, err, want)
	}
}

func TestRetryKeepsToTheNumberOfRequests(t *testing.T) {
	for n, tooMany := range map[int]bool{maxRequests: false, maxRequests + 1: true} {
		retry := Retry{Model: "new", Note: func(string) {}}
		err := retry.ReadResults(Input{Reader: &generated{n: n, appendPart: func(to []byte, i int) []byte {
			return fmt.Appendf(to, `{"custom_id":"%d","result":{"type":"succeeded","message":{"stop_reason":"refusal"}}}`+"\n", i)
		}}})
		if tooMany {
			wantError(t, err, "the 100,000 that one batch may have")
		} else if err != nil {
			t.Error(err)
		}
	}
}

func TestRetryKeepsToTheSizeOfABatch(t *testing.T) {
	requests, results := `{"requests":[`+request("a", "o")+","+request("b", "o")+`],"x":1}`, refused("a", "bio")+refused("b", "bio")
	whole, _ := retried(t, requests, results)
	buildWithin := func(limit int, requests string) error {
		retry := Retry{Model: "new", Note: func(string) {}}
		if err := retry.ReadResults(file("results", results)); err != nil {
			t.Fatal(err)
		}
		_, err := retry.build(file("f", requests), int64(limit))
		return err
	}
	if err := buildWithin(len(whole), requests); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	wantError(t, buildWithin(len(whole)-1, requests), "larger than the 256 MB that one batch may have")
	wantError(t, buildWithin(len(whole)/2, requests+"this is never read"), "larger than the 256 MB that one batch may have")
	wantError(t, buildWithin(1000, `{"params":"`+strings.Repeat("x", 1<<20)), "one JSON value is larger than")
}
