package instrument_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestClaudeCodesOwnRetriesAreFallbacks(t *testing.T) {
	type step struct {
		after         time.Duration
		session, body string
		status        int
		answer        string
	}
	long := strings.Replace(question, "Hi", prose(5000), 1)
	refused, answered := step{0, "s1", long, 200, refusal}, step{0, "s1", long, 200, answer}
	const first, rescued = `claude_refusals_total{fallback_iteration="0"} 1`, `claude_fallbacks_total{via="client",result="rescued"} 1`
	for name, c := range map[string]struct {
		steps []step
		want  []string
	}{
		"refused twice, then answered": {[]step{refused, refused, answered, answered}, []string{first, rescued, `claude_fallbacks_total 2`}},
		"overloaded in between":        {[]step{refused, {0, "s1", long, 529, "{}"}, {20 * time.Second, "s1", long, 200, answer}}, []string{first, rescued}},
		"a side request in between":    {[]step{refused, {0, "s1", question, 200, answer}, refused}, []string{first, `claude_fallbacks_total{result="rescued"} 0`}},
		"another session":              {[]step{refused, {0, "s2", long, 200, answer}}, []string{`claude_fallbacks_total 0`}},
		"the next prompt":              {[]step{refused, {20 * time.Second, "s1", long, 200, answer}}, []string{`claude_fallbacks_total 0`}},
		"another client":               {[]step{{0, "", long, 200, refusal}, {0, "", long, 200, answer}}, []string{`claude_fallbacks_total 0`}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s step
				client, meters := observed(t, roundTripFunc(func(r *http.Request) (*http.Response, error) { return respond(s.status, text(s.answer))(r) }))
				for _, s = range c.steps {
					time.Sleep(s.after)
					req := post(t.Context(), messagesURL, s.body)
					req.Header.Set("X-Claude-Code-Session-Id", s.session)
					exchange(t, client, req)
				}
				meters.Want(c.want...)
			})
		})
	}
}
