package batch

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/internal/apiclient"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/sim"
)

// The simulator's ledger, which shares no code with the report, is what the transport is held to as well.
func TestReportMatchesTheLedger(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	call := sim.Call{Route: sim.BatchResults}
	for len(call.Items) < 1000 {
		call.Items = append(call.Items, sim.Any(random).Items...)
	}
	ledger := call.Ledger()
	sum := func(metric string, labels ...string) (total float64) {
	series:
		for series, value := range ledger {
			series = strings.NewReplacer("{", ",", "}", ",").Replace(series)
			for _, label := range append(labels, "operation=batch_item") {
				if !strings.HasPrefix(series, metric+",") || !strings.Contains(series, ","+label+",") {
					continue series
				}
			}
			total += value
		}
		return total
	}
	got, _, err := report(t, file("results", string(call.Reply(time.Now()).Tail)))
	if err != nil {
		t.Fatal(err)
	}
	check := func(value float64, metric string, labels ...string) {
		t.Helper()
		if want := sum(metric, labels...); math.Abs(value-want) > 1e-6 {
			t.Errorf("%s %v is %v, want %v", metric, labels, value, want)
		}
	}
	checkCounts := func(counts Counts, metric, label string, more ...string) {
		t.Helper()
		var total int64
		for name, n := range counts {
			check(float64(n), metric, append(more, label+"="+name)...)
			total += n
		}
		if check(float64(total), metric, more...); total == 0 {
			t.Errorf("the sample has no %s", metric)
		}
	}
	check(float64(got.Items), "claude.requests")
	check(float64(got.Results["expired"]), "claude.requests", "outcome=expired")
	check(float64(got.Refused), "claude.stop_reasons", "stop_reason=refusal")
	check(got.CostUSD, "claude.cost.usd")
	check(float64(got.UnpricedTokens), "claude.unpriced_tokens")
	checkCounts(got.Errors, "claude.errors", "type")
	checkCounts(got.ErrorClasses, "claude.errors", "class")
	checkCounts(got.StopReasons, "claude.stop_reasons", "stop_reason")
	checkCounts(got.Refusals, "claude.refusals", "category")
	for name, used := range got.Models {
		checkCounts(used.Tokens, "claude.tokens", "type", "model="+name)
		check(used.CostUSD, "claude.cost.usd", "model="+name)
	}
	for name, used := range got.RefusedTokens {
		checkCounts(Counts{"true": used.Billed, "false": used.Free, "unknown": used.Unknown}, "claude.tokens", "billed", "category="+name)
		check(used.CostUSD, "claude.cost.usd", "category="+name)
	}
}

func TestReportReadsFilesAsSaved(t *testing.T) {
	clean := answered("a") + refused("b", "bio") + refused("c", "cyber")
	want, _, _ := report(t, file("results", clean))
	if want.Refused != 2 || want.RefusedTokens["bio"].Billed != 10 {
		t.Fatalf("the clean file gives %+v", want)
	}
	forms := map[string]string{"numbers as text": strings.ReplaceAll(clean, ":10", `:"10"`)}
	for name, save := range savedForms {
		forms[name] = save(clean)
	}
	for name, text := range forms {
		got, said, err := report(t, Input{Reader: iotest.OneByteReader(strings.NewReader(text))})
		if diff := cmp.Diff(want, got); diff != "" || err != nil || len(said) > 0 {
			t.Errorf("%s: %v %v\n%s", name, err, said, diff)
		}
	}
}

func TestReportNamesTheCauseOfBadInput(t *testing.T) {
	good := answered("a")
	for text, want := range map[string]string{
		good + "\r\n" + "oops\n":                         "f:3: the line is not a JSON object",
		utf16Of("\uFEFF"+good+"oops", false):             "f:2: the line is not a JSON object",
		good + good[:40] + "\n" + good:                   "f:2: the line ends before its JSON object does",
		good + good[:40]:                                 "f:2: the line ends before its JSON object does: the results were cut short",
		good[:40]:                                        "f:1: the line ends before its JSON object does: the results were cut short",
		good + `{"custom_id":"b"}`:                       "f:2: the line has no result.type",
		good + `{"result":{"type":"expired"}}`:           "f:2: the line has no custom_id",
		"{\n  \"custom_id\": \"a\",\n  \"result\": {}}":  "f:1: the line ends before its JSON object does; results are one JSON object a line",
		"[" + good + "]":                                 "f:1: this is a JSON array",
		request("a", "m"):                                "f:1: this is batch requests, not results; are the files swapped?",
		"{\n\"requests\": []}":                           "f:1: this is a batch-create body, not results",
		`{"id":"x","processing_status":"ended"}`:         "this is a batch's status",
		`{"type":"error","error":{"type":"not_found"}}`:  "this is an error from the API",
		`{"id":"x","custom_id":"a","response":{"a":{}}}`: "this is another API's batch file",
		`{'custom_id': 'a'}`:                             "Python's printed form",
		"```jsonl\n":                                     "this is a Markdown fence",
		"// from Tuesday\n":                              "this is a comment",
		"\x1f\x8b\x08\x00":                               "this is a gzip file",
		"<!doctype html>":                                "this is HTML",
		utf16Of(good, false):                             "UTF-16 with no byte order mark",
	} {
		_, _, err := report(t, file("f", text))
		wantError(t, err, want)
	}
}

func TestReportFailsWithItsReader(t *testing.T) {
	for _, lines := range []int{1, 2000} { // Within the part that is looked at first, and past it.
		start := strings.NewReader(strings.Repeat(answered("a"), lines))
		_, _, err := report(t, Input{Name: "f", Reader: io.MultiReader(start, iotest.ErrReader(io.ErrUnexpectedEOF))})
		wantError(t, err, "f: the download was cut short")
	}
}

func TestDuplicatesAreNamedAndCountedOnce(t *testing.T) {
	got, said, err := report(t, file("f", refused("a", "bio")+answered("b")+strings.Repeat(answered("a"), maxNamed+2)))
	if err != nil || got.Items != 2 || got.Refused != 1 || got.Duplicates != maxNamed+2 {
		t.Errorf("got %+v, %v", got, err)
	}
	if text := said.String(); !strings.HasPrefix(text, `f: skipped 22 results whose custom_id came before: "a" (line 3), "a" (line 4),`) ||
		!strings.HasSuffix(text, `(line 22) and 2 more`) {
		t.Errorf("the note is %s", text)
	}
}

func TestUnreadableResultsAreNamed(t *testing.T) {
	got, said, err := report(t, file("f", `{"custom_id":"a","result":{"type":"paused"}}`+"\n"+`{"custom_id":"b","result":{"type":"succeeded"}}`))
	if err != nil || got.Unreadable != 2 || !cmp.Equal(got.Results, Counts{"paused": 1, "succeeded": 1}) ||
		said.String() != `f: 2 results with an unknown type or no stop reason: "a" (line 1), "b" (line 2)` {
		t.Errorf("got %+v, %v, %v", got, said, err)
	}
}

func TestDistinctValuesAreBounded(t *testing.T) {
	var text strings.Builder
	for i := range 500 {
		junk := fmt.Sprint("junk", i)
		text.WriteString(strings.NewReplacer("claude-fable-5", junk, "end_turn", junk).Replace(answered("a" + junk)))
		text.WriteString(refused("b"+junk, junk))
		fmt.Fprintf(&text, `{"custom_id":"c%[1]s","result":{"type":%[1]q}}`+"\n", junk)
		fmt.Fprintf(&text, `{"custom_id":"d%[1]s","result":{"type":"errored","error":{"error":{"type":%[1]q}}}}`+"\n", junk)
	}
	got, _, err := report(t, file("f", text.String()+refused("last", "bio")))
	if err != nil {
		t.Fatal(err)
	}
	for _, counts := range []Counts{got.Results, got.Errors, got.StopReasons, got.Refusals} {
		if counts[catalog.Other] != 500-catalog.MaxAPIValues {
			t.Errorf("%d of 500 junk values are other: %v", counts[catalog.Other], counts)
		}
	}
	if len(got.Models) != catalog.MaxUnlistedModels+2 || got.Refusals["bio"] != 1 || got.RefusedTokens["bio"].Billed != 10 {
		t.Errorf("got %d models and the refusals %v", len(got.Models), got.Refusals)
	}
}

func TestTextStaysText(t *testing.T) {
	line := strings.ReplaceAll(refused("ID", `\u001b[2J`), "ID", `\u001b]0;x\u0007`)
	got, said, err := report(t, file("f", line+line+refused("b", `a\u202eb`)))
	var out strings.Builder
	if err != nil || got.WriteTable(&out) != nil {
		t.Fatal(err)
	}
	all := out.String() + said.String()
	if strings.ContainsAny(all, "\x1b\a\u202e") || !strings.Contains(all, `"\x1b]0;x\a"`) || !strings.Contains(all, `a\u202eb`) {
		t.Errorf("got %q", all)
	}
	if got, want := apiclient.Printable("é \"q\" C:\\d\n\x9b\u009b"), `é "q" C:\d\n\x9b\u009b`; got != want {
		t.Errorf("Printable gave %s, want %s", got, want)
	}
}

func TestFiguresNeverRoundToNothing(t *testing.T) {
	got := []string{percent(0, 0), percent(1, 100_000), percent(99_999, 100_000), percent(1, 1)}
	if diff := cmp.Diff([]string{"0.0%", "<0.1%", ">99.9%", "100.0%"}, got); diff != "" {
		t.Error(diff)
	}
}
