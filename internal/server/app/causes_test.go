package app

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/alerting"
	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/series/store"
)

// lateCanary is half an hour of calls, of which in the last five minutes a tenth are from a release that is refused.
func lateCanary(now time.Time) (batch call.Batch) {
	for i := range 900 {
		r := &call.Record{
			ID: fmt.Sprint(i), Time: now.Add(time.Duration(i-900) * 2 * time.Second), Operation: call.OpMessages, Outcome: call.Completed,
			Caller: call.Caller{Job: "checkout", Version: "v1"},
		}
		if i >= 750 && i%10 == 0 {
			r.Version, r.Attempts = "<!v2>", []call.Attempt{{Kind: call.KindRefused, Refusal: call.Refusal{Result: "final"}}}
		}
		batch.Calls = append(batch.Calls, r)
	}
	return batch
}

func TestTheFirstNotificationHasTheCauseAndItsCalls(t *testing.T) {
	log := sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
	defer log.Close()
	if err := log.Write(t.Context(), lateCanary(time.Now())); err != nil {
		t.Fatal(err)
	}
	notifications := make(chan string, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { notifications <- string(must(io.ReadAll(r.Body))) }))
	defer receiver.Close()
	receivers := notify.Config{WebhookURL: receiver.URL, SlackURL: receiver.URL, AlertmanagerURL: receiver.URL}

	const rules = "groups: [{name: g, rules: [{alert: ClaudeRefusalSpike, expr: vector(1), labels: {job: checkout, severity: warning}}]}]"
	db := must(store.Open(store.Config{Path: t.TempDir()}))
	defer db.Close()
	defer must(alerting.Start(alerting.Config{DB: db, Rules: []byte(rules), Interval: 50 * time.Millisecond, Notify: receivers, Log: log, UIURL: "https://scope.example"})).Close()
	for range 3 {
		notification := <-notifications
		// Slack would read the version as a mention.
		version := `\u003c!v2\u003e`
		if strings.Contains(notification, `"blocks"`) {
			version = `\u0026lt;!v2\u0026gt;`
		}
		for _, want := range []string{"extra refusals come from version " + version, "https://scope.example/calls?", "version=%3C%21v2%3E"} {
			if !strings.Contains(notification, want) {
				t.Errorf("a first notification lacks %s: %s", want, notification)
			}
		}
	}
}

func TestThePageIsToldWhenNothingIsLive(t *testing.T) {
	wantStatus := func(e *exporter, words string, has bool) {
		t.Helper()
		if _, status := fetch(http.DefaultClient, http.MethodGet, e.pageURL+"/ui/status"); strings.Contains(status, words) != has {
			t.Errorf("got %s; want %s in it to be %v", status, words, has)
		}
	}
	obstacle := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	paused := start(t, Config{Storage: &store.Config{Path: filepath.Join(obstacle, "data")}}, http.NotFound)
	wantStatus(paused, `"halted":"history and alerts are paused"`, true)
	paused.stop()

	e := start(t, Config{}, streamUntil(nil))
	wantStatus(e, `"halted"`, false)
	defer e.call().Body.Close()
	e.stop()
	e.awaitDrain(t)
	wantStatus(e, `"halted":"the exporter is starting or stopping`, true)
}
