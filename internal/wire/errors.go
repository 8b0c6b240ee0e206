package wire

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/stopscope/stopscope/internal/jsonscan"
)

// An Error is an error body, event or batch result, from the API or a cloud or gateway in front of it.
type Error struct {
	// Type is the API's error type; CloudType is an AWS exception name or a Google status.
	Type, CloudType string
	// Name and Status are error.code, which is a word to some senders and a status to others.
	Name   string
	Status int
	// Code is the finer reason in the error's details.
	Code string
	// Message may quote the request. It is for matching, and must never be shown.
	Message string
	// Raw is the provider's error, where a gateway gives that beside its own message.
	Raw string
}

// errorBodyFields are the members of an error body, in any platform's shape.
var errorBodyFields = fields{
	"error":   errorNode,
	"message": errorMessageNode,
	"Message": errorMessageNode,
	"__type": {String: func(d *draft, s []byte) {
		d.Error.CloudType = string(s[bytes.LastIndexByte(s, '#')+1:])
	}},
}

var (
	errorMessageNode = text(func(d *draft, s string) { d.Error.Message = s })
	errorCodeNode    = text(func(d *draft, s string) { d.Error.Code = s })
)

var errorNode = &node{
	Begin: func(d *draft) { d.Failed = true },
	Fields: fields{
		"type":    errorWord(func(d *draft, s string) { d.Error.Type = s }),
		"status":  text(func(d *draft, s string) { d.Error.CloudType = s }),
		"message": errorMessageNode,
		"code": {Int: (*draft).setErrorStatus, String: errorWord(func(d *draft, s string) {
			if n, err := strconv.ParseInt(s, 10, 64); err == nil {
				d.setErrorStatus(n)
			} else {
				d.Error.Name = s
			}
		}).String},
		"details":  {Fields: fields{"error_code": errorCodeNode}, Each: &node{Fields: fields{"reason": errorCodeNode}}},
		"metadata": {Fields: fields{"error_type": errorCodeNode, "raw": text(func(d *draft, s string) { d.Error.Raw = s })}},
	},
	// Some gateways send the message alone.
	String: errorMessageNode.String,
}

// errorWord leaves out the null that a gateway written in Python spells as a string.
func errorWord(store func(*draft, string)) *node {
	return text(func(d *draft, s string) {
		if s != "None" {
			store(d, s)
		}
	})
}

func (d *draft) setErrorStatus(n int64) {
	if http.StatusBadRequest <= n && n < 600 {
		d.Error.Status = int(n)
	}
}

var (
	quotedSchema = bodyOf(&node{Fields: fields{}})
	// gatewayWords are in what a gateway puts before the error that it quotes.
	gatewayWords = regexp.MustCompile(`(?i)^\W*$|error|exception|fail|upstream|provider|anthropic|bedrock|vertex|\b[45]\d\d\b`)
	// requestQuote is how a validation error leads up to a part of the request: by its path, or with a quotation mark.
	requestQuote = regexp.MustCompile("^([a-z_]+\\.\\d|(model|system|metadata|thinking|tool_choice)[.:])|(^|[^b])['\"`]$")
	// plainPrefix comes before a message that is passed on without its JSON.
	plainPrefix = regexp.MustCompile(`^(litellm\.\w+: |\w+Exception - |API Error: (\d{3} )?|\d{3} )+`)
)

// Quoted returns the provider's error that a gateway passes on inside e, if there is one.
func (e Error) Quoted() (Error, bool) {
	message := strings.TrimSpace(cmp.Or(e.Raw, e.Message))
	plain := message[len(plainPrefix.FindString(message)):]
	if at := strings.IndexByte(plain, '{'); at >= 0 && gatewayWords.MatchString(plain[:at]) && !requestQuote.MatchString(plain[:at]) ||
		strings.HasPrefix(plain, "b'") {
		if inner := parseQuoted(plain[max(at, 0):]); inner != (Error{}) {
			return inner, true
		}
	}
	return Error{Message: plain}, plain != strings.TrimSpace(e.Message)
}

func parseQuoted(quoted string) Error {
	var d draft
	var scanner jsonscan.Scanner[draft]
	scanner.Reset(quotedSchema)
	// Python escapes apostrophes, and the closing quote ends a message that was too long to be kept whole.
	scanner.Write(&d, []byte(strings.ReplaceAll(quoted, `\'`, `'`)+` "`))
	return d.Error
}
