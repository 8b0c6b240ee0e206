package outcome

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/wire"
)

func ourError(errorType string, status int) call.Error {
	return call.Error{Class: call.Infrastructure, Type: errorType, Status: min(status, http.StatusOK)}
}

// usualStatus is the status that a type comes with when it is not inside a 200.
// AWS changes the case of its names inside a stream, so keys are in lower case.
var usualStatus = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
	"not_found_error": 404, "conflict_error": 409, "request_too_large": 413, "rate_limit_error": 429,
	"api_error": 500, "timeout_error": 504, "overloaded_error": 529,

	"validationexception": 400, "accessdeniedexception": 403, "resourcenotfoundexception": 404, "throttlingexception": 429,

	"invalid_argument": 400, "unauthenticated": 401, "permission_denied": 403, "not_found": 404, "resource_exhausted": 429,
}

func classify(head wire.Head, sent wire.Error) call.Error {
	e := call.Error{Type: cmp.Or(sent.Type, head.AWSError, sent.CloudType, catalog.Unknown), Status: head.Status}
	byType := usualStatus[strings.ToLower(e.Type)]
	status := head.Status
	if status == http.StatusOK {
		status = cmp.Or(byType, http.StatusInternalServerError)
	}
	is := func(code int) bool { return status == code || byType == code }
	// A 400 may quote the request, so only its start is the API's own words.
	message := strings.ToLower(strings.TrimSpace(sent.Message))
	starts := func(words string) bool { return strings.HasPrefix(message, words) }
	says := func(words string) bool { return starts(words) || !is(400) && strings.Contains(message, words) }

	e.Class = call.SpendLimit
	switch {
	case says("spend limit unavailable"):
		e.Class = call.Infrastructure
	case sent.Code == "enforced_spend_limit_reached", status == 429 && says("you have reached your api usage limits"):
		e.Cause = "tier_cap"
	case sent.Code == "contract_spend_limit_reached":
		e.Cause = "contract"
	case status == 400 && starts("you have reached your specified api usage limits"):
		e.Cause = "org_limit"
	case status == 400 && starts("you have reached your specified workspace api usage limits"):
		e.Cause = "workspace_limit"
	case status == 400 && starts("your credit balance is too low"):
		e.Cause = "credit_balance"
	case is(402), status == 429 && (says("spend limit") || says("spending limit")) && (says("reached") || says("exceed")):
		e.Cause = "billing"
	case is(429):
		e.Class = call.RateLimit
		if head.Status == 429 && e.Type == "rate_limit_error" && !head.HasRetryAfter {
			e.Cause = "no_retry_after"
		}
	case status >= 500, byType >= 500, is(408):
		e.Class = call.Infrastructure
	case is(401), is(403):
		e.Class = call.Auth
	default:
		e.Class = call.Request
	}
	return e
}
