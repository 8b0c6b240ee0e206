package alerting

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/alerting/notify"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
)

// The tests run on synctest's clock, which starts in the year 2000, so that the default intervals take no time.

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// A database keeps its series in memory.
type database struct {
	head   *tsdb.Head
	folder *folder.Folder
	faults *fault.Board
	down   atomic.Pointer[error]
	// onRead, if set, runs before each read, and so in the middle of an evaluation.
	onRead atomic.Pointer[func()]
}

// newDatabase has a data folder with a copy of files, which may be nil.
func newDatabase(t *testing.T, files fs.FS) *database {
	options := tsdb.DefaultHeadOptions()
	options.ChunkDirRoot, options.StripeSize = t.TempDir(), 16
	head, err := tsdb.NewHead(nil, nil, nil, nil, options, nil)
	check(t, err)
	check(t, head.Init(math.MinInt64))
	db := &database{head: head, folder: folder.New(t.TempDir())}
	if files != nil {
		check(t, os.CopyFS(db.folder.Path(), files))
	}
	check(t, db.folder.Claim())
	t.Cleanup(func() {
		check(t, head.Close())
		check(t, db.folder.Release())
	})
	return db
}

func (db *database) Querier(from, to int64) (storage.Querier, error) {
	if onRead := db.onRead.Load(); onRead != nil {
		(*onRead)()
	}
	return tsdb.NewBlockQuerier(tsdb.NewRangeHead(db.head, from, to), from, to)
}

func (db *database) ForRules(_ context.Context, f func(storage.Queryable, func(context.Context) storage.AppenderV2) error) error {
	if err := db.down.Load(); err != nil {
		return *err
	}
	return f(db, db.head.AppenderV2)
}

func (*database) IsOwn(series labels.Labels) bool { return series.Get("job") == "stopscope" }
func (db *database) Folder() *folder.Folder       { return db.folder }
func (db *database) FaultBoard() *fault.Board     { return db.faults }

// A webhook runs outside synctest's bubble.
type webhook struct {
	url           string
	mu            sync.Mutex
	notifications []string
	annotations   map[string]string
	// status, if not 0, is its answer to everything.
	status atomic.Int32
}

func newWebhook(t *testing.T) *webhook {
	hook := &webhook{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close") // An open connection would stop the bubble's clock.
		if status := hook.status.Load(); status != 0 {
			w.WriteHeader(int(status))
			return
		}
		var notification struct {
			Status                          string
			CommonLabels, CommonAnnotations map[string]string
		}
		if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
			t.Error(err)
		}
		hook.mu.Lock()
		defer hook.mu.Unlock()
		hook.notifications = append(hook.notifications, notification.Status+" "+notification.CommonLabels["alertname"])
		hook.annotations = notification.CommonAnnotations
	}))
	t.Cleanup(server.Close)
	hook.url = server.URL
	return hook
}

// last is an annotation of the latest notification.
func (h *webhook) last(name string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.annotations[name]
}

// take returns the notifications since the last call.
func (h *webhook) take() (notifications []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	notifications, h.notifications = h.notifications, nil
	return notifications
}

// A fixture is an alerter with a webhook.
type fixture struct {
	*Alerter
	t      *testing.T
	config Config
	db     *database
	hook   *webhook
	api    *http.ServeMux
}

func withRules(t *testing.T, rules string, run func(t *testing.T, a *fixture)) {
	a := &fixture{hook: newWebhook(t), config: Config{Rules: []byte(rules)}}
	synctest.Test(t, func(t *testing.T) {
		a.t, a.db = t, newDatabase(t, nil)
		a.open()
		defer a.close()
		run(t, a)
	})
}

func (a *fixture) open() {
	a.db.faults, a.api = fault.NewBoard(zerolog.Nop(), nil), http.NewServeMux()
	a.config.DB, a.config.Notify = a.db, notify.Config{WebhookURL: a.hook.url}
	var err error
	a.Alerter, err = Start(a.config)
	check(a.t, err)
	a.Register(a.api)
}

func (a *fixture) close() {
	check(a.t, a.Close())
}

func (a *fixture) stopFor(span time.Duration) {
	a.close()
	wait(span)
	a.open()
}

// set writes one sample of the series that has these pairs of a label and a value.
func (a *fixture) set(value float64, pairs ...string) {
	write := a.db.head.Appender(a.t.Context())
	_, err := write.Append(0, labels.FromStrings(pairs...), time.Now().UnixMilli(), value)
	check(a.t, err)
	check(a.t, write.Commit())
}

// hold writes a level every ten seconds, between the evaluations.
func (a *fixture) hold(level float64, span time.Duration) {
	for range span / defaultInterval {
		wait(defaultInterval / 2)
		a.set(level, "__name__", "level", "job", "stopscope")
		wait(defaultInterval / 2)
	}
}

// want checks the sum of a query's results.
func (a *fixture) want(query string, want float64) {
	a.t.Helper()
	results, err := rules.EngineQueryFunc(a.engine, a.db)(a.t.Context(), query, time.Now())
	check(a.t, err)
	var sum float64
	for _, sample := range results {
		sum += sample.F
	}
	equal(a.t, query, sum, want)
}

func (a *fixture) get(target string) string { return a.serve(http.MethodGet, target, "") }

func (a *fixture) serve(method, target, body string) string {
	w := httptest.NewRecorder()
	a.api.ServeHTTP(w, httptest.NewRequest(method, target, strings.NewReader(body)))
	return w.Body.String()
}

func (a *fixture) alerts() (list []string) {
	var answer struct {
		Data struct{ Alerts []activeAlert }
	}
	check(a.t, json.Unmarshal([]byte(a.get("/api/v1/alerts")), &answer))
	for _, alert := range answer.Data.Alerts {
		list = append(list, fmt.Sprintf("%s %s since %s", alert.Labels.Get("alertname"), alert.State, alert.ActiveAt.Format(time.TimeOnly)))
	}
	return list
}

func (a *fixture) wantNotifications(want ...string) {
	a.t.Helper()
	equal(a.t, "notifications", a.hook.take(), want)
}

func (a *fixture) faults() []string { return append(a.db.faults.Current(), a.Faults()...) }

func (a *fixture) wantFault(words string) {
	a.t.Helper()
	if got := strings.Join(a.faults(), "\n"); !strings.Contains(got, words) {
		a.t.Errorf("the faults are %q, want %q in them", got, words)
	}
}

func (a *fixture) wantNoFault() {
	a.t.Helper()
	equal(a.t, "faults", a.faults(), nil)
}
