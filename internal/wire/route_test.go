package wire

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
)

func TestRouteOf(t *testing.T) {
	const vertex = "/v1/projects/p/locations/global/publishers/anthropic/models/"
	const profile = "arn:aws:bedrock:us-east-1:111122223333:application-inference-profile/abc"
	for request, want := range map[string]Route{
		"POST /v1/messages?beta=true":           {call.OpMessages, call.ProviderAnthropic, "", ""},
		"POST /gateway/v1/messages":             {call.OpMessages, call.ProviderAnthropic, "", ""},
		"POST /v1/messages/count_tokens":        {call.OpCountTokens, call.ProviderAnthropic, "", ""},
		"POST /v1/messages/batches":             {call.OpBatches, call.ProviderAnthropic, "", ""},
		"DELETE /v1/messages/batches/b":         {call.OpBatches, call.ProviderAnthropic, "", ""},
		"GET /v1/messages/batches/b/results":    {call.OpBatches, call.ProviderAnthropic, "", "b"},
		"HEAD /v1/messages/batches/b/results":   {call.OpBatches, call.ProviderAnthropic, "", ""},
		"GET /v1/messages/batches/results":      {call.OpBatches, call.ProviderAnthropic, "", ""},
		"POST " + vertex + "m@1:rawPredict":     {call.OpMessages, call.ProviderVertex, "m@1", ""},
		"POST " + vertex + "m:streamRawPredict": {call.OpMessages, call.ProviderVertex, "m", ""},

		"POST " + vertex + "count-tokens:rawPredict":                  {call.OpCountTokens, call.ProviderVertex, "", ""},
		"POST /model/us.anthropic.m-v1%3A0/invoke":                    {call.OpMessages, call.ProviderBedrock, "us.anthropic.m-v1:0", ""},
		"POST /model/anthropic.m/count-tokens":                        {call.OpCountTokens, call.ProviderBedrock, "anthropic.m", ""},
		"POST /model/" + url.PathEscape(profile) + "/invoke":          {call.OpMessages, call.ProviderBedrock, profile, ""},
		"POST //bedrock-mantle.invalid/anthropic/v1/messages":         {call.OpMessages, call.ProviderBedrock, "", ""},
		"POST //X.Services.AI.Azure.com:443/anthropic/v1/messages":    {call.OpMessages, call.ProviderFoundry, "", ""},
		"POST //aws-external-anthropic.us-east-1.test/v1/messages":    {call.OpMessages, call.ProviderAnthropic, "", ""},
		"POST //vpce-1.bedrock-runtime.invalid/anthropic/v1/messages": {call.OpMessages, call.ProviderBedrock, "", ""},

		"GET /v1/messages":                    {},
		"POST /v1/messages/other":             {},
		"POST /v1/messages/batchesx":          {},
		"GET /v1/models":                      {},
		"POST /model/meta.llama3-v1:0/invoke": {},
		"POST /model/anthropic.m/converse":    {},
		"POST " + vertex + "m:predict":        {},
	} {
		method, target, _ := strings.Cut(request, " ")
		u, err := url.Parse(target)
		if err != nil {
			t.Fatal(err)
		}
		if got := RouteOf(method, u); got != want {
			t.Errorf("%s: got %+v, want %+v", request, got, want)
		}
	}
}
