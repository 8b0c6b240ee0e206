package app

import (
	"context"
	"net/http"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/source/claudecode"
)

// receiveLogs takes other processes' records into the log, and counts Claude Code's telemetry
// as the proxy counts a call. It comes after the sinks have been opened.
func (b *backend) receiveLogs(mux *http.ServeMux, rules assess.Rules) {
	sinks := b.sinks()
	b.claudeCode = claudecode.New(claudecode.Config{Rules: rules, Labels: b.Labels, Sink: call.SinkFunc(func(ctx context.Context, r *call.Record) {
		b.meters.Monitor(r.Job).Record(ctx, r)
		for _, sink := range sinks {
			sink.Record(ctx, r)
		}
	})})
	receiver := calllog.Receiver{Log: b.calls.log, OnCall: b.claudeCode.Record, OnOther: b.claudeCode.Read, OnRefusal: b.noteRefusedLogs()}
	mux.Handle("POST /v1/logs", receiver.Handler())
	b.closers = append(b.closers, b.claudeCode.Close)
}
