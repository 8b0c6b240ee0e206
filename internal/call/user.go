package call

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// What may be done with the user field, which can be personal data.
const (
	KeepUser = "keep"
	HashUser = "hash"
	OmitUser = "omit"
)

const (
	hashPrefix = "hash:"
	hashBytes  = 8
)

// A UserPolicy says what is kept of the user. The zero value keeps it.
type UserPolicy struct {
	Mode string
	// Secret keys the hash, so that nobody can test a guess against it.
	Secret string
}

// Check refuses a mode that is misspelt, which must not be taken for leave to keep the user.
func (p UserPolicy) Check() error {
	if p.Mode != "" && p.Mode != KeepUser && p.Mode != HashUser && p.Mode != OmitUser {
		return fmt.Errorf("want %s, %s or %s, not %q", KeepUser, HashUser, OmitUser, p.Mode)
	}
	return nil
}

// Apply returns what is kept of a user. A hash is not hashed again, so a user is the same by every route.
func (p UserPolicy) Apply(user string) string {
	if p.Mode == OmitUser {
		return ""
	}
	if p.Mode != HashUser || user == "" || isHash(user) {
		return user
	}
	mac := hmac.New(sha256.New, []byte(p.Secret))
	mac.Write([]byte(user))
	return hashPrefix + hex.EncodeToString(mac.Sum(nil)[:hashBytes])
}

func isHash(user string) bool {
	digits, ok := strings.CutPrefix(user, hashPrefix)
	return ok && len(digits) == 2*hashBytes && strings.Trim(digits, "0123456789abcdef") == ""
}
