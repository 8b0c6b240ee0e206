package wire

import (
	"math"
	"net/http"
	"strconv"
	"strings"
)

// A RateLimit is the state of one limit. The figures are left as text for [Number],
// since most are replaced by the next response's before anyone asks.
type RateLimit struct {
	Resource         string
	Limit, Remaining string
}

var rateLimitHeaders = [...]RateLimit{
	limitHeaders("requests", "Ratelimit-Requests"),
	limitHeaders("tokens", "Ratelimit-Tokens"),
	limitHeaders("input_tokens", "Ratelimit-Input-Tokens"),
	limitHeaders("output_tokens", "Ratelimit-Output-Tokens"),
	limitHeaders("priority_input_tokens", "Priority-Input-Tokens"),
	limitHeaders("priority_output_tokens", "Priority-Output-Tokens"),
	limitHeaders("fast_input_tokens", "Fast-Input-Tokens"),
	limitHeaders("fast_output_tokens", "Fast-Output-Tokens"),
}

func limitHeaders(resource, stem string) RateLimit {
	return RateLimit{resource, "Anthropic-" + stem + "-Limit", "Anthropic-" + stem + "-Remaining"}
}

const planHeaders = "Anthropic-Ratelimit-Unified-"

// A planWindow is one of a subscription's quotas. Its headers give only the share that is used.
type planWindow struct{ resource, utilization, status string }

var planWindows = [...]planWindow{windowOf("5h"), windowOf("7d"), windowOf("7d_sonnet"), windowOf("7d_opus")}

func windowOf(name string) planWindow {
	return planWindow{"plan_" + name, planHeaders + name + "-Utilization", planHeaders + name + "-Status"}
}

// percentLeft returns "" if the headers do not say.
func (w *planWindow) percentLeft(h http.Header) string {
	if strings.EqualFold(First(h, w.status), "rejected") {
		return "0"
	}
	text := First(h, w.utilization)
	if text == "" {
		return ""
	}
	used, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(used) || used < 0 {
		return ""
	}
	if used <= 2 { // A fraction, which overage takes past 1. Anything larger is a percentage already.
		used *= 100
	}
	return strconv.Itoa(int(math.Round(max(0, 100-used))))
}

// isSubscription goes by a plan's quota headers. The Claude apps gateway reports a developer's spend cap in some of them, as overage.
func isSubscription(h http.Header) bool {
	for i := range planWindows {
		if First(h, planWindows[i].utilization) != "" || First(h, planWindows[i].status) != "" {
			return true
		}
	}
	return First(h, planHeaders+"Status") != "" && First(h, planHeaders+"Representative-Claim") != "overage"
}

// RateLimits has a slot for each limit. One with no Resource was not sent.
type RateLimits [len(rateLimitHeaders) + len(planWindows)]RateLimit

// Read takes each limit whose remainder is in the headers, and reports whether there was any.
func (limits *RateLimits) Read(h http.Header) (found bool) {
	for i := range rateLimitHeaders {
		names := &rateLimitHeaders[i]
		if remaining := First(h, names.Remaining); remaining != "" {
			limits[i], found = RateLimit{names.Resource, First(h, names.Limit), remaining}, true
		}
	}
	for i := range planWindows {
		if left := planWindows[i].percentLeft(h); left != "" {
			limits[len(rateLimitHeaders)+i], found = RateLimit{planWindows[i].resource, "100", left}, true
		}
	}
	return found
}
