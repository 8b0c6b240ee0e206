package calllog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// erasureMemory is how long after an erasure the records of earlier calls may still arrive, from a sender's queue.
const erasureMemory = 24 * time.Hour

// An Erasure says what a user was taken out of.
type Erasure struct {
	// Users are the ways in which the user may have been stored.
	Users    []string
	Sessions []string
	// Calls counts those that had the user.
	Calls int64
}

// erasures keeps what was erased, in memory only, so that a late record does not bring it back.
type erasures struct {
	// mu is held for reading during each write, so that none is in between when an erasure begins.
	mu sync.RWMutex
	// users and sessions have the time of their erasure.
	users, sessions map[string]time.Time
}

func (e *erasures) add(users, sessions []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.users == nil {
		e.users, e.sessions = map[string]time.Time{}, map[string]time.Time{}
	}
	for _, user := range users {
		e.users[user] = time.Now()
	}
	for _, session := range sessions {
		e.sessions[session] = time.Now()
	}
	for _, names := range []map[string]time.Time{e.users, e.sessions} {
		maps.DeleteFunc(names, func(_ string, at time.Time) bool { return time.Since(at) > erasureMemory })
	}
}

// write is the way of every record into the store. A call that is made after an erasure is kept whole.
func (l *Log) write(ctx context.Context, batch call.Batch) error {
	e := &l.erased
	e.mu.RLock()
	defer e.mu.RUnlock()
	for i := 0; len(e.users) > 0 && i < len(batch.Calls); i++ {
		if r := batch.Calls[i]; r.Time.Before(e.users[r.User]) {
			r.User, r.Session = "", ""
		} else if r.Time.Before(e.sessions[r.Session]) {
			r.Session = ""
		}
	}
	return l.config.Store.Write(ctx, batch)
}

// Spellings lists the ways in which a user may have been stored. The policy may have been another then.
func Spellings(user string, policy call.UserPolicy) []string {
	user, policy.Mode = call.CleanText(user), call.HashUser
	return slices.Compact([]string{user, policy.Apply(user), call.UserPolicy{Mode: call.HashUser}.Apply(user)})
}

// Erase takes a user and its sessions out of every call and total, and leaves their counts and cost.
// If it fails, it says what it had found by then, and may be called again.
func (l *Log) Erase(ctx context.Context, user string) (Erasure, error) {
	users := Spellings(user, l.config.User)
	if err := l.Flush(ctx); err != nil {
		return Erasure{Users: users}, err
	}
	l.erased.add(users, nil)
	erasure, err := l.config.Store.Erase(ctx, users, func(sessions []string) { l.erased.add(nil, sessions) })
	erasure.Users = users
	return erasure, err
}
