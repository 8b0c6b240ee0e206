package assess

import (
	"bytes"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/pricing"
	"github.com/stopscope/stopscope/internal/wire"
)

const profile = "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/abc"

type exchange struct {
	provider, asked, body string
	header                http.Header
}

func (x exchange) record(rules Rules) *call.Record {
	var response wire.Response
	response.Write([]byte(x.body))
	r := &call.Record{ID: "1", Provider: x.provider}
	rules.Exchange(r, outcome.Exchange{Operation: call.OpMessages, Asked: x.asked, Head: wire.HeadOf(http.StatusOK, x.header), Message: response.Message()})
	return r
}

func answer(model, usage string) string {
	return `{"type":"message","model":"` + model + `","content":[{"type":"text"}],"stop_reason":"end_turn","usage":{` + usage + `}}`
}

const someTokens = `"input_tokens":1237,"output_tokens":311,"cache_creation_input_tokens":4001`

var exchanges = map[string]exchange{
	"usual":        {call.ProviderAnthropic, "claude-sonnet-4-6", answer("claude-sonnet-4-6", someTokens), nil},
	"fast, in US":  {call.ProviderAnthropic, "claude-opus-5", answer("claude-opus-5", someTokens+`,"speed":"fast","inference_geo":"us"`), nil},
	"regional":     {call.ProviderBedrock, "eu.anthropic.claude-sonnet-4-6", answer("claude-sonnet-4-6", someTokens), nil},
	"batch":        {call.ProviderAnthropic, "", answer("claude-sonnet-4-6", someTokens+`,"service_tier":"batch"`), nil},
	"searches":     {call.ProviderAnthropic, "", answer("claude-sonnet-4-6", someTokens+`,"server_tool_use":{"web_search_requests":3}`), nil},
	"priced late":  {call.ProviderAnthropic, "", answer("claude-next-1", someTokens), nil},
	"a spelling":   {call.ProviderAnthropic, "", answer("claude-sonnet-4-6[1m]", someTokens), nil},
	"a profile":    {call.ProviderBedrock, profile, answer("", someTokens), nil},
	"subscription": {call.ProviderAnthropic, "", answer("claude-sonnet-4-6", someTokens), http.Header{"Anthropic-Ratelimit-Unified-5h-Utilization": {"0.1"}}},
	"a short step and a long one": {call.ProviderAnthropic, "", answer("claude-haiku-5-5",
		`"iterations":[{"input_tokens":60000,"output_tokens":5},{"input_tokens":110000,"output_tokens":5}]`), nil},
}

// flatten gives the fields that a sender sends and a store keeps.
func flatten(r *call.Record) map[string]string {
	flat := map[string]string{"attempts": r.FlatAttempts()}
	for _, f := range call.Fields {
		if !f.IsZero(r) {
			flat[f.Name] = f.Format(r)
		}
	}
	return flat
}

func parse(t *testing.T, r *call.Record, without ...string) *call.Record {
	flat := flatten(r)
	for _, name := range without {
		delete(flat, name)
	}
	stored, err := call.Parse(r.Time, maps.All(flat))
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestARecordSurvivesItsFlatForm(t *testing.T) {
	for name, x := range exchanges {
		live := x.record(Rules{})
		stored := parse(t, live)
		Rules{}.Restore(stored)
		live.Model.ID, live.ServedModel.ID, live.Attempts[0].Model.ID = "", "", ""
		if !reflect.DeepEqual(stored, live) || stored.Subscription != (name == "subscription") {
			t.Errorf("%s:\n got %+v\nwant %+v", name, stored, live)
		}
	}
	flat := flatten(exchanges["usual"].record(Rules{}))
	if flat["attempts"]+flat["billing"]+flat["priced_as"] != "" || flat["terms"] != "standard" || flat["rates"] != "3,15,,3.75" {
		t.Errorf("the usual call is sent as %v", flat)
	}
}

func TestAStoredCallIsPricedAnewAsALiveOneIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	err := os.WriteFile(path, []byte(`
discounts: {anthropic: 0.2, aws.bedrock: 0.1}
models:
  claude-next-1: {input: 7, output: 9, cache_write_5m: 11}
  claude-sonnet-4-6[1m]: {input: 60}
  `+profile+`: {input: 70, output: 1, cache_write_5m: 2}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	ours, err := pricing.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	for name, x := range exchanges {
		stored, want := parse(t, x.record(Rules{})), x.record(Rules{Prices: ours}).Usage()
		if before := stored.Usage(); !ours.Table().Reprice(stored) || stored.Usage() != want || want == before || want.UnpricedTokens > 0 {
			t.Errorf("%s: from %+v to %+v, want %+v", name, before, stored.Usage(), want)
		}
	}
	if stored := parse(t, exchanges["priced late"].record(Rules{Prices: ours})); pricing.Default().Reprice(stored) || stored.Usage().CostUSD == 0 {
		t.Error("a table that lacks the model took its stored cost away")
	}
	if got, want := exchanges["a short step and a long one"].record(Rules{}).Usage().CostUSD, 0.006+5*0.5e-6+0.055+5*2.5e-6; math.Abs(got-want) > 1e-12 {
		t.Errorf("two steps cost %v, want %v", got, want)
	}
}

func TestARecordOfAnEarlierRelease(t *testing.T) {
	for _, name := range []string{"usual", "regional", "priced late"} {
		live := exchanges[name].record(Rules{})
		if name == "priced late" { // Its sender had a price file.
			live.Attempts[0] = exchanges["usual"].record(Rules{}).Attempts[0]
			live.Attempts[0].Model = live.ServedModel
		}
		stored := parse(t, live, "terms", "rates")
		if pricing.Default().Reprice(stored) {
			t.Errorf("%s was priced anew without its terms", name)
		}
		Rules{}.Restore(stored)
		for i, want := range live.Attempts[0].TokenCostUSD {
			if got := stored.Attempts[0].TokenCostUSD[i]; math.Abs(got-want) > 1e-12 || stored.Usage() != live.Usage() {
				t.Errorf("%s: %s cost %v, want %v", name, call.TokenFields[i], got, want)
			}
		}
	}
}

func TestAPausedAnswerIsNotCutOffAndItsTokenIsNotKept(t *testing.T) {
	for kind, truncated := range map[string]bool{"available": false, "unavailable": true} {
		r := parse(t, exchange{body: `{"type":"message","content":[{"type":"text"}],"stop_reason":"max_tokens","usage":{"output_tokens":9},` +
			`"stop_details":{"resumption":{"type":"` + kind + `","token":"PRIVATE"}}}`}.record(Rules{}))
		if r.Truncated() != truncated || bytes.Contains(r.JSON(), []byte("PRIVATE")) {
			t.Errorf("%s: %s", kind, r.JSON())
		}
	}
}
