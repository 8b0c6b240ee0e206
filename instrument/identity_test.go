package instrument_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/internal/call"
)

func keepRecords(t *testing.T) *[]*call.Record {
	var records []*call.Record
	t.Cleanup(call.SetProcessSink(call.SinkFunc(func(_ context.Context, r *call.Record) { records = append(records, r.Clone()) })))
	return &records
}

func TestARecordSaysWhoAskedForWhat(t *testing.T) {
	body := `{"model":"claude-opus-5","messages":[{"content":"` + prose(2<<20) + `"}],"system":"Be brief.","metadata":{"user_id":"u1"}}`
	for name, base := range map[string]http.RoundTripper{
		"answered":   respond(200, text(answer)),
		"never sent": roundTripFunc(func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") }),
	} {
		t.Run(name, func(t *testing.T) {
			records := keepRecords(t)
			client, _ := observed(t, base)
			ctx := instrument.ContextWithSession(instrument.ContextWithLabel(t.Context(), "undeclared", "yes"), "s1")
			for _, ctx := range []context.Context{ctx, instrument.ContextWithUser(ctx, "u2")} {
				req := post(ctx, messagesURL, body)
				req.Header = http.Header{"X-Api-Key": {"abc"}, "User-Agent": {"Anthropic/Go 2.19.0"}}
				if resp, err := client.Do(req); err == nil {
					must(io.ReadAll(resp.Body))
				}
			}
			first, second := (*records)[0], (*records)[1]
			want := call.Caller{
				Key: "ba7816bf8f01", User: "u1", Session: "s1", Client: "Anthropic/Go 2.19.0", Prompt: second.Prompt,
				Labels: []call.Label{{Name: "undeclared", Value: "yes"}},
			}
			if diff := cmp.Diff(want, first.Caller); diff != "" || len(first.Prompt) != 12 {
				t.Errorf("prompt %q\n%s", first.Prompt, diff)
			}
			if second.User != "u2" || first.ID == second.ID || first.Source != call.FromLibrary {
				t.Errorf("got %+v after %+v", second, first)
			}
		})
	}
}

func TestTooManyLabelsNeverCostADeclaredOne(t *testing.T) {
	records := keepRecords(t)
	client, meters := observed(t, respond(200, text(answer)), instrument.WithLabels("team"))
	ctx := instrument.ContextWithLabel(t.Context(), "team", "search")
	for i := range 100 {
		ctx = instrument.ContextWithLabel(ctx, fmt.Sprint("l", i), strings.Repeat("é", 1000))
	}
	ask(ctx, t, client)
	if labels := (*records)[0].Labels; len(labels) != call.MaxLabels || len(labels[0].Value) != call.MaxTextLength {
		t.Errorf("the record has %d labels, the first of %d bytes", len(labels), len(labels[0].Value))
	}
	meters.Want(`claude_requests_total{team="search"} 1`, `stopscope_read_limits_total{reason="labels"} 1`)
}
