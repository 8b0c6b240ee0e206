package wire

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/modelname"
)

// A Route is what a request's method and URL say.
type Route struct {
	// Operation is empty for traffic that is not counted.
	Operation string
	Provider  string
	// Model is set where the path names it.
	Model string
	// ResultsOf is the batch's id on a results download.
	ResultsOf string
	Dialect   Dialect
	// Regional is set for a cloud's endpoint that is not the global one.
	Regional bool
	// GovCloud is set for an endpoint in AWS GovCloud.
	GovCloud bool
	// OtherVendor is set, with no Operation, when the path names a model that is not Claude.
	OtherVendor bool
	// LacksVersion is set for /messages without /v1, which is Claude's only if the address is.
	LacksVersion bool
}

// RouteOf recognises a request. Paths match at their end, since platforms and gateways add prefixes.
func RouteOf(method string, u *url.URL) Route {
	route := routeOfPath(method, u.Path)
	if route.Operation != "" && route.Provider == "" {
		route.Provider = ProviderOf(u)
	}
	route.GovCloud = route.Provider == call.ProviderBedrock && strings.Contains(u.Host, ".us-gov-")
	return route
}

func routeOfPath(method, path string) Route {
	if method == http.MethodPost {
		switch {
		case strings.HasSuffix(path, "/v1/messages"):
			return Route{Operation: call.OpMessages}
		case strings.HasSuffix(path, "/v1/messages/count_tokens"):
			return Route{Operation: call.OpCountTokens}
		case strings.HasSuffix(path, "/chat/completions"):
			return Route{Operation: call.OpMessages, Dialect: Chat}
		case strings.HasSuffix(path, "/responses"):
			return Route{Operation: call.OpMessages, Dialect: Responses}
		case strings.HasSuffix(path, "/v1/messages/batches"):
			return Route{Operation: call.OpBatches, Dialect: NewBatch}
		case strings.HasSuffix(path, "/messages") && !strings.Contains(path, "/threads/"): // Threads are OpenAI's.
			return Route{Operation: call.OpMessages, LacksVersion: true}
		}
		if project, rest, ok := strings.Cut(path, "/publishers/anthropic/models/"); ok {
			return vertexRoute(project, rest)
		}
	}
	if _, rest, ok := strings.Cut(path, "/v1/messages/batches"); ok && (rest == "" || rest[0] == '/') {
		route := Route{Operation: call.OpBatches}
		if id, ok := strings.CutSuffix(rest, "/results"); ok && id != "" && (method == http.MethodGet || method == "") {
			route.ResultsOf = id[1:]
		}
		return route
	}
	if at := strings.LastIndex(path, "/model/"); at >= 0 && method == http.MethodPost {
		return bedrockRoute(path[at+len("/model/"):])
	}
	return Route{}
}

func vertexRoute(project, rest string) Route {
	model, verb, _ := strings.Cut(rest, ":")
	switch {
	case verb != "rawPredict" && verb != "streamRawPredict":
		return Route{}
	case model == "count-tokens":
		return Route{Operation: call.OpCountTokens, Provider: call.ProviderVertex}
	default:
		regional := strings.Contains(project, "/locations/") && !strings.HasSuffix(project, "/locations/global")
		return Route{Operation: call.OpMessages, Provider: call.ProviderVertex, Model: model, Regional: regional}
	}
}

func bedrockRoute(rest string) Route {
	slash := strings.LastIndexByte(rest, '/')
	if slash <= 0 {
		return Route{}
	}
	model, verb := rest[:slash], rest[slash+1:]
	route := Route{Operation: call.OpMessages, Provider: call.ProviderBedrock, Model: model, Regional: modelname.IsRegionalOnBedrock(model)}
	switch verb {
	case "invoke", "invoke-with-response-stream":
	case "converse", "converse-stream":
		route.Dialect = Converse
	case "count-tokens":
		route.Operation = call.OpCountTokens
	default:
		return Route{}
	}
	if modelname.IsOtherVendorOnBedrock(model) {
		return Route{Provider: call.ProviderBedrock, OtherVendor: true}
	}
	return route
}

// ProviderOf tells the provider from the host alone.
func ProviderOf(u *url.URL) string {
	switch host := strings.ToLower(u.Hostname()); {
	case strings.HasPrefix(host, "bedrock-") || strings.Contains(host, ".bedrock-"): // The second is a VPC endpoint.
		return call.ProviderBedrock
	case strings.HasSuffix(host, ".services.ai.azure.com"):
		return call.ProviderFoundry
	default:
		return call.ProviderAnthropic
	}
}
