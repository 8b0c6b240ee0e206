package sim

import "net/http"

// A Failure is an error that the API or a gateway sends, with the class and cause that it really has.
type Failure struct {
	Status int
	// Type is empty for a gateway's HTML page.
	Type, Code, Message string
	RetryAfter          bool
	// Header is one more that comes with it, as "Name: value".
	Header       string
	Class, Cause string
}

// Retried reports whether an official SDK sends the request again after this status.
func (f *Failure) Retried() bool {
	return f.Status >= 500 || f.Status == http.StatusTooManyRequests || f.Status == http.StatusConflict
}

// The failures that callers pick by name.
var (
	Overloaded  = &Failure{Status: 529, Type: "overloaded_error", Message: "Overloaded", Class: "infrastructure"}
	ServerError = &Failure{Status: 500, Type: "api_error", Message: "Internal server error", Class: "infrastructure"}
	BadGateway  = &Failure{Status: 502, Class: "infrastructure"}
	RateLimited = &Failure{Status: 429, Type: "rate_limit_error", RetryAfter: true, Class: "rate_limit",
		Message: "This request would exceed the rate limit for your organization."}
	BadKey     = &Failure{Status: 401, Type: "authentication_error", Message: "invalid x-api-key", Class: "auth"}
	Forbidden  = &Failure{Status: 403, Type: "permission_error", Message: "This key may not use the resource.", Class: "auth"}
	BadRequest = &Failure{Status: 400, Type: "invalid_request_error", Message: "messages: at least one message is required", Class: "request"}
	TooLarge   = &Failure{Status: 413, Type: "request_too_large", Message: "Request exceeds the maximum size.", Class: "request"}
	TierCap    = &Failure{Status: 429, Type: "rate_limit_error", Code: "enforced_spend_limit_reached", Class: "spend_limit", Cause: "tier_cap",
		Message: "You have reached your API usage limits: your organization has crossed its monthly API usage threshold, " +
			"set based on your organization's API tier."}
	WorkspaceLimit = &Failure{Status: 400, Type: "invalid_request_error", Class: "spend_limit", Cause: "workspace_limit",
		Message: "You have reached your specified workspace API usage limits."}
)

// Failures lists every failure that can come as an HTTP status.
var Failures = []*Failure{
	Overloaded, ServerError, BadGateway, RateLimited, BadKey, Forbidden, BadRequest, TooLarge, TierCap, WorkspaceLimit,
	{Status: 503, Type: "overloaded_error", Message: "Overloaded", Class: "infrastructure"},
	{Status: 504, Type: "timeout_error", Message: "Request timed out.", Class: "infrastructure"},
	{Status: 429, Type: "billing_error", Message: "spend limit unavailable", Class: "infrastructure"},
	{Status: 429, Type: "rate_limit_error", Message: "Rate limited", Class: "rate_limit", Cause: "no_retry_after"},
	{Status: 429, Type: "rate_limit_error", Code: "ramp_limit_exceeded", Message: "Usage grew too fast.", RetryAfter: true, Class: "rate_limit"},
	{Status: 403, Class: "auth"},
	{Status: 404, Type: "not_found_error", Message: "Not found", Class: "request"},
	{Status: 409, Type: "conflict_error", Message: "Conflict", Class: "request"},
	{Status: 400, Type: "invalid_request_error", Message: `unexpected key "Your credit balance is too low"`, Class: "request"},
	{Status: 429, Type: "rate_limit_error", Code: "contract_spend_limit_reached", Message: "Limit reached.", Class: "spend_limit", Cause: "contract"},
	{Status: 400, Type: "invalid_request_error", Message: "You have reached your specified API usage limits.", Class: "spend_limit", Cause: "org_limit"},
	{Status: 400, Type: "invalid_request_error", Class: "spend_limit", Cause: "credit_balance",
		Message: "Your credit balance is too low to access the Anthropic API."},
	{Status: 402, Type: "billing_error", Message: "The payment failed.", Class: "spend_limit", Cause: "billing"},
	{Status: 429, Type: "billing_error", Message: "spend limit reached", RetryAfter: true, Class: "spend_limit", Cause: "billing"},
	{Status: 400, Type: "invalid_request_error", Message: "You're out of extra usage.", Class: "spend_limit", Cause: "extra_usage"},
	{Status: 429, Type: "budget_exceeded", Message: "Budget has been exceeded!", Class: "spend_limit", Cause: "gateway_budget"},
	{Status: 400, Type: "invalid_request_error", Class: "spend_limit", Cause: "credit_balance",
		Message: `AnthropicException - {"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`},
	{Status: 429, Type: "rate_limit_error", Message: "Rate limited", Header: "Anthropic-Ratelimit-Unified-Status: rejected", Class: "rate_limit", Cause: "plan_limit"},
	{Status: 400, Type: "invalid_request_error", Message: "This organization has been disabled.", Class: "auth", Cause: "org_disabled"},
	{Status: 403, Header: "Cf-Mitigated: challenge", Class: "infrastructure", Cause: "edge_challenge"},
}

var (
	throttled   = &Failure{Status: 429, Type: "ThrottlingException", Message: "Too many tokens, please wait.", Class: "rate_limit"}
	unavailable = &Failure{Status: 503, Type: "ServiceUnavailableException", Message: "Try again.", Class: "infrastructure"}
)

// BedrockFailures are Converse's.
var BedrockFailures = []*Failure{
	throttled, unavailable,
	{Status: 400, Type: "ValidationException", Message: "The request is not valid.", Class: "request"},
	{Status: 400, Type: "ServiceQuotaExceededException", Message: "Quota exceeded.", Class: "rate_limit"},
	{Status: 403, Type: "AccessDeniedException", Message: "No access to the model.", Class: "auth"},
	{Status: 403, Type: "AccessDeniedException", Message: "Denied due to INVALID_PAYMENT_INSTRUMENT.", Class: "spend_limit", Cause: "billing"},
	{Status: 408, Type: "ModelTimeoutException", Message: "The model took too long.", Class: "infrastructure"},
	{Status: 424, Type: "ModelErrorException", Message: "The model failed.", Class: "infrastructure"},
}

// canInterrupt reports whether the failure also comes inside a stream that began with 200.
func (f *Failure) canInterrupt() bool {
	return f == Overloaded || f == ServerError || f == RateLimited || f == throttled || f == unavailable
}
