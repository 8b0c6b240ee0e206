package otlp

import (
	"errors"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The SDK's types for these are internal, and have no method to know them by.
var (
	partialSuccess = regexp.MustCompile(`(?s)^OTLP partial success: .* \((-?\d+) [a-z ]+ rejected\)$`)
	badOrTooLarge  = regexp.MustCompile(`^failed to send logs to \S+: (400|413)\b`)
)

// rejectedOf reports whether an export's error is the receiver's last word, and how many of the records it left.
// OTLP also calls a 401, 404 or 500 final. Those fault the route and not the records, which count once
// however often they are sent, so they wait for the route to be mended.
func rejectedOf(sent int64, err error) (rejected int64, final bool) {
	if match := partialSuccess.FindStringSubmatch(err.Error()); match != nil {
		rejected, _ = strconv.ParseInt(match[1], 10, 64)
		return max(rejected, 0), true
	}
	// A server that is only busy adds the time at which to try again.
	s := status.Convert(err)
	tooLarge := s.Code() == codes.ResourceExhausted && len(s.Details()) == 0
	return sent, tooLarge || s.Code() == codes.InvalidArgument || badOrTooLarge.MatchString(err.Error())
}

// isOutage reports whether the receiver could not be reached, or said to come back later.
func isOutage(err error) bool {
	code := status.Code(err)
	return errors.As(err, new(*url.Error)) || strings.Contains(err.Error(), "retry-able request failure") || code == codes.Unavailable || code == codes.ResourceExhausted
}

// retryAfter is how long the receiver asked to be left alone, or 0.
func retryAfter(err error) (delay time.Duration) {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			return info.GetRetryDelay().AsDuration()
		}
	}
	// Over HTTP the SDK keeps it in a field of an internal type, for its own retries, which would hide a failure from the queue.
	if v := reflect.ValueOf(err); v.Kind() == reflect.Struct && v.FieldByName("throttle").CanInt() {
		return time.Duration(v.FieldByName("throttle").Int())
	}
	switch wrapper := err.(type) { //nolint:errorlint // This is the walk that errors.As makes, which needs a type.
	case interface{ Unwrap() error }:
		return retryAfter(wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			delay = max(delay, retryAfter(inner))
		}
	}
	return delay
}
