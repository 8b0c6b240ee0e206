package instrument_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func stoppedWithToken(reason, kind, token string) string {
	return fmt.Sprintf(`{"type":"message","model":"claude-fable-5-2","content":[],"usage":{"input_tokens":9,"output_tokens":4},`+
		`"stop_details":{"category":"cyber","resumption":{"token":%q,"type":%q}},"stop_reason":%q}`, token, kind, reason)
}

// inTurn answers each request with the next body.
func inTurn(bodies ...string) roundTripFunc {
	return func(r *http.Request) (*http.Response, error) {
		must(io.Copy(io.Discard, r.Body))
		body := bodies[0]
		bodies = bodies[1:]
		return respond(200, text(body))(r)
	}
}

func TestOnlyARefusalsResumptionTokenMakesARescue(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	client, meters := observed(t, inTurn(
		stoppedWithToken("refusal", "available_on_other_model", "a/b="+long), stoppedWithToken("server_timeout", "available", "c"+long), answer, answer, answer,
	))
	// Each language's JSON escapes the token in its own way.
	for _, token := range []string{"", "", "c" + long, "", `a\/b\u003d` + long} {
		exchange(t, client, post(t.Context(), messagesURL, `{"model":"claude-opus-4-8","messages":[],"resumption":{"type":"enabled","token":"`+token+`"}}`))
	}
	meters.Want(`claude_refusals_total 1`, `claude_fallbacks_total 1`, `claude_fallbacks_total{via="client",result="rescued"} 1`)
}

func TestAnAnswerWithATokenIsNotCutOff(t *testing.T) {
	client, meters := observed(t, inTurn(stoppedWithToken("max_tokens", "available", "PRIVATE"), stoppedWithToken("max_tokens", "unavailable", "")))
	ask(t.Context(), t, client)
	ask(t.Context(), t, client)
	meters.Want(`claude_stop_reasons_total{stop_reason="max_tokens",resumable="true"} 1`, `claude_stop_reasons_total{stop_reason="max_tokens",resumable=""} 1`)
}
