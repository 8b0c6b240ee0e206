package calllog_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

func TestSuiteOverOTLP(t *testing.T) {
	s := newSite(t, calllog.Config{})
	server := httptest.NewServer(calllog.Receiver{Log: s.Log, OnRefusal: func(err error) { t.Error(err) }}.Handler())
	defer server.Close()
	t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", server.URL+"/v1/logs")
	t.Setenv("OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT", "10")
	sender := must(otlp.NewRecords(t.Context(), otlp.RecordsConfig{Resource: must(otlp.Resource(t.Context(), "sender"))}))
	defer func() { must(0, sender.Shutdown(t.Context())) }()
	logtest.Suite(t, func(batch call.Batch) { must(0, sender.Write(t.Context(), batch)) }, s)
}

// logRecord takes attributes in pairs, each value as OTLP's JSON has it.
func logRecord(event string, at time.Time, attributes ...string) string {
	var list []string
	for i := 0; i < len(attributes); i += 2 {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{%s}}`, attributes[i], attributes[i+1]))
	}
	return fmt.Sprintf(`{"eventName":%q,"timeUnixNano":"%d","attributes":[%s]}`, event, at.UnixNano(), strings.Join(list, ","))
}

func text(s string) string { return `"stringValue":"` + s + `"` }

func post(receiver calllog.Receiver, records ...string) *httptest.ResponseRecorder {
	body := `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},"scopeLogs":[{"logRecords":[` + strings.Join(records, ",") + `]}]}]}`
	req, w := httptest.NewRequest("POST", "/v1/logs", strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/json")
	receiver.OnRefusal = func(error) {}
	receiver.Handler().ServeHTTP(w, req)
	return w
}

func TestWhatIsReceivedIsCleanedAndBounded(t *testing.T) {
	s, now := newSite(t, calllog.Config{User: call.UserPolicy{Mode: call.OmitUser}}), time.Now()
	good := []string{"id", text("a"), "user", text("ann"), "session", text(`x\u001b[2J` + strings.Repeat("é", 500)), "input_tokens", `"intValue":"12"`,
		"cost_usd", `"doubleValue":0.5`, "prompt_text", text("PRIVATE"), `label.a"b`, text("c")}
	for i := range 100 {
		good = append(good, fmt.Sprint("label.l", i), text("v"))
	}
	bad := []string{
		logRecord(call.CallEvent, now, "user", text("no id")),
		logRecord(call.CallEvent, time.Unix(0, 0), "id", text("b")),
		logRecord(call.CallEvent, now.Add(2*time.Hour), "id", text("c")),
		logRecord(call.CallEvent, now, "id", text("d"), "cost_usd", `"doubleValue":-1`),
		logRecord(call.CallEvent, now, "id", text("e"), "cost_usd", `"doubleValue":"NaN"`),
		logRecord(call.CallEvent, now, "id", text("f"), "output_tokens", `"intValue":"9000000000000000000"`),
		logRecord(call.CallEvent, now, "id", text("g"), "attempts", text(`[{\"input_tokens\":-5}]`)),
		logRecord(call.CallEvent, now, "id", text("h"), "attempts", text(`[`+strings.Repeat("{},", 5000)+`{}]`)),
		logRecord(call.DropEvent, now, "id", text("i"), "calls", `"intValue":"-1"`),
	}
	for range 2 {
		w := post(calllog.Receiver{Log: s.Log}, append(bad, logRecord(call.CallEvent, now, good...))...)
		if w.Code != http.StatusOK || gjson.Get(w.Body.String(), "partialSuccess.rejectedLogRecords").Int() != int64(len(bad)) {
			t.Errorf("the answer is %d %s", w.Code, w.Body)
		}
	}
	calls := must(s.List(t.Context(), calllog.Selection{}, 10, "")).Calls
	if r := calls[0]; len(calls) != 1 || r.Job != "shop" || r.User != "" || len(r.Labels) != call.MaxLabels || r.Usage().Tokens[call.Input] != 12 ||
		len(r.Session) > call.MaxTextLength || !strings.HasPrefix(r.Session, "x\uFFFD[") || strings.Contains(s.get("").Body.String(), "PRIVATE") {
		t.Errorf("the log has %+v", calls)
	}
	if total := s.json("/totals?by=day").Get("total"); total.Get("calls").Int() != 1 || total.Get("cost_usd").Num != 0.5 {
		t.Errorf("the total is %s", total)
	}
	if c := must(s.Totals(t.Context(), calllog.Selection{}, nil)).Coverage; c.Dropped != 2*int64(len(bad)-1) {
		t.Errorf("the calls that were rejected leave the coverage %+v", c)
	}
}

func TestASenderThatStallsIsToldToTryAgain(t *testing.T) {
	req, w := httptest.NewRequest("POST", "/v1/logs", iotest.ErrReader(os.ErrDeadlineExceeded)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/x-protobuf")
	calllog.Receiver{OnRefusal: func(err error) { t.Error(err) }}.Handler().ServeHTTP(w, req)
	if w.Code != http.StatusServiceUnavailable {
		t.Errorf("the answer is %d", w.Code)
	}
}

func TestOtherLogsAreOnlyShownToTheHook(t *testing.T) {
	working := newSite(t, calllog.Config{})
	broken := newSite(t, calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), "missing", "file")})})
	for name, c := range map[string]struct {
		log                   *calllog.Log
		code, shown, rejected int
	}{"a log": {working.Log, 200, 1, 0}, "no log": {nil, 200, 1, 1}, "a log that cannot be written": {broken.Log, 503, 0, 0}} {
		shown := 0
		w := post(calllog.Receiver{Log: c.log, OnOther: func(context.Context, pcommon.Resource, plog.LogRecord) { shown++ }},
			logRecord("login", time.Now(), "id", text("theirs")), logRecord(call.CallEvent, time.Now(), "id", text("ours")))
		if w.Code != c.code || shown != c.shown || int(gjson.Get(w.Body.String(), "partialSuccess.rejectedLogRecords").Int()) != c.rejected {
			t.Errorf("%s: %d %s, and %d shown", name, w.Code, w.Body, shown)
		}
	}
	if ids := working.json("").Get("calls.#.id").Raw; ids != `["ours"]` || len(broken.Trouble()) != 1 {
		t.Errorf("the log has %s, and the broken one says %q", ids, broken.Trouble())
	}
}
