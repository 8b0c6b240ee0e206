package intake

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

func sendTo(t *testing.T, handler http.Handler) *otlp.Records {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", server.URL+"/v1/logs")
	t.Setenv("OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT", "10")
	sender := must(otlp.NewRecords(t.Context(), otlp.RecordsConfig{Resource: must(otlp.Resource(t.Context(), "sender"))}))
	t.Cleanup(func() { must(0, sender.Shutdown(t.Context())) })
	return sender
}

func TestSuiteOverOTLP(t *testing.T) {
	s := newServer(t, Config{})
	sender := sendTo(t, s.receiver().Handler())
	logtest.Suite(t, func(batch call.Batch) {
		must(0, sender.Write(t.Context(), batch))
		s.writeLosses(t.Context())
	}, s.log)
}

func TestRecordsLostOnTheWayAreMissedUntilTheyCome(t *testing.T) {
	s := newServer(t, Config{})
	var held [][]byte
	var holding atomic.Bool
	deliver := func(body []byte) {
		req := httptest.NewRequest("POST", "/v1/logs", bytes.NewReader(body))
		req.Header.Set("Content-Type", "application/x-protobuf")
		s.receiver().Handler().ServeHTTP(httptest.NewRecorder(), req)
	}
	sender := sendTo(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body := must(io.ReadAll(r.Body)); holding.Load() {
			held = append(held, body)
		} else {
			deliver(body)
		}
	}))
	for i, hold := range []bool{true, false, true, true, false} {
		holding.Store(hold)
		must(0, sender.Write(t.Context(), call.Batch{Calls: logtest.NewFleet(uint64(i)).Calls(3, time.Now().Add(-time.Minute), time.Now())}))
	}
	wantMissing := func(want int64) {
		t.Helper()
		var got int64
		for _, d := range s.Missing() {
			got += d.Calls
		}
		if got != want {
			t.Errorf("%d calls are missing, want %d", got, want)
		}
	}
	wantMissing(9)
	s.restart()
	deliver(held[2])
	deliver(held[2])
	deliver(held[0])
	wantMissing(3)
	s.settle(time.Now().Add(gapPatience + time.Minute))
	s.writeLosses(t.Context())
	wantMissing(0)
	if c := must(s.log.Totals(t.Context(), calllog.Selection{}, nil)).Coverage; c.Dropped != 3 {
		t.Errorf("the log's coverage is %+v", c)
	}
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

func post(receiver Receiver, records ...string) *httptest.ResponseRecorder {
	body := `{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},"scopeLogs":[{"logRecords":[` + strings.Join(records, ",") + `]}]}]}`
	req, w := httptest.NewRequest("POST", "/v1/logs", strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/json")
	receiver.Handler().ServeHTTP(w, req)
	return w
}

func TestWhatIsReceivedIsCleanedAndBounded(t *testing.T) {
	s, now := newServer(t, Config{User: call.UserPolicy{Mode: call.OmitUser}}), time.Now()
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
		w := post(s.receiver(), append(bad, logRecord(call.CallEvent, now, good...))...)
		if w.Code != http.StatusOK || gjson.Get(w.Body.String(), "partialSuccess.rejectedLogRecords").Int() != int64(len(bad)) {
			t.Errorf("the answer is %d %s", w.Code, w.Body)
		}
	}
	calls := must(s.log.List(t.Context(), calllog.Selection{}, 10, "")).Calls
	if r := calls[0]; len(calls) != 1 || r.Job != "shop" || r.User != "" || len(r.Labels) != call.MaxLabels || r.Usage().Tokens[call.Input] != 12 ||
		len(r.Session) > call.MaxTextLength || !strings.HasPrefix(r.Session, "x\uFFFD[") || strings.Contains(string(r.JSON()), "PRIVATE") {
		t.Errorf("the log has %+v", calls)
	}
	if len(s.accepted()) != 1 || calls[0].Usage().CostUSD != 0.5 {
		t.Errorf("accepted were %+v", s.accepted())
	}
	s.writeLosses(t.Context())
	if c := must(s.log.Totals(t.Context(), calllog.Selection{}, nil)).Coverage; c.Dropped != 2*int64(len(bad)-1) {
		t.Errorf("the calls that were rejected leave the coverage %+v", c)
	}
}

func TestASenderThatStallsIsToldToTryAgain(t *testing.T) {
	req, w := httptest.NewRequest("POST", "/v1/logs", iotest.ErrReader(os.ErrDeadlineExceeded)), httptest.NewRecorder()
	req.Header.Set("Content-Type", "application/x-protobuf")
	Receiver{OnRefusal: func(err error) { t.Error(err) }}.Handler().ServeHTTP(w, req)
	if w.Code != http.StatusServiceUnavailable {
		t.Errorf("the answer is %d", w.Code)
	}
}

func TestOtherLogsAreOnlyShownToTheHook(t *testing.T) {
	working, stopped := newServer(t, Config{}), newServer(t, Config{})
	must(0, stopped.Close())
	for name, c := range map[string]struct {
		intake                *Intake
		code, shown, rejected int
	}{"a server": {working.Intake, 200, 1, 0}, "a proxy": {nil, 200, 1, 1}, "a server that is stopping": {stopped.Intake, 503, 0, 0}} {
		shown, receiver := 0, working.receiver()
		receiver.Intake, receiver.OnOther = c.intake, func(context.Context, pcommon.Resource, plog.LogRecord) { shown++ }
		w := post(receiver, logRecord("login", time.Now(), "id", text("theirs")), logRecord(call.CallEvent, time.Now(), "id", text("ours")))
		if w.Code != c.code || shown != c.shown || int(gjson.Get(w.Body.String(), "partialSuccess.rejectedLogRecords").Int()) != c.rejected {
			t.Errorf("%s: %d %s, and %d shown", name, w.Code, w.Body, shown)
		}
	}
	if got := working.accepted(); len(got) != 1 || got[0].ID != "ours" {
		t.Errorf("accepted were %+v", got)
	}
}
