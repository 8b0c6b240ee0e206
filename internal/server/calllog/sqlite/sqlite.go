// Package sqlite keeps the call log in one file: each call for some weeks, and totals by day for much longer.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	_ "modernc.org/sqlite" // The driver.

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// FileName is the log's name in the data folder.
const FileName = "calls.db"

// maxReaders bounds the memory and the cores that questions take from calls.
const maxReaders = 4

// Config describes the file.
type Config struct {
	Path string
	// Retention is how long calls are kept, and MaxBytes the size past which the oldest go. Zero is no limit.
	Retention time.Duration
	MaxBytes  int64
	// ReadOnly opens a file that another process may be writing.
	ReadOnly bool
	// Held, if set, says whether this process has the folder to itself, and so may open the file.
	Held   func() bool
	Logger zerolog.Logger
	// Now is nil but in tests.
	Now func() time.Time
}

// A Store is a calllog.Store. It opens its file when it can, so that a fault there stops nothing else.
type Store struct {
	Config
	stop context.CancelFunc
	kept sync.WaitGroup
	// turn admits one writer, and guards what follows it.
	turn      chan struct{}
	values    dayValues
	weighedAt time.Time
	// unerased is set from a deletion until a checkpoint has overwritten what was deleted.
	unerased bool

	mu   sync.Mutex
	file *file
}

type file struct {
	writer, readers, lookups *sql.DB
	identity                 fs.FileInfo
}

// Open starts a store. Close it.
func Open(config Config) *Store {
	if config.Now == nil {
		config.Now = time.Now
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{Config: config, stop: stop, turn: make(chan struct{}, 1)}
	if !config.ReadOnly {
		if _, err := s.open(ctx); err != nil {
			s.Logger.Warn().Err(err).Msg("the call log cannot be opened; it will be tried again")
		}
		s.kept.Go(func() { s.keepUp(ctx) })
	}
	return s
}

// Close closes the file.
func (s *Store) Close() error {
	s.stop()
	s.kept.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.file.close()
}

func (f *file) close() error {
	if f == nil {
		return nil
	}
	return errors.Join(f.lookups.Close(), f.readers.Close(), f.writer.Close())
}

// open returns the file, opened afresh if it was removed: writes to a removed file succeed, and are lost.
func (s *Store) open(ctx context.Context) (_ *file, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now, err := os.Stat(s.Path); s.file != nil && err == nil && os.SameFile(now, s.file.identity) {
		return s.file, nil
	}
	_ = s.file.close()
	s.file = nil
	if s.Held != nil && !s.Held() {
		return nil, errors.New("the data folder is not available")
	}
	// SQLite would let every user read it. Its other files take this one's permissions.
	if _, err := os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) && !s.ReadOnly {
		if err := os.WriteFile(s.Path, nil, 0o600); err != nil {
			return nil, err
		}
	}
	f := &file{}
	if f.identity, err = os.Stat(s.Path); err != nil {
		return nil, err
	}
	// secure_delete overwrites what has expired, which may name a person.
	f.writer = s.connect(1, "mode=rw&_txlock=immediate&_pragma=busy_timeout(1000)&_pragma=synchronous(normal)&_pragma=secure_delete(on)"+
		"&_pragma=cache_size(-8192)&_pragma=wal_autocheckpoint(8192)&_pragma=journal_size_limit(4194304)")
	f.readers = s.connect(maxReaders, "mode=ro&_pragma=busy_timeout(2000)")
	f.lookups = s.connect(1, "mode=ro&_pragma=busy_timeout(2000)")
	if err := s.prepare(ctx, f); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.Path, err), f.close())
	}
	s.file = f
	return f, nil
}

func (s *Store) connect(connections int, options string) *sql.DB {
	path, _ := filepath.Abs(s.Path)
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	db, _ := sql.Open("sqlite", address.String()) // It fails only for want of the driver.
	db.SetMaxOpenConns(connections)
	return db
}

func transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// A snapshot is the file at one moment, so that the calls and the totals agree.
type snapshot struct {
	*sql.Tx
	marks marks
	// missing are the fields that have no column, in an older file that is only being read.
	missing []call.Field
}

func (s *Store) read(ctx context.Context, do func(snapshot) error) error {
	f, err := s.open(ctx)
	if err != nil {
		return err
	}
	return fault.Guard(func() error {
		return transact(ctx, f.readers, withMarks(func(tx *sql.Tx, m marks) (err error) {
			snap := snapshot{Tx: tx, marks: m}
			if s.ReadOnly {
				if snap.missing, err = missingFields(tx); err != nil {
					return err
				}
			}
			return do(snap)
		}))
	})
}

// inTurn runs do as the only writer.
func (s *Store) inTurn(ctx context.Context, do func(*sql.DB) error) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s.turn }()
	f, err := s.open(ctx)
	if err != nil {
		return err
	}
	return fault.Guard(func() error { return do(f.writer) }) // SQLite maps a file, where an I/O error is a signal.
}

// each runs a query, and calls do after each row is scanned into the targets.
func each(ctx context.Context, tx *sql.Tx, query string, args, targets []any, do func() error) error {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := do(); err != nil {
			return err
		}
	}
	return rows.Err()
}
