package proxy

import (
	"crypto/sha256"
	"net/http"
	"regexp"
	"strings"

	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/wire"
)

const tokenHeader = ownPrefix + "Token"

// modelCall matches an escaped path. A model's id is one segment, in which an ARN's slashes are escaped.
var modelCall = regexp.MustCompile(`^(` +
	`/model/[^/]+/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)` +
	`|(/anthropic)?/v1/messages(/count_tokens)?` +
	`|(/openai)?/v1/chat/completions)$`)

// An admission decides which calls may spend the proxy's credentials.
type admission struct {
	// tokens holds digests, so that the time of a look-up says nothing about a token.
	tokens map[[sha256.Size]byte]bool
}

func newAdmission(tokens []string) *admission {
	a := &admission{map[[sha256.Size]byte]bool{}}
	for _, token := range tokens {
		a.tokens[sha256.Sum256([]byte(token))] = true
	}
	return a
}

// objection says why a call may not be signed, or is empty.
func (a *admission) objection(r *http.Request) string {
	switch {
	case len(a.tokens) == 0 && !access.IsFromThisMachine(r):
		return "Stopscope's proxy signs calls to this upstream only over loopback. Give the upstream a token_file to serve other machines."
	case len(a.tokens) > 0 && !a.hasToken(r.Header):
		return "Stopscope's proxy signs calls to this upstream only with one of its tokens. Set AWS_BEARER_TOKEN_BEDROCK to it, or send the header " + tokenHeader + "."
	case r.Method != http.MethodPost || !modelCall.MatchString(r.URL.EscapedPath()) || r.Header["Upgrade"] != nil ||
		strings.Contains(r.URL.Path, "..") || strings.Contains(r.URL.Path, "/./"):
		return "Stopscope's proxy signs model calls only. Send other calls to AWS directly."
	}
	return ""
}

func (a *admission) hasToken(header http.Header) bool {
	_, bearer, _ := strings.Cut(wire.First(header, "Authorization"), " ")
	for _, token := range [...]string{wire.First(header, tokenHeader), bearer, wire.First(header, "X-Api-Key")} {
		if a.tokens[sha256.Sum256([]byte(token))] {
			return true
		}
	}
	return false
}
