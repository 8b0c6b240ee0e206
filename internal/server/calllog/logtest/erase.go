package logtest

import (
	"slices"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// CheckErasure erases a user from a store that has the calls, and from the calls, and holds the two against each other.
// It returns the user's sessions.
func CheckErasure(t *testing.T, store calllog.Store, calls []*call.Record, user string) (sessions []string) {
	t.Helper()
	var own int64
	for _, r := range calls {
		if r.User == user {
			r.User, own, sessions = "", own+1, append(sessions, r.Session)
		}
	}
	slices.Sort(sessions)
	sessions = slices.Compact(sessions)
	for _, r := range calls {
		if slices.Contains(sessions, r.Session) {
			r.Session = ""
		}
	}
	got, err := store.Erase(t.Context(), []string{user, "hash:0123456789abcdef"}, func([]string) {})
	if err != nil || own == 0 || got.Calls != own || !slices.Equal(got.Sessions, sessions) {
		t.Fatalf("erased %d calls and %d sessions (%v), want %d and %d", got.Calls, len(got.Sessions), err, own, len(sessions))
	}
	CheckList(t, store, calls, calllog.Selection{}, calllog.MaxLimit)
	for _, by := range []string{"user", "job", "session"} {
		CheckTotals(t, store, calls, calllog.Selection{Latency: true}, by)
	}
	return sessions
}
