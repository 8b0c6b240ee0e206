package claudecode

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/wire"
)

// maxErrorText is as much of an error as the rules look at.
const maxErrorText = 2 << 10

var (
	// statusFirst is how the SDK starts an error's text, and Claude Code the one that ends its retries.
	statusFirst = regexp.MustCompile(`^(?:API Error: |Repeated )?([45]\d\d)\b:? *`)
	timedOut    = regexp.MustCompile(`(?i)timed out|timeout`)
	aborted     = regexp.MustCompile(`(?i)^(API Error: )?request was aborted`)
)

// failureOf rebuilds the exchange behind an api_error, which has only a text and sometimes a status.
// The text is for the rules to match, and goes no further.
func failureOf(status int, text string) outcome.Exchange {
	text = strings.Clone(text[:min(len(text), maxErrorText)])
	if match := statusFirst.FindStringSubmatch(text); match != nil {
		said, _ := strconv.Atoi(match[1])
		status, text = cmp.Or(status, said), text[len(match[0]):]
	}
	// Whether a 429 had a retry-after header is not known, and its absence would suggest a spend limit.
	x := outcome.Exchange{Head: wire.Head{Status: status, HasRetryAfter: true}, Message: &wire.Message{Error: wire.Error{Message: text}}}
	var body wire.Response
	if strings.HasPrefix(text, "{") {
		body.Write([]byte(text))
	}
	switch quoted := body.Message(); {
	case quoted.Failed:
		x.Message = &wire.Message{Failed: true, Error: quoted.Error}
		x.Head.Status = cmp.Or(status, http.StatusOK) // With no status, it came inside a stream.
	case status != 0:
		x.Message.Failed = true
	case aborted.MatchString(text):
		x.Ending = outcome.Abandoned
	case timedOut.MatchString(text):
		x.Ending = outcome.TimedOut
	}
	return x
}
