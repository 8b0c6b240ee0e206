package outcome

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/wire"
)

// maxQuotes is how many gateways in a row may each quote the error before.
const maxQuotes = 3

// A failure is an error as the rules ask about it.
type failure struct {
	head      wire.Head
	errorType string
	// status is the one that the error really has, and typeStatus the one that its type stands for, or 0.
	status, typeStatus int
	// codes are all the words that name the error.
	codes []string
	// message is in lower case.
	message string
}

func failureOf(head wire.Head, sent wire.Error) *failure {
	f := &failure{head: head, errorType: catalog.Unknown, status: head.Status}
	sent.CloudType = cmp.Or(head.AWSError, sent.CloudType)
	f.take(sent)
	if head.Status < http.StatusBadRequest {
		f.status = cmp.Or(sent.Status, f.typeStatus, http.StatusInternalServerError)
	}
	for range maxQuotes {
		var ok bool
		if sent, ok = sent.Quoted(); !ok {
			break
		}
		f.take(sent)
		f.status = cmp.Or(statusOfType[strings.ToLower(typeOf(sent))], sent.Status, f.status)
	}
	return f
}

func typeOf(e wire.Error) string { return cmp.Or(e.Type, e.CloudType, e.Name) }

// take lays an error over the one that quoted it.
func (f *failure) take(e wire.Error) {
	f.errorType = cmp.Or(typeOf(e), f.errorType)
	f.typeStatus = statusOfType[strings.ToLower(f.errorType)]
	f.codes = append(f.codes, e.Type, e.Name, e.Code)
	f.message = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(e.Message)), "’", "'")
}

func (f *failure) is(statuses ...int) bool {
	return slices.Contains(statuses, f.status) || slices.Contains(statuses, f.typeStatus)
}

func (f *failure) coded(code string) bool {
	return slices.ContainsFunc(f.codes, func(c string) bool { return strings.EqualFold(c, code) })
}

func (f *failure) starts(anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(words string) bool { return strings.HasPrefix(f.message, words) })
}

// says looks only at the start of a 400, since the rest may quote the request.
func (f *failure) says(anyOf ...string) bool {
	if f.is(http.StatusBadRequest) {
		return f.starts(anyOf...)
	}
	return slices.ContainsFunc(anyOf, func(words string) bool { return strings.Contains(f.message, words) })
}

var statusInText = regexp.MustCompile(`^(?:API Error: |Repeated )?([45]\d\d)\b`)

// ClassifyText classes an error of which only a status and a text are known, as in Claude Code's
// telemetry. With a status of 0, and none at the start of the text, no response came.
func ClassifyText(status int, text string) call.Error {
	if found := statusInText.FindStringSubmatch(text); status == 0 && found != nil {
		status, _ = strconv.Atoi(found[1])
	}
	if lower := strings.ToLower(text); status == 0 && !strings.Contains(text, "{") {
		if strings.Contains(lower, "timed out") || strings.Contains(lower, "timeout") {
			return ourError("timeout", 0)
		}
		return ourError("connection_error", 0)
	}
	// Nothing is known of the headers, so none is taken to be missing.
	return failureOf(wire.Head{Status: cmp.Or(status, http.StatusOK), HasRetryAfter: true}, wire.Error{Message: text}).classify()
}
