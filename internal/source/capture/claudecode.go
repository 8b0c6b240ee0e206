package capture

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/recent"
	"github.com/stopscope/stopscope/internal/wire"
)

// After a refusal Claude Code asks again by itself, and then asks a fallback model, but marks
// neither request. What gives them away is that they follow at once, in the same conversation,
// and are about as long: its side requests, for a title or a summary, are far shorter.

const (
	// retryWithin is well above Claude Code's own pause, and below the time in which a person rewrites a prompt.
	retryWithin = 5 * time.Second
	// backoffWithin is for a retry that failed, and is tried again.
	backoffWithin    = time.Minute
	maxConversations = 10_000
)

// openRefusals holds the conversations whose last call was refused. The zero value is ready.
type openRefusals struct {
	mu             sync.Mutex
	byConversation recent.Map[openRefusal]
}

type openRefusal struct {
	requestSize int64
	until       time.Time
}

// conversationOf is "" for any other client.
func conversationOf(h http.Header, operation string) string {
	session := identity.SessionOf(h)
	if session == "" || operation != call.OpMessages {
		return ""
	}
	return strings.Join([]string{
		session, wire.First(h, "X-Claude-Code-Agent-Id"), wire.First(h, "X-Claude-Code-Prompt-Id"), wire.First(h, "X-Claude-Code-Request-Class"),
	}, "\n")
}

// retriedBy reports whether a request retries its conversation's refusal. Only one request can.
func (o *openRefusals) retriedBy(conversation string, size int64, now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	refusal, ok := o.byConversation.Get(conversation)
	if !ok || now.After(refusal.until) || min(size, refusal.requestSize) > 0 && max(size, refusal.requestSize) > 2*min(size, refusal.requestSize) {
		return false
	}
	o.byConversation.Delete(conversation)
	return true
}

// note leaves a refusal open until some call answers it.
func (o *openRefusals) note(conversation string, size int64, r *call.Record, wasRetry bool) {
	within := retryWithin
	if wasRetry && r.Outcome == call.Errored {
		within = backoffWithin
	} else if r.StopReason != call.StopRefusal {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byConversation.Size = maxConversations
	o.byConversation.Put(conversation, openRefusal{size, r.Time.Add(within)})
}
