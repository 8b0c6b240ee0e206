// Package store keeps history and evaluates alerts inside the exporter, on Prometheus's
// own tsdb, promql and rules packages.
//
// It shares a process with the proxy, so nothing in it may stop that process: every call
// into tsdb is guarded, and every input has a bound on the memory that it can take.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/notify"
)

const (
	defaultRetention = 15 * 24 * time.Hour
	defaultInterval  = 10 * time.Second
	closeTimeout     = 10 * time.Second
)

// Config says where history is kept and which rules run on it.
type Config struct {
	// Path is the data folder. It is created if need be.
	Path string
	// Retention is how long history is kept: 15 days if zero.
	Retention time.Duration
	// RetentionSize is the size in bytes past which the oldest history goes. Zero sets no limit.
	RetentionSize int64
	// Rules is a Prometheus rules file.
	Rules []byte
	// Interval is the time between evaluations of a group that sets none of its own: 10 seconds if zero.
	Interval time.Duration
	// Backfill is how far back samples may be written, each series oldest first. An hour is always allowed.
	Backfill time.Duration
	// Notifier may be nil. The caller closes it, after the Store.
	Notifier *notify.Notifier
	Logger   zerolog.Logger
	// OnFailure is called with a value of catalog.StorageFault.
	OnFailure func(reason string)
}

// A Store is the embedded database, its query API and its alert rules.
type Store struct {
	faults   *faults
	db       *database
	writer   *writer
	api      *api
	alerter  *alerter
	notifier *notify.Notifier

	stop    context.CancelFunc
	stopped chan struct{}
	// closeErr may be read once stopped is closed.
	closeErr error
}

// Open returns at once and loads the history in the background. It fails only for bad rules,
// or a folder that is in use or of a newer format. Any other fault shows in [Store.Trouble]
// while the store tries to recover.
func Open(cfg Config) (*Store, error) { return open(cfg, defaultLimits()) }

func open(cfg Config, lim limits) (*Store, error) {
	if cfg.Path == "" {
		return nil, errors.New("the storage path is empty")
	}
	if cfg.Retention < 0 || cfg.RetentionSize < 0 || cfg.Interval < 0 {
		return nil, errors.New("the retention and the evaluation interval cannot be negative")
	}
	cfg.Retention = cmp.Or(cfg.Retention, defaultRetention)
	cfg.Interval = cmp.Or(cfg.Interval, defaultInterval)

	s := &Store{faults: newFaults(cfg.Logger, cfg.OnFailure), notifier: cfg.Notifier, stopped: make(chan struct{})}
	s.db = newDatabase(cfg, lim, s.faults)
	s.writer = newWriter(s.db, lim, s.faults)
	var err error
	if s.alerter, err = newAlerter(cfg, s.db, s.writer, s.faults); err != nil {
		return nil, fmt.Errorf("alert rules: %w", err)
	}
	s.api = newAPI(s.db, s.alerter, cfg.Logger)
	if err := s.db.folder.claim(); errors.Is(err, errInUse) || errors.Is(err, errNewerFormat) {
		return nil, err
	}
	s.alerter.restore()

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	go func() {
		defer close(s.stopped)
		var evaluating sync.WaitGroup
		evaluating.Go(func() { s.alerter.run(ctx) })
		err := s.db.run(ctx)
		evaluating.Wait()
		s.closeErr = errors.Join(err, s.db.folder.release())
	}()
	return s, nil
}

// Handler serves Prometheus's query API under /api/v1/ and takes OTLP at /v1/metrics.
func (s *Store) Handler() http.Handler {
	mux := http.NewServeMux()
	s.api.register(mux)
	mux.Handle("POST /v1/metrics", newOTLPHandler(s.writer))
	return mux
}

// Trouble describes each current fault in a sentence, those of the notifier included.
func (s *Store) Trouble() []string {
	return append(s.faults.current(), s.notifier.Trouble()...)
}

// Close stops evaluating and frees the folder. Every write that succeeded is already in a file.
func (s *Store) Close() error {
	s.stop()
	select {
	case <-s.stopped:
		return s.closeErr
	case <-time.After(closeTimeout):
		return errors.New("the store did not close in time; its history is recovered at the next start")
	}
}

// libraryLogger passes on what Prometheus's packages log from a given level up.
func libraryLogger(log zerolog.Logger, level zerolog.Level) *slog.Logger {
	return slog.New(zerolog.NewSlogHandler(log.Level(max(level, log.GetLevel()))))
}
