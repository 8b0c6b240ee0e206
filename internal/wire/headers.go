package wire

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

// Head is what a response's status and headers say.
type Head struct {
	// Status is 0 when no response came.
	Status        int
	RequestID     string
	Workspace     string
	HasRetryAfter bool
	// Subscription is set when the call drew on a plan's quota, and not on the organisation's API bill.
	Subscription bool
	// PlanExhausted is set when a subscription's 5-hour or weekly limit turned the call away.
	PlanExhausted bool
	// Challenged is set when Cloudflare answered in the API's place.
	Challenged bool
	// Cached is set when a gateway answered from its own cache, and RoutedModel when it said what an alias stands for.
	Cached      bool
	RoutedModel string
	// AWSError is the name of an AWS exception.
	AWSError string
}

// HeadOf reads a response's headers.
func HeadOf(status int, h http.Header) Head {
	head := Head{
		Status:     status,
		RequestID:  First(h, "Request-Id"),
		Workspace:  First(h, "Anthropic-Workspace-Id"),
		Challenged: strings.EqualFold(First(h, "Cf-Mitigated"), "challenge"),
	}
	head.Subscription, head.Cached, head.RoutedModel = isSubscription(h), isFromGatewayCache(h), First(h, routedModelHeader)
	if head.RequestID == "" {
		head.RequestID = cmp.Or(First(h, "X-Amzn-Requestid"), First(h, "Apim-Request-Id"), First(h, "X-Request-Id"))
	}
	if status >= http.StatusBadRequest {
		head.HasRetryAfter = First(h, "Retry-After") != ""
		head.PlanExhausted = strings.EqualFold(First(h, planHeaders+"Status"), "rejected")
		name, _, _ := strings.Cut(First(h, "X-Amzn-Errortype"), ":")
		head.AWSError = name[strings.LastIndexByte(name, '#')+1:]
	}
	return head
}

// First is Header.Get for a key already in canonical form, at a third of the cost.
func First(h http.Header, key string) string {
	if values := h[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// IsRetry reports whether an Anthropic, OpenAI or AWS SDK marked the request as a retry.
func IsRetry(h http.Header) bool {
	if n, ok := Number(First(h, "X-Stainless-Retry-Count")); ok && n > 0 {
		return true
	}
	_, attempt, _ := strings.Cut(First(h, "Amz-Sdk-Request"), "attempt=")
	attempt, _, _ = strings.Cut(attempt, ";")
	n, ok := Number(strings.TrimSpace(attempt))
	return ok && n > 1
}

// Number reads a header's value as a count.
func Number(value string) (int64, bool) {
	if value == "" {
		return 0, false // A failed parse would allocate its error.
	}
	n, err := strconv.ParseInt(value, 10, 64)
	return n, err == nil && n >= 0
}
