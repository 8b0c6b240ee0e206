package batch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"github.com/stopscope/stopscope/internal/assess"
)

// A logStore keeps the ids of the records that it is sent, or rejects one of each request.
type logStore struct {
	mu      sync.Mutex
	ids     map[string]bool
	rejects bool
}

func (l *logStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	req, resp := plogotlp.NewExportRequest(), plogotlp.NewExportResponse()
	if r.URL.Path != "/v1/logs" || req.UnmarshalProto(body) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range req.Logs().ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		id, _ := record.Attributes().Get("id")
		l.ids[id.Str()] = true
	}
	if l.rejects {
		resp.PartialSuccess().SetRejectedLogRecords(1)
		resp.PartialSuccess().SetErrorMessage("check the clock")
	}
	answer, _ := resp.MarshalProto()
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(answer)
}

func (l *logStore) export(t *testing.T, in Input) error {
	server := httptest.NewServer(l)
	defer server.Close()
	t.Setenv("OTEL_LOGS_EXPORTER", "otlp")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	reporter := NewReporter(assess.Rules{}, func(string) {})
	var err error
	if reporter.Export, err = NewExport(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := reporter.Add(t.Context(), in); err != nil {
		t.Fatal(err)
	}
	return reporter.Export.Send(t.Context())
}

func TestResultsThatAreReadAgainKeepTheirIDsWhateverTheFileIsCalled(t *testing.T) {
	const expired = `{"custom_id":"c","result":{"type":"expired"}}` + "\n"
	message := func(customID, id string) string {
		return strings.Replace(answered(customID), `"model"`, fmt.Sprintf(`"id":%q,"model"`, id), 1)
	}
	a, b, store := message("a", "msg_1"), message("b", "msg_2"), &logStore{ids: map[string]bool{}}
	for _, c := range []struct {
		what, name, text string
		want             int
	}{
		{"a first reading", "results.jsonl", a + b + expired, 3},
		{"another order", "standard input", crlf(expired + b + a), 3},
		{"its answers under the batch's name", "msgbatch_0123456789abcdefghijklmn.jsonl", a + b, 3},
		{"another batch of the same requests", "results.jsonl", message("a", "msg_3") + message("b", "msg_4") + expired, 6},
	} {
		if err := store.export(t, file(c.name, c.text)); err != nil || len(store.ids) != c.want {
			t.Errorf("after %s there are %d records, want %d (%v)", c.what, len(store.ids), c.want, err)
		}
	}
}

func TestARecordThatIsRejectedFailsTheExport(t *testing.T) {
	store := &logStore{ids: map[string]bool{}, rejects: true}
	wantError(t, store.export(t, file("results.jsonl", answered("a")+answered("b"))), "check the clock")
}
