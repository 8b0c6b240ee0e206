package sdk_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/stopscope/stopscope/internal/source/spans"
)

func TestTheGoSDKsSpanCountsUnlessTheLibraryHasCounted(t *testing.T) {
	api := roundTripFunc(func(*http.Request) (*http.Response, error) {
		header := http.Header{"Content-Type": {"application/json"}, "Request-Id": {"req_1"}}
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(refusal))}, nil
	})
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	withLibrary, _ := observed(t, api)
	for _, transport := range []*http.Client{{Transport: api}, withLibrary} {
		client := anthropic.NewClient(option.WithAPIKey("dummy"), option.WithBaseURL("http://127.0.0.1"), option.WithHTTPClient(transport))
		must(client.Messages.New(t.Context(), anthropic.MessageNewParams{Model: "claude-opus-5", MaxTokens: 16}))
	}

	traces := ptrace.NewTraces()
	for _, ended := range recorder.Ended() {
		scope := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
		scope.Scope().SetName(ended.InstrumentationScope().Name)
		span := scope.Spans().AppendEmpty()
		span.SetName(ended.Name())
		for _, a := range ended.Attributes() {
			span.Attributes().PutStr(string(a.Key), a.Value.String())
		}
	}
	got := spans.Reader{}.Read(traces, time.Now())
	if traces.SpanCount() != 2 || len(got) != 1 || got[0].StopReason != "refusal" || got[0].RequestID != "req_1" || got[0].Usage().Tokens[0] != 3 {
		t.Errorf("%d spans gave %+v", traces.SpanCount(), got)
	}
}
