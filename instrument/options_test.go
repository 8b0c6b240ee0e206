package instrument_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stopscope/stopscope/instrument"
)

func TestEventReachesHandlerLogSpanAndExemplar(t *testing.T) {
	for body, c := range map[string]struct {
		status int
		metric string
		want   instrument.Event
		logged string
	}{
		refusal: {200, "claude.refusals",
			instrument.Event{Kind: "refusal", Category: "cyber", Phase: "before_output", Billed: "false", Result: "returned"},
			`{"level":"warn","event":"refusal","provider":"anthropic","operation":"messages","model":"claude-opus-5","workspace":"wrkspc_1",` +
				`"category":"cyber","phase":"before_output","billed":"false","result":"returned","request_id":"req_1","trace_id":"TRACE",` +
				`"label.team":"search","fallback_iteration":0,"message":"a model declined"}`},
		spendLimit: {429, "claude.errors",
			instrument.Event{Kind: "spend_limit", ErrorType: "rate_limit_error", Cause: "tier_cap", Status: 429},
			`{"level":"error","event":"spend_limit","provider":"anthropic","operation":"messages","model":"claude-opus-5","workspace":"wrkspc_1",` +
				`"type":"rate_limit_error","cause":"tier_cap","request_id":"req_1","trace_id":"TRACE",` +
				`"label.team":"search","status":429,"message":"a spend limit is reached"}`},
	} {
		t.Run(c.want.Kind, func(t *testing.T) {
			var log bytes.Buffer
			var events []instrument.Event
			client, meters := observed(t, respond(c.status, text(body), "request-id", "req_1", "anthropic-workspace-id", "wrkspc_1"),
				instrument.WithLabels("team"), instrument.WithLogger(zerolog.New(&log)),
				instrument.WithEventHandler(func(_ context.Context, e instrument.Event) { events = append(events, e) }))
			spans := tracetest.NewSpanRecorder()
			ctx, span := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test").Start(t.Context(), "work")
			ask(instrument.ContextWithLabel(ctx, "team", "search"), t, client)
			span.End()

			want, traceID := c.want, span.SpanContext().TraceID()
			want.Time, want.Provider, want.Operation, want.Model, want.Workspace = time.Now(), "anthropic", "messages", "claude-opus-5", "wrkspc_1"
			want.Labels, want.RequestID, want.TraceID = map[string]string{"team": "search"}, "req_1", traceID.String()
			if diff := cmp.Diff([]instrument.Event{want}, events, cmpopts.EquateApproxTime(time.Minute)); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(strings.Replace(c.logged, "TRACE", traceID.String(), 1)+"\n", log.String()); diff != "" {
				t.Error(diff)
			}
			if got := spans.Ended()[0].Events(); len(got) != 1 || got[0].Name != "claude."+want.Kind {
				t.Errorf("the span has events %v", got)
			}
			var exemplars []metricdata.Exemplar[int64]
			for _, m := range meters.Collect() {
				if m.Name == c.metric {
					exemplars = m.Data.(metricdata.Sum[int64]).DataPoints[0].Exemplars
				}
			}
			if len(exemplars) != 1 || !bytes.Equal(exemplars[0].TraceID, traceID[:]) {
				t.Errorf("%s has exemplars %v", c.metric, exemplars)
			}
		})
	}
}

func TestLoggerFromTheContext(t *testing.T) {
	var log bytes.Buffer
	client, _ := observed(t, respond(200, text(refusal)))
	ask(zerolog.New(&log).WithContext(t.Context()), t, client)
	if !strings.Contains(log.String(), `"category":"cyber"`) {
		t.Errorf("logged %q", log.String())
	}
}

func TestSlog(t *testing.T) {
	var log bytes.Buffer
	client, _ := observed(t, respond(429, text(spendLimit)), instrument.WithSlog(slog.New(slog.NewTextHandler(&log, nil))))
	ask(t.Context(), t, client)
	const want = ` level=ERROR msg="a spend limit is reached" event=spend_limit provider=anthropic operation=messages model=claude-opus-5 type=rate_limit_error cause=tier_cap status=429` + "\n"
	if !strings.HasSuffix(log.String(), want) {
		t.Errorf("logged %q", log.String())
	}
}

func TestBilledCategoriesCanChange(t *testing.T) {
	for category, billed := range map[string]string{"cyber": "true", "bio": "false", "frontier_llm": "true", "later": "unknown"} {
		client, meters := observed(t, respond(200, text(strings.Replace(refusal, "cyber", category, 1))),
			instrument.WithBilledCategories("cyber"), instrument.WithFreeCategories("bio"))
		ask(t.Context(), t, client)
		cost := "0.000015"
		if billed == "false" {
			cost = "0"
		}
		meters.Want(`claude_refusals_total{billed="`+billed+`"} 1`, `claude_cost_usd_total{kind="refused"} `+cost)
	}
}

func TestOwnPricesAndProvider(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(path, []byte("providers: {aws.bedrock: {claude-opus-5: {output: 1000000}}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	client, meters := observed(t, respond(200, text(answer)), instrument.WithPrices(must(instrument.LoadPrices(path))), instrument.WithProvider("aws.bedrock"))
	ask(t.Context(), t, client)
	meters.Want(`claude_cost_usd_total{provider="aws.bedrock",type="output"} 4`, `claude_cost_usd_total{type="input"} 0.000015`)
}

func TestOnlyDeclaredLabelsAreRecorded(t *testing.T) {
	var refused []string
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { refused = append(refused, err.Error()) }))
	defer otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))
	client, meters := observed(t, respond(200, text(answer)), instrument.WithLabels("team", "model", "job", "feature"))
	if len(refused) != 2 {
		t.Errorf("reported %q", refused)
	}
	ctx := t.Context()
	for _, pair := range [][2]string{{"team", "first"}, {"team", "search"}, {"model", "x"}, {"user", "x"}} {
		ctx = instrument.ContextWithLabel(ctx, pair[0], pair[1])
	}
	ask(ctx, t, client)
	ask(instrument.ContextWithLabel(t.Context(), "feature", "bad\xffbytes"), t, client)
	meters.Want(`claude_tokens_total{team="search",feature="",user="",model="claude-opus-5"} 7`,
		`claude_stop_reasons_total{team="",feature="other"} 1`, `stopscope_label_overflow_total{label="feature"} 1`)
}

// A pause is an empty reader that takes its time.
type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}

func TestGenAIHistograms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := strings.NewReplacer("claude-opus-5", "claude-haiku-4-5-20251001", `"input_tokens":3`, `"input_tokens":3,"cache_read_input_tokens":40`).Replace(streamStart)
		client, meters := observed(t, respond(200, func() io.Reader {
			return io.MultiReader(pause(2*time.Second), strings.NewReader(start), pause(10*time.Minute), strings.NewReader(streamEnd))
		}))
		req := post(t.Context(), messagesURL, `{"model":"claude-haiku-4-5"}`)
		exchange(t, client, req)
		const labels = `gen_ai_operation_name="chat",gen_ai_provider_name="anthropic",gen_ai_request_model="claude-haiku-4-5",gen_ai_response_model="claude-haiku-4-5-20251001"`
		meters.Want(
			`gen_ai_client_operation_time_to_first_chunk_seconds_sum{`+labels+`} 2`,
			`gen_ai_client_operation_duration_seconds_sum{`+labels+`,error_type=""} 602`,
			`gen_ai_client_token_usage_sum{`+labels+`,gen_ai_token_type="input"} 43`,
			`gen_ai_client_token_usage_sum{`+labels+`,gen_ai_token_type="output"} 4`)
	})
}

func TestRateLimitGaugesGoStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, meters := observed(t, respond(200, text(answer), "anthropic-workspace-id", "wrkspc_1",
			"anthropic-ratelimit-input-tokens-limit", "80000", "anthropic-ratelimit-input-tokens-remaining", "0",
			"anthropic-ratelimit-requests-remaining", "soon"))
		ask(t.Context(), t, client)
		const labels = `{provider="anthropic",model="claude-opus-5",workspace="wrkspc_1",resource="input_tokens",operation=""}`
		meters.Want(`claude_ratelimit_limit` + labels + ` 80000`)
		if got := meters.Select("claude_ratelimit_remaining"); len(got) != 1 || got[0].Value != 0 {
			t.Errorf("remaining is %v", got)
		}
		time.Sleep(3 * time.Minute)
		if got := meters.Select("claude_ratelimit_remaining"); len(got) != 0 {
			t.Errorf("remaining is still %v", got)
		}
		meters.Want(`claude_ratelimit_limit 0`)
	})
}

func TestServerTools(t *testing.T) {
	body := strings.Replace(answer, `"input_tokens"`, `"server_tool_use":{"web_search_requests":3,"web_fetch_requests":0,"later_requests":2},"input_tokens"`, 1)
	client, meters := observed(t, respond(200, text(body)))
	ask(t.Context(), t, client)
	meters.Want(`claude_server_tool_requests_total{tool="web_search"} 3`, `claude_server_tool_requests_total{tool="later"} 2`,
		`claude_server_tool_requests_total 5`, `claude_cost_usd_total{type="web_search",kind="answer",billed="true"} 0.03`)
}

type idleCloser struct {
	http.RoundTripper
	closed bool
}

func (c *idleCloser) CloseIdleConnections() { c.closed = true }

func TestCloseIdleConnectionsReachesTheBase(t *testing.T) {
	base := &idleCloser{}
	client, _ := observed(t, base)
	if client.CloseIdleConnections(); !base.closed {
		t.Error("it did not")
	}
}
