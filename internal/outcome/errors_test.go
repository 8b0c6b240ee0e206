package outcome

import (
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/wire"
)

func TestClassify(t *testing.T) {
	const (
		limited = "rate_limit_error"
		invalid = "invalid_request_error"
	)
	for _, c := range []struct {
		status       int
		sent         wire.Error
		class, cause string
	}{
		{429, wire.Error{Type: limited, Message: "Spend limit unavailable", Code: "enforced_spend_limit_reached"}, call.Infrastructure, ""},
		{429, wire.Error{Type: limited, Code: "enforced_spend_limit_reached"}, call.SpendLimit, "tier_cap"},
		{429, wire.Error{Type: limited, Message: "You have reached your API usage limits: wait."}, call.SpendLimit, "tier_cap"},
		{429, wire.Error{Type: limited, Code: "contract_spend_limit_reached"}, call.SpendLimit, "contract"},
		{400, wire.Error{Type: invalid, Message: "YOU HAVE REACHED YOUR SPECIFIED API USAGE LIMITS."}, call.SpendLimit, "org_limit"},
		{400, wire.Error{Type: invalid, Message: "You have reached your specified workspace API usage limits."}, call.SpendLimit, "workspace_limit"},
		{200, wire.Error{Type: invalid, Message: "Your credit balance is too low"}, call.SpendLimit, "credit_balance"},
		{402, wire.Error{}, call.SpendLimit, "billing"},
		{200, wire.Error{Type: "billing_error"}, call.SpendLimit, "billing"},
		{429, wire.Error{Message: "This request would exceed your monthly spend limit"}, call.SpendLimit, "billing"},
		{400, wire.Error{Type: invalid, Message: `messages.0: "Your credit balance is too low" is no role`}, call.Request, ""},
		{400, wire.Error{Type: invalid, Message: `messages.0: "spend limit unavailable" is no role`}, call.Request, ""},

		{429, wire.Error{Type: limited}, call.RateLimit, "no_retry_after"},
		{200, wire.Error{Type: limited}, call.RateLimit, ""},
		{429, wire.Error{CloudType: "RESOURCE_EXHAUSTED"}, call.RateLimit, ""},
		{200, wire.Error{CloudType: "throttlingException"}, call.RateLimit, ""},

		{529, wire.Error{Type: "overloaded_error"}, call.Infrastructure, ""},
		{502, wire.Error{}, call.Infrastructure, ""},
		{408, wire.Error{}, call.Infrastructure, ""},
		{200, wire.Error{Type: "a_later_error"}, call.Infrastructure, ""},
		{403, wire.Error{}, call.Auth, ""},
		{200, wire.Error{Type: "authentication_error"}, call.Auth, ""},
		{418, wire.Error{Type: "a_later_error"}, call.Request, ""},
		{200, wire.Error{CloudType: "validationException"}, call.Request, ""},
	} {
		if got := failureOf(wire.Head{Status: c.status}, c.sent).classify(); got.Class != c.class || got.Cause != c.cause || got.Status != c.status {
			t.Errorf("%d %+v: got %+v, want %s %s", c.status, c.sent, got, c.class, c.cause)
		}
	}
	if got := failureOf(wire.Head{Status: 429, HasRetryAfter: true}, wire.Error{Type: limited}).classify(); got.Cause != "" {
		t.Errorf("with retry-after: got %+v", got)
	}
}
