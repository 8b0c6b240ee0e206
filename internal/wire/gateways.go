package wire

import (
	"net/http"
	"strings"

	"github.com/stopscope/stopscope/internal/modelname"
)

// A cacheCount is one of the numbers that gateways have their own names for.
type cacheCount int

const (
	cacheRead cacheCount = iota
	cacheWrite
	cacheWrite5m
	cacheWrite1h
)

// cacheSpellings are looked for in an OpenAI-style usage, and in its details of the prompt. A dot leads into an object.
var cacheSpellings = map[string]cacheCount{
	// OpenAI and OpenRouter.
	"cached_tokens":      cacheRead,
	"cache_write_tokens": cacheWrite,
	// Anthropic's own, which Envoy, LiteLLM and Portkey pass on.
	"cache_read_input_tokens":                  cacheRead,
	"cache_creation_input_tokens":              cacheWrite,
	"cache_creation.ephemeral_5m_input_tokens": cacheWrite5m,
	"cache_creation.ephemeral_1h_input_tokens": cacheWrite1h,
	// LiteLLM.
	"cache_creation_tokens":                                  cacheWrite,
	"cache_creation_token_details.ephemeral_5m_input_tokens": cacheWrite5m,
	"cache_creation_token_details.ephemeral_1h_input_tokens": cacheWrite1h,
	// Bifrost.
	"cached_read_tokens":                                cacheRead,
	"cached_write_tokens":                               cacheWrite,
	"cached_write_token_details.cached_write_tokens_5m": cacheWrite5m,
	"cached_write_token_details.cached_write_tokens_1h": cacheWrite1h,
	// New API.
	"cached_creation_tokens":           cacheWrite,
	"claude_cache_creation_5_m_tokens": cacheWrite5m,
	"claude_cache_creation_1_h_tokens": cacheWrite1h,
}

// cacheStatusHeaders end in HIT when a gateway answered from its own cache. Portkey also has SEMANTIC HIT.
var cacheStatusHeaders = [...]string{"Cf-Aig-Cache-Status", "X-Portkey-Cache-Status", "X-Openrouter-Cache-Status", "Helicone-Cache"}

// routedModelHeader names the model behind a gateway's alias.
const routedModelHeader = "X-Litellm-Model-Name"

func isFromGatewayCache(h http.Header) bool {
	for _, name := range cacheStatusHeaders {
		if status := First(h, name); len(status) >= len("HIT") && strings.EqualFold(status[len(status)-len("HIT"):], "HIT") {
			return true
		}
	}
	return false
}

// ResolveAlias puts the model that a gateway routed to in the place of an alias that it echoed.
func (m *Message) ResolveAlias(head *Head, asked string) {
	if head.RoutedModel != "" && modelname.Family(head.RoutedModel) != "" && (m.Model == asked || !modelname.IsClaude(m.Model)) {
		m.Model = head.RoutedModel
	}
}
