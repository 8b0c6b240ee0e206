package outcome

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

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
