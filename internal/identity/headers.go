// Package identity reads who made a request, and with what, without keeping a key or a prompt.
package identity

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/stopscope/stopscope/internal/wire"
)

// KeyOf returns the fingerprint of a request's API key, bearer token or AWS access key id, or "".
func KeyOf(h http.Header) string {
	secret := cmp.Or(wire.First(h, "X-Api-Key"), wire.First(h, "Api-Key"), credential(wire.First(h, "Authorization")))
	return Fingerprint(strings.TrimSpace(secret))
}

// Fingerprint is the first 12 hex digits of a secret's SHA-256. No secret has none.
func Fingerprint(secret string) string {
	if secret == "" {
		return ""
	}
	sum := sha256.Sum256(append(make([]byte, 0, 128), secret...))
	return hex.EncodeToString(sum[:6])
}

// credential leaves out any other scheme: a hash of a password could be reversed by guessing.
func credential(authorization string) string {
	scheme, rest, _ := strings.Cut(authorization, " ")
	if strings.EqualFold(scheme, "Bearer") {
		return rest
	}
	if _, scope, signed := strings.Cut(rest, "Credential="); signed && strings.HasPrefix(scheme, "AWS4-") {
		accessKeyID, _, _ := strings.Cut(scope, "/")
		return accessKeyID
	}
	return ""
}

// ClientOf returns the SDK and its version, such as Anthropic/Python 1.4.0 or Boto3/1.43.0.
// The rest of a User-Agent describes the machine.
func ClientOf(h http.Header) string {
	agent := wire.First(h, "User-Agent")
	product, rest, _ := strings.Cut(agent, " ")
	if version, _, _ := strings.Cut(rest, " "); version != "" && '0' <= version[0] && version[0] <= '9' {
		return agent[:len(product)+1+len(version)]
	}
	return product
}

// SessionOf returns Claude Code's session, or "".
func SessionOf(h http.Header) string { return wire.First(h, "X-Claude-Code-Session-Id") }
