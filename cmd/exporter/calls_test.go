package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/intake"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
)

func TestCallLogScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/calls",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"answer": answerWith, "fill": fillLog, "receive": receiveLogs},
		Setup: func(env *testscript.Env) error {
			env.Setenv("STOPSCOPE_STORAGE_PATH", filepath.Join(env.WorkDir, "data"))
			env.Setenv("STOPSCOPE_UPSTREAM", "http://127.0.0.1:1") // No script may reach the real API.
			env.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
			return os.Mkdir(filepath.Join(env.WorkDir, "data"), 0o700)
		},
	})
}

// fillLog leaves a closed log with a call every six hours, from the last day of October 2025 to the first of December.
func fillLog(ts *testscript.TestScript, _ bool, _ []string) {
	from := time.Date(2025, 10, 31, 0, 0, 0, 0, time.UTC)
	calls := logtest.NewFleet(1).Calls(32*4, from, from.AddDate(0, 0, 32))
	calls[127].User, calls[127].RequestID = "=ann\u202e", "req_last"
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(ts.MkAbs("data"), sqlite.FileName), Now: func() time.Time { return from }})
	ts.Check(store.Write(context.Background(), call.Batch{Calls: calls}))
	ts.Check(store.Close())
}

// receiveLogs holds the log open until the script ends, and becomes its OTLP endpoint.
func receiveLogs(ts *testscript.TestScript, _ bool, _ []string) {
	log := calllog.New(calllog.Config{Store: sqlite.Open(sqlite.Config{Path: filepath.Join(ts.MkAbs("data"), sqlite.FileName)})})
	mux := http.NewServeMux()
	in := intake.New(intake.Config{Log: log, Accept: func(r *call.Record) { log.Record(context.Background(), r) }})
	mux.Handle("/v1/logs", intake.Receiver{Intake: in, Restore: func(*call.Record) {}, OnSender: func(string, sender.Delivery) {}, Flush: func(ctx context.Context) { _ = log.Flush(ctx) }}.Handler())
	mux.HandleFunc("/v1/metrics", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	ts.Defer(func() {
		server.Close()
		ts.Check(in.Close())
		ts.Check(log.Close())
	})
	ts.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
}

// answerWith stands in for a running exporter that gives one body at one path.
func answerWith(ts *testscript.TestScript, _ bool, args []string) {
	mux := http.NewServeMux()
	mux.HandleFunc(args[0], func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(args[1])) })
	server := httptest.NewServer(mux)
	ts.Defer(server.Close)
	ts.Setenv("STOPSCOPE_URL", server.URL)
}
