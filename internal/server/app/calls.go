package app

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/trouble"
)

// CallsConfig says where the record of each call is kept. The zero value keeps all of them in the data folder.
type CallsConfig struct {
	Disabled      bool
	Retention     time.Duration
	RetentionSize int64
	User          call.UserPolicy
}

// calls is where this process's records go, and where all are read.
type calls struct {
	// log and reader are nil when no log is kept.
	log    *calllog.Log
	reader calllog.Reader
	// onOtherLog, if it is set before the site is served, is shown the records at /v1/logs that are not Stopscope's.
	onOtherLog func(context.Context, pcommon.Resource, plog.LogRecord)
}

// openCalls comes after openStore, which claims the data folder.
func (b *backend) openCalls(mux *http.ServeMux) {
	c := &b.calls
	if b.store != nil && !b.Calls.Disabled {
		folder := b.store.Folder()
		store := sqlite.Open(sqlite.Config{
			Path: folder.Join(sqlite.FileName), Held: folder.Intact, Retention: b.Calls.Retention, MaxBytes: b.Calls.RetentionSize, Logger: b.Logger,
		})
		c.log = calllog.New(calllog.Config{Store: store, User: b.Calls.User, OnDrop: b.countDropped("log"), Logger: b.Logger})
		c.reader = c.log
		b.closers = append(b.closers, c.log.Close)
		calllog.Mount(mux, c.log)
	}
	mux.Handle("POST /v1/logs", calllog.Receiver{Log: c.log, OnOther: c.showOtherLog, OnRefusal: b.noteRefusedLogs()}.Handler())
}

func (c *calls) showOtherLog(ctx context.Context, resource pcommon.Resource, record plog.LogRecord) {
	if c.onOtherLog != nil {
		c.onOtherLog(ctx, resource, record)
	}
}

func (b *backend) noteRefusedLogs() func(error) {
	faults := trouble.NewBoard(b.Logger, nil)
	if b.store != nil {
		faults = b.store.Faults()
	}
	return func(err error) { faults.Note(trouble.Rejected, fmt.Sprintf("OTLP logs were refused: %.200s.", err)) }
}

func (b *backend) countDropped(sink string) func(int64) {
	count := b.meters.failureCounter(catalog.DroppedRecords)
	return func(calls int64) {
		for range calls {
			count(sink)
		}
	}
}

// sinks take the records of live calls, and never wait.
func (c *calls) sinks() (sinks []call.Sink) {
	if c.log != nil {
		sinks = append(sinks, c.log)
	}
	return sinks
}

// patient takes records that no call is waiting on, and waits for room instead of dropping them.
func (c *calls) patient() call.Sink {
	var sinks []call.Sink
	if c.log != nil {
		sinks = append(sinks, c.log.Patient())
	}
	return call.SinkFunc(func(ctx context.Context, r *call.Record) {
		for _, sink := range sinks {
			sink.Record(ctx, r)
		}
	})
}

// trouble describes each current fault in a sentence.
func (b *backend) trouble() (sentences []string) {
	if b.store != nil {
		sentences = b.store.Trouble()
	}
	if b.calls.log != nil {
		sentences = append(sentences, b.calls.log.Trouble()...)
	}
	return sentences
}
