package app

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/assess"
	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/intake"
	"github.com/stopscope/stopscope/internal/server/intake/payer"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
	"github.com/stopscope/stopscope/internal/source/claudecode"
	"github.com/stopscope/stopscope/internal/source/spans"
)

const (
	// logPatience is how long a sender or a reader waits for a slow log. Its records wait on in the queue.
	logPatience = 2 * time.Second
	// leastDrain is how long the last records are tried when there is no time left.
	leastDrain = 5 * time.Second
)

// keepsCalls is false for a proxy that only passes its metrics and records on.
func (b *backend) keepsCalls() bool { return b.store != nil || b.calls.log != nil }

// openIntake comes after all that its records go to has been opened.
func (b *backend) openIntake(mux *http.ServeMux, rules assess.Rules) {
	config := intake.Config{Accept: b.accept, User: b.Calls.User, OnLost: b.countDropped("log"), Logger: b.Logger}
	receiver := intake.Receiver{Restore: rules.Restore, OnSender: func(string, sender.Delivery) {}, Flush: b.flushLog}
	faults := fault.NewBoard(b.Logger, nil)
	if b.store != nil {
		config.Folder, receiver.OnSender, faults = b.store.Folder(), b.store.RecordsFrom, b.store.FaultBoard()
	}
	if b.calls.log != nil {
		config.Log = b.calls.log
	}
	if b.keepsCalls() {
		charging := func(next func(*call.Record)) intake.Stage { return payer.New(b.calls.store, b.Logger, next) }
		config.Stages = append(config.Stages, charging, b.linking(mux, rules))
	}
	if b.intake = intake.New(config); b.keepsCalls() {
		receiver.Intake = b.intake
	}
	telemetry := claudecode.New(claudecode.Config{Rules: rules, Labels: b.Labels, Sink: b.intake})
	receiver.OnOther = telemetry.Read
	receiver.OnRefusal = func(err error) { faults.Note(fault.Rejected, fmt.Sprintf("OTLP logs were refused: %.200s.", err)) }
	mux.Handle("POST /v1/logs", receiver.Handler())
	mux.Handle("POST /v1/traces", b.intake.SpanHandler(spans.Reader{Rules: rules, Labels: b.Labels}, func(err error) {
		faults.Note(fault.Rejected, fmt.Sprintf("OTLP traces were refused: %.200s.", err))
	}))
	b.closers = append(b.closers, b.drainSender, b.markUncounted, b.intake.Close, telemetry.Close)
}

// accept gives a call to everything that counts or keeps it.
func (b *backend) accept(r *call.Record) {
	ctx, sent := context.Background(), !r.Received && b.calls.sender != nil
	if b.store != nil {
		b.store.Count(r)
	}
	// What is sent reaches VictoriaLogs through the Collector, and would be there twice.
	if b.calls.log != nil && (!sent || b.Calls.URL == "") {
		b.calls.log.Record(ctx, r)
	}
	if sent {
		b.calls.sender.Record(ctx, r)
	}
	// A transport has counted its own calls as they ended, and another process has counted its own.
	switch {
	case r.Received:
	case intake.IsReport(r):
		b.meters.Monitor(r.Job).Record(ctx, r)
		b.events().Record(ctx, r)
	case r.Operation == call.OpBatchItem && b.keepsCalls():
		b.meters.Monitor(r.Job).Record(ctx, r)
	}
}

// withoutItems leaves a batch's items to be counted after the intake, which knows whether an earlier run has counted them.
type withoutItems struct{ call.Monitor }

func (m withoutItems) Record(ctx context.Context, r *call.Record) {
	if r.Operation != call.OpBatchItem {
		m.Monitor.Record(ctx, r)
	}
}

func (b *backend) flushLog(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	if b.calls.log != nil {
		_ = b.calls.log.Flush(ctx)
	}
}

// upToDate lets an answer include the call that has just ended.
// While the stores close, it has senders keep what they have for the next run.
func (b *backend) upToDate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.closing.Load() && strings.HasPrefix(r.URL.Path, "/v1/") {
			http.Error(w, "the exporter is stopping", http.StatusServiceUnavailable)
			return
		}
		if strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics" {
			ctx, cancel := context.WithTimeout(r.Context(), logPatience)
			_ = b.intake.Flush(ctx)
			cancel()
		}
		next.ServeHTTP(w, r)
	})
}

// markUncounted leaves a gap in the log for the calls that the history could not take before the end, so that the dashboards say so.
func (b *backend) markUncounted() error {
	if b.store == nil || b.calls.log == nil {
		return nil
	}
	since := b.store.Unwritten(context.Background())
	if since.IsZero() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), logPatience)
	defer cancel()
	return b.calls.log.Write(ctx, call.Batch{Drops: []call.Drop{{ID: call.NewID(since), First: since, Last: time.Now()}}})
}

// drainSender keeps trying while the proxy's drain lasts, since no later run can send these records.
func (b *backend) drainSender() error {
	if b.calls.sender == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(leastDrain, func() {
		if b.draining != nil && b.draining.Err() == nil {
			b.Logger.Warn().Msg("the last records have not been sent, and are tried until the drain timeout; signal again to give them up")
			select {
			case <-b.draining.Done():
			case <-ctx.Done():
			}
		}
		cancel()
	}).Stop()
	return b.calls.sender.Drain(ctx)
}
