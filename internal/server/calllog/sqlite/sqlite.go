// Package sqlite keeps the call log in one file: each call for some weeks, and totals by day for much longer.
package sqlite

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// FileName is the log's name in the data folder.
const FileName = "calls.db"

// maxReaders bounds the memory and the cores that queries take from calls.
const maxReaders = 4

// startPatience is how long a migration may keep the proxy from starting. After that it goes on beside it.
const startPatience = 2 * time.Second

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

	statements statements
	// writing is the file that values and statements belong to.
	writing *file

	migrating atomic.Bool
	mu        sync.Mutex
	file      *file
	// replaced is set from when another file was found at the path until it is open.
	replaced bool
}

// Open starts a store. Close it.
func Open(config Config) *Store {
	if config.Now == nil {
		config.Now = time.Now
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Store{Config: config, stop: stop, turn: make(chan struct{}, 1)}
	if config.ReadOnly {
		return s
	}
	opened := make(chan struct{})
	s.kept.Go(func() {
		if _, err := s.open(ctx); err != nil && ctx.Err() == nil {
			s.Logger.Warn().Err(err).Msg("the call log cannot be opened; it will be tried again")
		}
		close(opened)
		s.keepUp(ctx)
	})
	for tick := time.Tick(startPatience); ; {
		select {
		case <-opened:
			return s
		case <-tick:
			if s.migrating.Load() {
				return s
			}
		}
	}
}

// Close closes the file.
func (s *Store) Close() error {
	s.stop()
	s.kept.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.release(context.Background())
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
	if s.writing != f {
		s.writing, s.values, s.statements = f, nil, statements{}
	}
	if err = fault.Guard(func() error { return do(f.writer) }); err != nil { // SQLite maps a file, where an I/O error is a signal.
		s.values = nil // It may hold what was rolled back.
	}
	return s.named(err)
}

// A step does a little of some work in a transaction, and reports whether there may be more.
type step func(*sql.Tx, marks) (more bool, err error)

// repeat takes one turn for each step, so that writes go on in between.
func (s *Store) repeat(ctx context.Context, do step) (err error) {
	for more := true; more && err == nil; {
		err = s.inTurn(ctx, func(db *sql.DB) error {
			return transact(ctx, db, withMarks(func(tx *sql.Tx, m marks) (err error) {
				more, err = do(tx, m)
				s.unerased = s.unerased || more
				return err
			}))
		})
	}
	return err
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
