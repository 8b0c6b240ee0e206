package app

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
	"github.com/stopscope/stopscope/internal/server/calllog/victoria"
	"github.com/stopscope/stopscope/internal/sink/otlp"
)

// CallsConfig says where the record of each call is kept. The zero value keeps all of them in the data folder.
type CallsConfig struct {
	Disabled bool
	// URL is that of a VictoriaLogs to use instead.
	URL           string
	Retention     time.Duration
	RetentionSize int64
	User          call.UserPolicy
}

// calls is where this process's records go, and where all are read.
type calls struct {
	// log and reader are nil when no log is kept.
	log    *calllog.Log
	reader calllog.Reader
	// store is that log without its queue and its coverage, which ask the intake. A stage of the intake reads this.
	store calllog.Reader
	// file is the store of that log, if it is in the data folder.
	file *sqlite.Store
	// copying keeps a backup and an erasure apart.
	copying sync.Mutex
	// sender is nil unless records are sent by OTLP.
	sender *otlp.Records
	// missing is set once the intake is open, which is after the log has readers.
	missing atomic.Pointer[func() []call.Drop]
}

// openCalls comes after openStore, which claims the data folder.
func (b *backend) openCalls(ctx context.Context, mux *http.ServeMux, mayExport bool) error {
	c := &b.calls
	store, err := b.openCallStore()
	if err != nil {
		return err
	}
	c.file, _ = store.(*sqlite.Store)
	b.mountEraseAndBackup(ctx, mux)
	if store != nil {
		config := calllog.Config{Store: store, User: b.Calls.User, OnDrop: b.countDropped("log"), Logger: b.Logger}
		if b.store != nil {
			config.Folder, config.Held = b.store.Folder().Path(), b.store.Folder().Intact
		}
		config.Missing = func() []call.Drop {
			if missing := c.missing.Load(); missing != nil {
				return (*missing)()
			}
			return nil
		}
		c.log = calllog.New(config)
		c.reader, c.store = c.log, store
		b.closers = append(b.closers, c.log.Close)
		calllog.Mount(mux, c.log)
	}
	if mayExport {
		// The variables for logs may be meant for another program, so they do not stop the proxy.
		if err := b.openSender(ctx); err != nil {
			b.Logger.Warn().Err(err).Msg("call records are not sent by OTLP")
		}
	}
	return nil
}

func (b *backend) openCallStore() (calllog.Store, error) {
	if b.Calls.URL != "" {
		store, err := victoria.Open(b.Calls.URL)
		if err != nil {
			return nil, fmt.Errorf("--calls.url: %w", err)
		}
		store.Begin()
		return store, nil
	}
	if b.store == nil || b.Calls.Disabled {
		return nil, nil
	}
	folder := b.store.Folder()
	return sqlite.Open(sqlite.Config{
		Path: folder.Join(sqlite.FileName), Held: folder.Intact, Retention: b.Calls.Retention, MaxBytes: b.Calls.RetentionSize, Logger: b.Logger,
	}), nil
}

// unsentRecords outlast a restart of the server at a proxy's full speed, and take about 130 MB.
const unsentRecords = 100_000

func (b *backend) openSender(ctx context.Context) (err error) {
	b.calls.sender, err = otlp.NewRecords(ctx, otlp.RecordsConfig{Resource: b.meters.resource, Capacity: unsentRecords, User: b.Calls.User, OnDrop: b.countDropped("otlp")})
	return err
}

func (b *backend) countDropped(sink string) func(int64) {
	count := b.meters.failureCounter(catalog.DroppedRecords)
	return func(calls int64) {
		for range calls {
			count(sink)
		}
	}
}

// faults describes each current fault in a sentence.
func (b *backend) faults() (sentences []string) {
	if b.store != nil {
		sentences = append(b.store.Faults(), b.alerter.Faults()...)
	}
	sentences = append(sentences, b.intake.Faults()...)
	if b.calls.log != nil {
		sentences = append(sentences, b.calls.log.Faults()...)
	}
	if b.calls.sender != nil {
		sentences = append(sentences, b.calls.sender.Faults()...)
	}
	return sentences
}
