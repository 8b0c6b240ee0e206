package wire

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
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
}

// RouteOf recognises a request. Paths match at their end, since platforms and gateways add prefixes.
func RouteOf(method string, u *url.URL) Route {
	route := routeOfPath(method, u.Path)
	if route.Operation != "" && route.Provider == "" {
		route.Provider = providerOfHost(strings.ToLower(u.Hostname()))
	}
	return route
}

func routeOfPath(method, path string) Route {
	if method == http.MethodPost {
		switch {
		case strings.HasSuffix(path, "/v1/messages"):
			return Route{Operation: call.OpMessages}
		case strings.HasSuffix(path, "/v1/messages/count_tokens"):
			return Route{Operation: call.OpCountTokens}
		}
		if _, rest, ok := strings.Cut(path, "/publishers/anthropic/models/"); ok {
			return vertexRoute(rest)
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

func vertexRoute(rest string) Route {
	model, verb, _ := strings.Cut(rest, ":")
	switch {
	case verb != "rawPredict" && verb != "streamRawPredict":
		return Route{}
	case model == "count-tokens":
		return Route{Operation: call.OpCountTokens, Provider: call.ProviderVertex}
	default:
		return Route{Operation: call.OpMessages, Provider: call.ProviderVertex, Model: model}
	}
}

func bedrockRoute(rest string) Route {
	slash := strings.LastIndexByte(rest, '/')
	if slash <= 0 {
		return Route{}
	}
	model, verb := rest[:slash], rest[slash+1:]
	// Ids are VENDOR.NAME. An ARN that names no vendor may well be Claude.
	if strings.Contains(model, ".") && !strings.Contains(model, "anthropic.") {
		return Route{}
	}
	switch verb {
	case "invoke", "invoke-with-response-stream":
		return Route{Operation: call.OpMessages, Provider: call.ProviderBedrock, Model: model}
	case "count-tokens":
		return Route{Operation: call.OpCountTokens, Provider: call.ProviderBedrock, Model: model}
	default:
		return Route{}
	}
}

func providerOfHost(host string) string {
	switch {
	case strings.HasPrefix(host, "bedrock-") || strings.Contains(host, ".bedrock-"): // The second is a VPC endpoint.
		return call.ProviderBedrock
	case strings.HasSuffix(host, ".services.ai.azure.com"):
		return call.ProviderFoundry
	default:
		return call.ProviderAnthropic
	}
}
