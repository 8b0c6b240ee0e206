package calllog_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

func TestAnErasedUserDoesNotComeBackInALateRecord(t *testing.T) {
	for _, mode := range []string{call.KeepUser, call.HashUser} {
		policy := call.UserPolicy{Mode: mode, Secret: "s"}
		stored, queued, late, lateInSession := answer("ann", "opus", 1), answer("ann", "opus", 2), answer("ann", "opus", 4), answer("", "opus", 8)
		stored.Session, queued.Session, late.Session, lateInSession.Session = "s1", "s2", "s3", "s1"
		s := newSite(t, calllog.Config{User: policy}, stored, answer("bob", "opus", 16))
		s.Record(t.Context(), queued)
		if e := must(s.Erase(t.Context(), "ann")); e.Calls != 2 || !slices.Equal(e.Sessions, []string{"s1", "s2"}) {
			t.Errorf("%s: the erasure is %+v", mode, e)
		}
		for _, r := range []*call.Record{late, lateInSession, answer("ann", "opus", 32)} {
			s.Record(t.Context(), r)
		}
		want := fmt.Sprintf(`[[%q,32],[%q,16],["",15]]`, policy.Apply("ann"), policy.Apply("bob"))
		s.want(t, "/totals?by=user", "rows.#.[user,cost_usd]", want)
		s.want(t, "/totals?by=user,session", "rows.#.[user,cost_usd]", want)
		s.want(t, "?session!=", "calls.#", "0")
	}
}
