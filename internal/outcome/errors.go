package outcome

import (
	"net/http"

	"github.com/stopscope/stopscope/internal/call"
)

// errorRules are in the order of docs/counting.md. The first that fits wins.
var errorRules = []struct {
	class, cause string
	fits         func(f *failure) bool
}{
	{call.Infrastructure, "", func(f *failure) bool { return f.says("spend limit unavailable") }},
	{call.Infrastructure, "edge_challenge", func(f *failure) bool { return f.head.Challenged }},

	{call.SpendLimit, "tier_cap", func(f *failure) bool {
		return f.coded("enforced_spend_limit_reached") || f.is(429) && f.says("you have reached your api usage limits")
	}},
	{call.SpendLimit, "contract", func(f *failure) bool { return f.coded("contract_spend_limit_reached") }},
	{call.SpendLimit, "org_limit", func(f *failure) bool {
		return f.is(400) && f.starts("you have reached your specified api usage limits")
	}},
	{call.SpendLimit, "workspace_limit", func(f *failure) bool {
		return f.is(400) && f.starts("you have reached your specified workspace api usage limits")
	}},
	{call.SpendLimit, "credit_balance", func(f *failure) bool {
		return f.is(400) && f.starts("your credit balance is too low", "credit balance is too low")
	}},
	{call.SpendLimit, "extra_usage", func(f *failure) bool {
		return f.is(400, 429) && f.starts("you're out of extra usage", "third-party apps now draw from")
	}},
	{call.SpendLimit, "gateway_budget", func(f *failure) bool {
		return f.coded("budget_exceeded") || f.starts("key limit exceeded", "budget limit exceeded", "budget has been exceeded", "exceededbudget")
	}},
	{call.SpendLimit, "billing", func(f *failure) bool {
		return f.is(402) || f.is(429) && f.says("spend limit", "spending limit") && f.says("reached", "exceed") ||
			f.is(403) && f.says("invalid_payment_instrument") || f.coded("billing_disabled")
	}},

	{call.RateLimit, "plan_limit", func(f *failure) bool { return f.head.Status == 429 && f.head.PlanExhausted }},
	{call.RateLimit, "no_retry_after", func(f *failure) bool {
		return f.head.Status == 429 && f.errorType == "rate_limit_error" && !f.head.HasRetryAfter
	}},
	{call.RateLimit, "", func(f *failure) bool { return f.is(429) }},

	{call.Infrastructure, "", func(f *failure) bool { return f.status >= 500 || f.typeStatus >= 500 || f.is(408, 424) }},

	{call.Auth, "org_disabled", func(f *failure) bool {
		return f.coded("organization_on_hold") || f.says("this organization has been disabled")
	}},
	{call.Auth, "", func(f *failure) bool { return f.is(401, 403) }},
}

// statusOfType is the status that each type of error stands for, whatever status it came with.
// AWS changes the case of its names inside a stream, so keys are in lower case.
var statusOfType = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
	"not_found_error": 404, "conflict_error": 409, "request_too_large": 413, "rate_limit_error": 429,
	"api_error": 500, "timeout_error": 504, "overloaded_error": 529,

	"validationexception": 400, "accessdeniedexception": 403, "resourcenotfoundexception": 404,
	"modeltimeoutexception": 408, "modelerrorexception": 424, "modelstreamerrorexception": 424,
	"throttlingexception": 429, "servicequotaexceededexception": 429, "modelnotreadyexception": 429,

	"invalid_argument": 400, "unauthenticated": 401, "permission_denied": 403, "not_found": 404, "resource_exhausted": 429,

	"throttling_error": 429, "ratelimitreached": 429, "rate_limit_exceeded": 429, "invalid_prompt": 400, "context_length_exceeded": 400,
}

func (f *failure) classify() call.Error {
	e := call.Error{Class: call.Request, Type: f.errorType, Status: f.head.Status}
	for _, rule := range errorRules {
		if rule.fits(f) {
			e.Class, e.Cause = rule.class, rule.cause
			break
		}
	}
	return e
}

// isRefusal reports whether a gateway has dressed the model's refusal as an error, as OpenRouter may.
func (f *failure) isRefusal() bool { return f.coded(call.StopRefusal) }

// malformed is a request that net/http would not send.
var malformed = call.Error{Class: call.Request, Type: "malformed_request"}

func ourError(errorType string, status int) call.Error {
	return call.Error{Class: call.Infrastructure, Type: errorType, Status: min(status, http.StatusOK)}
}
