package otlp_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"github.com/stopscope/stopscope/instrument"
	"github.com/stopscope/stopscope/instrument/otlp"
)

// sentRecords makes one call, with a transport from before Setup, and returns the logs that were sent, as JSON.
// The receiver fails the first request, and takes the second with a warning.
func sentRecords(t *testing.T, env ...string) (sent []string) {
	var mu sync.Mutex
	failed := false
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case r.URL.Path == "/v1/messages":
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"type":"message","model":"claude-opus-5","stop_reason":"end_turn","usage":{"input_tokens":7}}`)
		case r.URL.Path != "/v1/logs":
		case !failed:
			failed = true
			w.WriteHeader(http.StatusBadGateway)
		default:
			logs, _ := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
			text, _ := new(plog.JSONMarshaler).MarshalLogs(logs)
			sent = append(sent, string(text))
			partial := plogotlp.NewExportResponse()
			partial.PartialSuccess().SetErrorMessage("a warning")
			answer, _ := partial.MarshalProto()
			w.Header().Set("Content-Type", "application/x-protobuf")
			_, _ = w.Write(answer)
		}
	}))
	defer server.Close()
	for _, pair := range append(env, "OTEL_METRICS_EXPORTER=none", "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_RESOURCE_ATTRIBUTES=service.name=shop,service.version=v7") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	client := &http.Client{Transport: instrument.NewTransport(nil)}
	shutdown, err := otlp.Setup(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	req, _ := http.NewRequestWithContext(instrument.ContextWithUser(t.Context(), "ann@example.com"), "POST", server.URL+"/v1/messages", strings.NewReader(`{"model":"claude-opus-5"}`))
	resp, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, resp.Body)
	resp.Body.Close()
	if err := shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	return sent
}

func TestRecordsAreSentOnlyWhenAskedFor(t *testing.T) {
	for _, env := range [][]string{nil, {"OTEL_LOGS_EXPORTER=console"}, {"OTEL_LOGS_EXPORTER=otlp", "OTEL_SDK_DISABLED=true"}} {
		if sent := sentRecords(t, env...); len(sent) > 0 {
			t.Errorf("%v: %s", env, sent)
		}
	}
}

func TestARecordArrivesOnceWithItsJobAndAsMuchOfItsUserAsIsAllowed(t *testing.T) {
	for mode, user := range map[string]string{"": `"ann@example.com"`, "hash": `"hash:`, "omit": ""} {
		sent := sentRecords(t, "OTEL_LOGS_EXPORTER=otlp", "STOPSCOPE_CALLS_USER="+mode)
		if len(sent) != 1 {
			t.Fatalf("%q: %d requests were taken", mode, len(sent))
		}
		for _, want := range []string{`"job","value":{"stringValue":"shop"}`, `"version","value":{"stringValue":"v7"}`, `"input_tokens","value":{"intValue":"7"}`, `"library"`, user} {
			if !strings.Contains(sent[0], want) {
				t.Errorf("%q: no %s in %s", mode, want, sent[0])
			}
		}
		if mode != "" && strings.Contains(sent[0], "ann@") {
			t.Errorf("%q: the user was sent", mode)
		}
	}
}

func TestAMisspeltUserSettingIsAnError(t *testing.T) {
	t.Setenv("STOPSCOPE_CALLS_USER", "hsah")
	if _, err := otlp.SetupRecords(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "STOPSCOPE_CALLS_USER") {
		t.Errorf("the error is %v", err)
	}
}

func TestSetupSurvivesVariablesMeantForOtherLogs(t *testing.T) {
	if sent := sentRecords(t, "OTEL_LOGS_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL=http/json"); len(sent) > 0 {
		t.Error(sent)
	}
}
