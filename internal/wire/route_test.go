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
		"POST /v1/messages?beta=true":           {Operation: call.OpMessages, Provider: call.ProviderAnthropic},
		"POST /gateway/v1/messages":             {Operation: call.OpMessages, Provider: call.ProviderAnthropic},
		"POST /v1/messages/count_tokens":        {Operation: call.OpCountTokens, Provider: call.ProviderAnthropic},
		"POST /v1/messages/batches":             {Operation: call.OpBatches, Provider: call.ProviderAnthropic, Dialect: NewBatch},
		"POST /openai/v1/responses":             {Operation: call.OpMessages, Provider: call.ProviderAnthropic, Dialect: Responses},
		"POST /v1/responses/resp_1/cancel":      {},
		"DELETE /v1/messages/batches/b":         {Operation: call.OpBatches, Provider: call.ProviderAnthropic},
		"GET /v1/messages/batches/b/results":    {Operation: call.OpBatches, Provider: call.ProviderAnthropic, ResultsOf: "b"},
		"HEAD /v1/messages/batches/b/results":   {Operation: call.OpBatches, Provider: call.ProviderAnthropic},
		"GET /v1/messages/batches/results":      {Operation: call.OpBatches, Provider: call.ProviderAnthropic},
		"POST " + vertex + "m@1:rawPredict":     {Operation: call.OpMessages, Provider: call.ProviderVertex, Model: "m@1"},
		"POST " + vertex + "m:streamRawPredict": {Operation: call.OpMessages, Provider: call.ProviderVertex, Model: "m"},

		"POST " + vertex + "count-tokens:rawPredict":                  {Operation: call.OpCountTokens, Provider: call.ProviderVertex},
		"POST /model/us.anthropic.m-v1%3A0/invoke":                    {Operation: call.OpMessages, Provider: call.ProviderBedrock, Model: "us.anthropic.m-v1:0", Regional: true},
		"POST /model/anthropic.m/count-tokens":                        {Operation: call.OpCountTokens, Provider: call.ProviderBedrock, Model: "anthropic.m", Regional: true},
		"POST /model/" + url.PathEscape(profile) + "/invoke":          {Operation: call.OpMessages, Provider: call.ProviderBedrock, Model: profile},
		"POST //bedrock-mantle.invalid/anthropic/v1/messages":         {Operation: call.OpMessages, Provider: call.ProviderBedrock},
		"POST //X.Services.AI.Azure.com:443/anthropic/v1/messages":    {Operation: call.OpMessages, Provider: call.ProviderFoundry},
		"POST //aws-external-anthropic.us-east-1.test/v1/messages":    {Operation: call.OpMessages, Provider: call.ProviderAnthropic},
		"POST //vpce-1.bedrock-runtime.invalid/anthropic/v1/messages": {Operation: call.OpMessages, Provider: call.ProviderBedrock},

		"POST /model/global.anthropic.m/converse": {Operation: call.OpMessages, Provider: call.ProviderBedrock, Model: "global.anthropic.m", Dialect: Converse},
		"POST /api/v1/chat/completions":           {Operation: call.OpMessages, Provider: call.ProviderAnthropic, Dialect: Chat},
		"POST /messages":                          {Operation: call.OpMessages, Provider: call.ProviderAnthropic, LacksVersion: true},
		"POST " + strings.Replace(vertex, "global", "eu", 1) + "m:rawPredict": {Operation: call.OpMessages, Provider: call.ProviderVertex, Model: "m", Regional: true},

		"POST /model/meta.llama3-v1:0/invoke":                                              {Provider: call.ProviderBedrock, OtherVendor: true},
		"POST /model/us.amazon.nova-pro-v1:0/converse-stream":                              {Provider: call.ProviderBedrock, OtherVendor: true},
		"POST /model/arn:aws:bedrock:us-east-1:111122223333:imported-model%2Fabc/converse": {Provider: call.ProviderBedrock, OtherVendor: true},

		"GET /v1/messages":             {},
		"POST /v1/messages/other":      {},
		"POST /v1/messages/batchesx":   {},
		"GET /v1/models":               {},
		"POST /v1/threads/t/messages":  {},
		"GET /v1/chat/completions":     {},
		"POST " + vertex + "m:predict": {},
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
