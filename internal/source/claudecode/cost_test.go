package claudecode

import (
	"math"
	"testing"
	"testing/synctest"

	"github.com/stopscope/stopscope/internal/call"
)

func playOne(t *testing.T, steps ...string) (r *call.Record) {
	synctest.Test(t, func(t *testing.T) { r = play(t, steps...)[0] })
	return r
}

func TestItsOwnCostTellsWhatTheEventLeavesOut(t *testing.T) {
	// At list prices these tokens cost $0.018, and 40,000 more in the cache $0.15, or $0.24 for an hour.
	const request, cached = "api_request request_id=1 model=claude-sonnet-4-6 output_tokens=1000 ", "cache_creation_tokens=40000 "
	for _, c := range []struct {
		event, terms   string
		usd            float64
		hour, searches int64
	}{
		{"cost_usd=0.018", "standard", 0.018, 0, 0},
		{"cost_usd=0.048", "standard", 0.048, 0, 3},
		{"cost_usd_micros=19800", "us", 0.0198, 0, 0},
		{"cost_usd=0.0398", "us", 0.0398, 0, 2},
		{cached + "cost_usd=0.168", "standard", 0.168, 0, 0},
		{cached + "cost_usd=0.258", "standard", 0.258, 40000, 0},
		{cached + "cost_usd=0.2938", "us", 0.2938, 40000, 1},
		{cached + "cost_usd=0.1905", "standard", 0.1905, 10000, 0},
		{cached + "cache_creation_5m_tokens=40000 cost_usd=0.258", "standard", 0.258, 0, 9},
		{"cost_usd=0.03123", "standard", 0.018, 0, 0},
		{"cost_usd=0.001", "standard", 0.018, 0, 0},
		{"cost_usd=NaN", "standard", 0.018, 0, 0},
		{"model=us.anthropic.claude-sonnet-4-6 cost_usd=0.018", "regional", 0.0198, 0, 0},
		{"model=us.anthropic.claude-sonnet-4-6 cost_usd=0.0198", "regional", 0.0198, 0, 0},
		{"model=claude-next-1 cost_usd=0.06", "standard", 0.06, 0, 0},
		{"model=qwen3 cost_usd=0.06", "standard", 0, 0, 0},
	} {
		r := playOne(t, request+c.event)
		a, searches, split := r.Attempts[0], int64(0), 0.0
		for _, tool := range a.Tools {
			searches, split = searches+tool.Requests, split+tool.CostUSD
		}
		for _, usd := range a.TokenCostUSD {
			split += usd
		}
		if math.Abs(a.CostUSD-c.usd)+math.Abs(split-c.usd) > 1e-9 || r.Terms.String() != c.terms || a.Tokens[call.CacheWrite1h] != c.hour || searches != c.searches {
			t.Errorf("%s: got %s, %+v", c.event, r.Terms, a)
		}
	}
}

func TestAFreeRefusalStaysFree(t *testing.T) {
	for _, model := range []string{"claude-opus-5", "claude-next-1"} {
		r := playOne(t, "api_refusal request_id=1 category=cyber model="+model, "api_request request_id=1 cost_usd=0.015 model="+model)
		if u := r.Usage(); u.CostUSD != 0 || u.Tokens[call.Input] != 1000 {
			t.Errorf("%s: %+v", model, u)
		}
	}
}

func TestWhoPays(t *testing.T) {
	for event, want := range map[string][3]string{
		"user.email= user.id=device":                                    {"device", "api", call.ProviderAnthropic},
		"user.email= user.id=device enduser.id=ann":                     {"ann", "api", call.ProviderAnthropic},
		"user.account_uuid=1":                                           {"a@example.com", "subscription", call.ProviderAnthropic},
		"user.account_uuid=1 identity.source=gateway-oidc":              {"a@example.com", "api", call.ProviderAnthropic},
		"user.account_uuid=1 anthropic.provider=mantle":                 {"a@example.com", "api", call.ProviderBedrock},
		"user.account_uuid=1 model=claude-haiku-4-5@20251001":           {"a@example.com", "api", call.ProviderVertex},
		"model=arn:aws:bedrock:eu:1:application-inference-profile/abc1": {"a@example.com", "api", call.ProviderBedrock},
	} {
		r := playOne(t, "api_request request_id=1 "+event)
		if got := [...]string{r.User, r.Billing(), r.Provider}; got != want {
			t.Errorf("%s: got %q, want %q", event, got, want)
		}
	}
}
