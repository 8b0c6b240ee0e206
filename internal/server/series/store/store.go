// Package store puts history, ingest and queries together, as the Prometheus inside the exporter.
//
// It shares a process with the proxy, so nothing in it may stop that process: every call
// into tsdb is guarded, and every input has a bound on the memory that it can take.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/rs/zerolog"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/server/intake/sender"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/server/series/ingest"
	"github.com/stopscope/stopscope/internal/server/series/query"
	"github.com/stopscope/stopscope/internal/server/series/upgrade"
)

const (
	defaultRetention = 15 * 24 * time.Hour
	closeTimeout     = 30 * time.Second
	readerPatience   = 2 * time.Second
)

// Config says where history is kept.
type Config struct {
	// Path is the data folder. It is created if need be.
	Path string
	// Retention is how long history is kept: 15 days if zero.
	Retention time.Duration
	// RetentionSize is the size in bytes past which the oldest history goes. Zero sets no limit.
	RetentionSize int64
	// Labels names those that the user declared.
	Labels []string
	Logger zerolog.Logger
	// OnFailure is called with a value of catalog.StorageFault.
	OnFailure func(reason string)
}

// tuning holds what tests lower.
type tuning struct {
	ingest.Limits
	freeSpace func(path string) (uint64, error)
	upkeep    time.Duration
}

func defaultTuning() tuning {
	return tuning{
		Limits:    ingest.Limits{Series: 150_000, Counters: 2_000_000, OtherSeries: 10_000, OtherSamplesPerMinute: 200_000},
		freeSpace: folder.FreeSpace, upkeep: 2 * time.Second,
	}
}

// A Store is the embedded database and its query API.
type Store struct {
	folder *folder.Folder
	faults *fault.Board
	db     *history.History
	writer *ingest.Writer
	api    *query.API

	stop    context.CancelFunc
	stopped chan struct{}
	// closeErr may be read once stopped is closed.
	closeErr error
}

// Open returns at once and loads the history in the background. It fails only for
// a folder that is in use or of a newer format. Any other fault shows in [Store.Faults]
// while the store tries to recover.
func Open(cfg Config) (*Store, error) { return open(cfg, defaultTuning()) }

func open(cfg Config, tune tuning) (*Store, error) {
	if cfg.Path == "" {
		return nil, errors.New("the storage path is empty")
	}
	if cfg.Retention < 0 || cfg.RetentionSize < 0 {
		return nil, errors.New("the retention cannot be negative")
	}
	cfg.Retention = cmp.Or(cfg.Retention, defaultRetention)

	s := &Store{folder: folder.New(cfg.Path), faults: fault.NewBoard(cfg.Logger, cfg.OnFailure), stopped: make(chan struct{})}
	s.db = history.New(history.Config{
		Folder: s.folder, Retention: cfg.Retention, RetentionSize: cfg.RetentionSize,
		Upgrade: func(ctx context.Context, db *tsdb.DB) (bool, error) {
			return upgrade.Run(ctx, s.folder, db, cfg.Logger)
		},
		BlockQuerier: query.BlockQuerier, FreeSpace: tune.freeSpace, Upkeep: tune.upkeep, Faults: s.faults, Logger: cfg.Logger,
	})
	s.writer = ingest.New(s.db, s.faults, ingest.Config{Folder: s.folder, Labels: cfg.Labels, Limits: tune.Limits})
	s.api = query.NewAPI(s.db, s.flushBriefly, cfg.Logger)
	if err := s.folder.Claim(); errors.Is(err, folder.ErrInUse) || errors.Is(err, folder.ErrNewerFormat) {
		return nil, err
	}

	s.writer.Restore()

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	// The database stays open for the writer's last flush.
	whileWriting, written := context.WithCancel(context.Background())
	go func() {
		defer close(s.stopped)
		var working sync.WaitGroup
		var lost error
		working.Go(func() {
			defer written()
			if lost = s.writer.Run(ctx); lost != nil {
				lost = fmt.Errorf("the last counts were not written: %w", lost)
			}
		})
		err := s.db.Run(whileWriting)
		working.Wait()
		s.closeErr = errors.Join(lost, err, s.folder.Release())
	}()
	return s, nil
}

// Handler serves Prometheus's query API under /api/v1/ and takes OTLP at /v1/metrics.
func (s *Store) Handler() http.Handler {
	mux := http.NewServeMux()
	s.api.Register(mux)
	mux.Handle("POST /v1/metrics", s.writer.Handler())
	return mux
}

// Exporter is the way in for this process's own metrics.
func (s *Store) Exporter(context.Context) (sdkmetric.Exporter, error) {
	return s.writer.Exporter(), nil
}

// Count adds a call to its job's series. The intake calls it, once for each.
func (s *Store) Count(r *call.Record) { s.writer.Count(r) }

// RecordsFrom notes that a sender's calls are counted from its records, and not from its counters.
func (s *Store) RecordsFrom(key string, latest sender.Delivery) { s.writer.RecordsFrom(key, latest) }

// AlertOn names the declared labels that rules group or select by.
func (s *Store) AlertOn(labels []string) { s.writer.AlertOn(labels) }

// Unwritten writes what has been counted. If it cannot, it returns the time of the earliest call that is left.
func (s *Store) Unwritten(ctx context.Context) time.Time {
	if s.writer.Flush(ctx) == nil {
		return time.Time{}
	}
	return s.writer.Unwritten()
}

// flushBriefly lets a reader go on with what is stored, if the rest cannot be written now.
func (s *Store) flushBriefly(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(readerPatience, cancel).Stop()
	_ = s.writer.Flush(ctx)
	cancel()
}

// Snapshot writes a copy of the history to a new folder, which can stand in for the data folder's tsdb.
// It gives still the step during which nothing may be counted, once what could hold that up is done.
func (s *Store) Snapshot(ctx context.Context, dir string, still func(step func() error) error) error {
	return s.db.Write(ctx, func(db *history.Handle) error {
		db.Compacting.Lock()
		defer db.Compacting.Unlock()
		// tsdb's snapshot leaves out the samples that came late and are in no block yet.
		if err := db.CompactOOOHead(ctx); err != nil {
			return err
		}
		return still(func() error {
			if err := errors.Join(s.writer.Flush(ctx), db.CompactOOOHead(ctx)); err != nil {
				return err
			}
			return db.Snapshot(dir, true)
		})
	})
}

// ForRules runs f, which evaluates rules, unless nothing can be written just now.
func (s *Store) ForRules(ctx context.Context, f func(storage.Queryable, func(context.Context) storage.AppenderV2) error) error {
	s.flushBriefly(ctx)
	return s.db.Write(ctx, func(db *history.Handle) error {
		return f(query.ByJob(db), func(ctx context.Context) storage.AppenderV2 { return s.writer.ForRules(ctx, db) })
	})
}

// IsOwn says whether a series belongs to one of this process's jobs.
func (s *Store) IsOwn(series labels.Labels) bool { return s.writer.IsOwn(series) }

// Folder is the data folder, for others who keep files there. They close those before the Store.
func (s *Store) Folder() *folder.Folder { return s.folder }

// FaultBoard is where they report faults.
func (s *Store) FaultBoard() *fault.Board { return s.faults }

// Faults describes each current fault in a sentence.
func (s *Store) Faults() []string { return s.faults.Current() }

// Close writes what has been counted, and frees the folder.
func (s *Store) Close() error {
	s.stop()
	select {
	case <-s.stopped:
		return s.closeErr
	case <-time.After(closeTimeout):
		return errors.New("the store did not close in time; its history is recovered at the next start")
	}
}
