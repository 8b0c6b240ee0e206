package claudecode

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/source/otelattr"
)

// play sends events written as `name key=value … error=text`.
// "wait" lets time pass.
func play(t *testing.T, steps ...string) (records []*call.Record) {
	var mu sync.Mutex
	r := New(Config{Labels: []string{"team"}, Sink: call.SinkFunc(func(_ context.Context, r *call.Record) {
		mu.Lock()
		defer mu.Unlock()
		records = append(records, r.Clone())
	})})
	resource, start := pcommon.NewResource(), time.Now().Add(-time.Minute)
	_ = resource.Attributes().FromRaw(map[string]any{"service.name": "claude-code", "service.version": "2.1.358", "team": "web", "host.name": "PRIVATE"})
	for _, step := range steps {
		step, errorText, _ := strings.Cut(step, " error=")
		words := strings.Fields(step)
		if words[0] == "wait" {
			d, _ := time.ParseDuration(words[1])
			time.Sleep(d)
			continue
		}
		log := plog.NewLogRecord()
		log.Body().SetStr("claude_code." + words[0])
		_ = log.Attributes().FromRaw(map[string]any{
			"session.id": "s1", "user.email": "a@example.com", "prompt.id": "p1", "query_source": "main", "model": "claude-opus-5",
			"input_tokens": 1000, "error": errorText, "prompt": "PRIVATE", "tool_input": "PRIVATE",
		})
		for _, pair := range words[1:] {
			name, value, _ := strings.Cut(pair, "=")
			log.Attributes().PutStr(name, value)
		}
		sequence := otelattr.Map(log.Attributes()).Count("event.sequence")
		log.SetTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(sequence) * time.Second)))
		r.Read(t.Context(), resource, log)
	}
	time.Sleep(time.Hour)
	mu.Lock()
	defer mu.Unlock()
	return records
}

func summary(r *call.Record) string {
	s := fmt.Sprintln(r.Outcome, r.StopReason, r.Anomaly, r.Error.Class, r.Error.Type, r.Error.Cause, r.Fallback.Via, r.Fallback.Result)
	for _, a := range r.Attempts {
		s += fmt.Sprintln("|", a.Model.Name, a.Kind, a.Category, a.Tokens[call.Input])
	}
	return strings.Join(strings.Fields(s), " ")
}

func TestEventsBecomeRecords(t *testing.T) {
	const (
		refusal, refusedRequest = "api_refusal request_id=r1 event.sequence=1 category=cyber", "api_request request_id=r1 event.sequence=2"
		next                    = "api_request request_id=r2 event.sequence=3 output_tokens=5"
		refused, answered       = "completed refusal | claude-opus-5 refused cyber 1000", "completed unknown | claude-opus-5 answer 1000"
		rescued                 = "completed unknown client rescued | claude-opus-5 answer 1000"
	)
	for name, c := range map[string]struct{ steps, want []string }{
		"in two exports":             {[]string{refusal, "wait 10s", refusedRequest}, []string{refused}},
		"out of order":               {[]string{next, refusedRequest, "wait 1s", refusal}, []string{refused, rescued}},
		"sent again":                 {[]string{refusal, refusedRequest, "wait 1m", refusal, refusedRequest}, []string{refused}},
		"the tokens never come":      {[]string{refusal, next}, []string{"completed refusal no_usage | claude-opus-5 refused cyber 0", rescued}},
		"only one call is a rescue":  {[]string{refusal, refusedRequest, next, "api_request request_id=r3 event.sequence=4"}, []string{refused, rescued, answered}},
		"a side request is no retry": {[]string{refusal, refusedRequest, next + " query_source=title"}, []string{refused, answered}},
		"nor is the next prompt":     {[]string{refusal, refusedRequest, next + " prompt.id=p2"}, []string{refused, answered}},
		"the API hands over": {
			[]string{"api_refusal request_id=r1 server_fallback_hop=true has_category=false", "wait 5m", refusedRequest + " model=claude-opus-4-8"},
			[]string{"completed unknown server rescued | claude-opus-5 refused unknown 0 | claude-opus-4-8 answer 1000"}},
		"other events":          {[]string{"user_prompt", "tool_result", "api_retries_exhausted"}, nil},
		"an overload":           {[]string{"api_error error=Repeated 529 Overloaded errors"}, []string{"error infrastructure unknown"}},
		"a 429 is a rate limit": {[]string{`api_error error=429 {"error":{"type":"rate_limit_error"}}`}, []string{"error rate_limit rate_limit_error"}},
		"a spend limit":         {[]string{"api_error status_code=400 error=Your credit balance is too low PRIVATE"}, []string{"error spend_limit unknown credit_balance"}},
		"inside a stream":       {[]string{`api_error error={"error":{"type":"overloaded_error"}}`}, []string{"error infrastructure overloaded_error"}},
		"no response": {
			[]string{"api_error event.sequence=1 status_code=undefined error=Connection error.", "api_error event.sequence=2 error=Request timed out.", "api_error event.sequence=3 error=Request was aborted."},
			[]string{"error infrastructure connection_error", "error infrastructure timeout", "canceled"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var got []string
				for _, r := range play(t, c.steps...) {
					got = append(got, summary(r))
					if text, _ := json.Marshal(r); strings.Contains(string(text), "PRIVATE") {
						t.Errorf("the record holds content: %s", text)
					}
					want := call.Caller{Job: "claude-code", Version: "2.1.358", Client: "claude-cli/2.1.358", User: "a@example.com", Session: "s1", Labels: []call.Label{{Name: "team", Value: "web"}}}
					if diff := cmp.Diff(want, r.Caller); diff != "" {
						t.Error(diff)
					}
				}
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}
