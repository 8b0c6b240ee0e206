package capture

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stopscope/stopscope/internal/recent"
)

// With the resumption beta a refusal comes with a token, which the caller takes to a fallback model.
// A paused answer's token is sent in the same field, so only a memory of the refusal tells them apart.

const (
	// refusalTokenLife is the API's five minutes, with a margin.
	refusalTokenLife = 6 * time.Minute
	maxRefusalTokens = 10_000
)

// refusalTokens holds hashes of the tokens, never the tokens. The zero value is ready.
type refusalTokens struct {
	// validUntil is when the last of them expires, in Unix seconds.
	validUntil atomic.Int64

	mu     sync.Mutex
	hashes recent.Map[struct{}]
}

func (t *refusalTokens) add(hash uint64, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hashes.Size = maxRefusalTokens
	t.hashes.Put(strconv.FormatUint(hash, 16), struct{}{})
	t.validUntil.Store(now.Add(refusalTokenLife).Unix())
}

// anyValid reports whether a request is worth reading to its end for one.
func (t *refusalTokens) anyValid(now time.Time) bool { return now.Unix() < t.validUntil.Load() }

func (t *refusalTokens) has(hash uint64) bool {
	if hash == 0 {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.hashes.Has(strconv.FormatUint(hash, 16))
}
