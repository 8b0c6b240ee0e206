package outcome

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/wire"
)

func judgeBody(status int, body string) Verdict {
	var r wire.Response
	r.Write([]byte(body))
	return Judge(Exchange{Operation: call.OpMessages, Head: wire.Head{Status: status, HasRetryAfter: true}, Message: r.Message()}, Billing{})
}

func errorBody(errorType, message string) string {
	return `{"type":"error","error":{"type":"` + errorType + `","message":` + strconv.Quote(message) + `}}`
}

func TestErrorsThroughGateways(t *testing.T) {
	const invalid = "invalid_request_error"
	noCredit := errorBody(invalid, "Your credit balance is too low.")
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{400, errorBody("None", noCredit), "spend_limit credit_balance invalid_request_error"},
		{500, errorBody("api_error", "litellm.APIConnectionError: AnthropicException - b'"+noCredit+"'"), "spend_limit credit_balance invalid_request_error"},
		{400, errorBody(invalid, "Upstream said: "+errorBody(invalid, "AnthropicException - "+noCredit)), "spend_limit credit_balance invalid_request_error"},
		{400, errorBody(invalid, errorBody(invalid, "Your credit balance is too low. "+strings.Repeat("x", 2000))), "spend_limit credit_balance invalid_request_error"},
		{400, errorBody(invalid, "litellm.BadRequestError: AnthropicException - Your credit balance is too low."), "spend_limit credit_balance invalid_request_error"},
		{400, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":` + strconv.Quote(noCredit) + `}}}`, "spend_limit credit_balance invalid_request_error"},
		{400, errorBody(invalid, errorBody("overloaded_error", "Overloaded")), "infrastructure  overloaded_error"},
		{500, errorBody("None", "Error: "+errorBody("rate_limit_error", "Slow down")), "rate_limit  rate_limit_error"},
		{403, errorBody("permission_error", `BedrockException - {"message":"Denied due to INVALID_PAYMENT_INSTRUMENT"}`), "spend_limit billing permission_error"},
		{429, errorBody("rate_limit_error", "You’re out of extra usage."), "spend_limit extra_usage rate_limit_error"},
		{400, errorBody("budget_exceeded", "Over."), "spend_limit gateway_budget budget_exceeded"},
		{403, `{"error":{"code":403,"message":"Budget limit exceeded"}}`, "spend_limit gateway_budget unknown"},
		{400, `{"error":{"type":"invalid_request_error","details":{"error_code":"organization_on_hold"}}}`, "auth org_disabled invalid_request_error"},
		{200, `{"error":{"code":"402","type":"None"}}`, "spend_limit billing unknown"},
		{200, `{"error":{"code":7}}`, "infrastructure  unknown"},

		// What a validation error quotes is the request.
		{400, errorBody(invalid, "messages.0.content.0.is_error: not a boolean: "+noCredit), "request  invalid_request_error"},
		{400, errorBody(invalid, "Unexpected role "+noCredit), "request  invalid_request_error"},
		{400, errorBody(invalid, "Validation error near '"+noCredit+"'"), "request  invalid_request_error"},
		{400, errorBody(invalid, "AnthropicException - "+errorBody(invalid, "system: "+noCredit)), "request  invalid_request_error"},
		{400, errorBody(invalid, "tools.0: This organization has been disabled"), "request  invalid_request_error"},
		{403, errorBody("permission_error", "This key has no limit exceeded flag"), "auth  permission_error"},
	} {
		e := judgeBody(c.status, c.body).Error
		if got := fmt.Sprint(e.Class, " ", e.Cause, " ", e.Type); got != c.want || e.Status != c.status {
			t.Errorf("%d %.300s: got %+v, want %s", c.status, c.body, e, c.want)
		}
	}
}

func TestARefusalDressedAsAnErrorIsARefusal(t *testing.T) {
	v := judgeBody(403, `{"error":{"code":403,"message":"Declined","metadata":{"error_type":"refusal"}}}`)
	if v.Outcome != call.Completed || v.StopReason != call.StopRefusal || len(v.Refusals) != 1 || v.Error != (call.Error{}) {
		t.Errorf("got %+v", v)
	}
}

func TestAnswersWithoutUsage(t *testing.T) {
	const text, none = `"content":[{"type":"text"}],`, `"content":[],`
	for fields, want := range map[string]string{
		text + `"usage":null`: "no_usage false",
		text + `"usage":{"input_tokens":0,"output_tokens":0}`:  "no_usage false",
		none + `"usage":{"input_tokens":9,"output_tokens":-5}`: "no_usage false",
		none + `"usage":{"input_tokens":9,"output_tokens":0}`:  " true",
		text + `"usage":{"input_tokens":9,"output_tokens":0}`:  " false",
	} {
		if v := judgeBody(200, `{"stop_reason":"max_tokens",`+fields+`}`); fmt.Sprint(v.Anomaly, " ", v.CacheWarm) != want {
			t.Errorf("%s: got %+v, want %q", fields, v, want)
		}
	}
}

func TestTheManualHasEachRuleInOrderAndAdviceForEachCause(t *testing.T) {
	manual := func(page string) string {
		text, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	var rules, rows []string
	for _, rule := range errorRules {
		rules = append(rules, rule.class+" "+rule.cause)
		if rule.cause != "" && (!slices.Contains(catalog.Cause.Values, rule.cause) || !strings.Contains(manual("runbooks.md"), "`"+rule.cause+"`")) {
			t.Errorf("%s is missing from the catalogue or the runbooks", rule.cause)
		}
	}
	_, table, _ := strings.Cut(manual("counting.md"), "| `class` | `cause` |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| `?(\\w*)").FindAllStringSubmatch(table, -1) {
		rows = append(rows, row[1]+" "+row[2])
	}
	if rules = append(rules, call.Request+" "); !slices.Equal(rules, rows) {
		t.Errorf("the rules are\n%q\nbut the manual has\n%q", rules, rows)
	}
}
