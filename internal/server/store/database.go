package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/util/compression"
	"github.com/rs/zerolog"
)

const (
	compactEvery = time.Minute
	// A tsdb that fails to open or close leaks a few files, so attempts become rare.
	maxReopenDelay = time.Hour
	healthyAfter   = 10 * time.Minute
)

var (
	errUnavailable = errors.New("the store is unavailable")
	errDiskFull    = errors.New("the disk is nearly full")
)

// A session is one opening of tsdb. After a fault it is closed and replaced.
type session struct {
	*tsdb.DB
	wal    fs.FileInfo
	users  sync.WaitGroup
	broken chan error
}

// fail asks for the session to be replaced.
func (s *session) fail(err error) {
	select {
	case s.broken <- err:
	default:
	}
}

// A database keeps tsdb open, and reopens it after a fault.
type database struct {
	cfg    Config
	limits limits
	faults *faults
	folder *folder
	// tried is closed when the first attempt to open has ended.
	tried     chan struct{}
	markTried func()

	mu      sync.Mutex
	current *session
	// whyNot explains a nil current.
	whyNot error
}

func newDatabase(cfg Config, lim limits, f *faults) *database {
	d := &database{cfg: cfg, limits: lim, faults: f, folder: &folder{path: cfg.Path}, tried: make(chan struct{})}
	d.markTried = sync.OnceFunc(func() { close(d.tried) })
	return d
}

func (d *database) walDir() string { return d.folder.join("tsdb", "wal") }

func (d *database) chunksDir() string { return d.folder.join("tsdb", "chunks_head") }

// use runs f on the open database, which stays open until f returns.
func (d *database) use(ctx context.Context, f func(*session) error) error {
	select {
	case <-d.tried:
	case <-ctx.Done():
		return fmt.Errorf("%w: it is still loading its history", errUnavailable)
	}
	d.mu.Lock()
	s, whyNot := d.current, d.whyNot
	if s != nil {
		s.users.Add(1)
		defer s.users.Done()
	}
	d.mu.Unlock()
	if s == nil {
		return fmt.Errorf("%w: %w", errUnavailable, whyNot)
	}
	err := guard(func() error { return f(s) })
	// The query engine recovers a memory fault itself, and returns it.
	_, panicked := errors.AsType[*panicError](err)
	if _, faulted := errors.AsType[memoryFault](err); panicked || faulted {
		s.fail(err)
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return err
}

type memoryFault interface {
	error
	Addr() uintptr
}

// write is use for callers that write, which stop short of a full disk.
func (d *database) write(ctx context.Context, f func(*session) error) error {
	return d.use(ctx, func(s *session) error {
		if err := d.checkSpace(0); err != nil {
			return fmt.Errorf("%w: %w", errUnavailable, err)
		}
		return f(s)
	})
}

func (d *database) checkSpace(extra uint64) error {
	free, err := d.limits.freeSpace(d.folder.path)
	if err != nil {
		return fmt.Errorf("%s: %w", d.folder.path, err)
	}
	if need := d.limits.reserve + extra; free < need {
		return fmt.Errorf("%w (%s free at %s, %s needed)", errDiskFull, humanize.IBytes(free), d.folder.path, humanize.IBytes(need))
	}
	return nil
}

func (d *database) set(s *session, whyNot error) {
	d.mu.Lock()
	d.current, d.whyNot = s, whyNot
	d.mu.Unlock()
	d.markTried()
}

func (d *database) report(kind fault, err error) {
	if errors.Is(err, errDiskFull) {
		kind = faultDiskFull
	}
	d.faults.raise(kind, fmt.Sprintf("History and alerts are paused: %v. Calls are not affected, and the store keeps trying.", err))
}

// run keeps the database open until ctx ends.
func (d *database) run(ctx context.Context) error {
	defer d.set(nil, errors.New("it is closed"))
	delay := d.limits.upkeep
	for {
		wait := d.limits.upkeep
		if err := guard(d.prepareReplay); err != nil {
			d.report(faultOpen, err)
			d.set(nil, err)
		} else {
			started := time.Now()
			if err := d.serve(ctx); ctx.Err() != nil {
				return err
			}
			if time.Since(started) > healthyAfter {
				delay = d.limits.upkeep
			}
			wait, delay = delay, min(2*delay, maxReopenDelay)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
	}
}

// serve runs one session from opening to closing.
func (d *database) serve(ctx context.Context) error {
	s := &session{broken: make(chan error, 1)}
	if err := guard(func() error { return d.open(s) }); err != nil {
		d.report(faultOpen, err)
		d.set(nil, err)
		return nil
	}
	d.faults.clear(faultOpen, faultWrite, faultDiskFull)
	d.set(s, nil)
	debug.FreeOSMemory() // Replay leaves garbage that an idle process would hold for minutes.

	err := guard(func() error { return d.maintain(ctx, s) })
	if ctx.Err() == nil {
		d.report(faultWrite, err)
	}
	d.set(nil, err)
	s.users.Wait()
	return guard(s.Close)
}

func (d *database) open(s *session) (err error) {
	// The head takes samples as old as half a block.
	block := max(2*time.Hour, 2*(d.cfg.Backfill+2*maxAhead))
	opts := tsdb.DefaultOptions()
	opts.RetentionDuration = d.cfg.Retention.Milliseconds()
	opts.MaxBytes = d.cfg.RetentionSize
	opts.MinBlockDuration = block.Milliseconds()
	opts.MaxBlockDuration = min(d.cfg.Retention/10, 18*time.Hour).Milliseconds()
	opts.NoLockfile = true
	opts.WALCompression = compression.Snappy
	opts.BlockQuerierFunc = meteredBlockQuerier
	// The defaults suit millions of series, and set aside 512 MB of disk for each new block.
	opts.StripeSize = 1 << 10
	opts.HeadChunksWriteBufferSize = 256 << 10
	opts.MaxBlockChunkSegmentSize = 16 << 20
	opts.SamplesPerChunk = samplesPerChunk
	// tsdb's own goroutine must stay idle: maintain does its work, under guard.
	// Out-of-order samples stay off too, since they panic with a lock held.
	opts.BlockReloadInterval = math.MaxInt64
	if s.DB, err = tsdb.Open(d.folder.join("tsdb"), libraryLogger(d.cfg.Logger, zerolog.WarnLevel), nil, opts, nil); err != nil {
		// These files are what is left to blame, and the next attempt rebuilds them from the log.
		return errors.Join(err, os.RemoveAll(d.chunksDir()))
	}
	s.DisableCompactions()
	if s.wal, err = os.Stat(d.walDir()); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

// maintain moves full chunks to disk, compacts and applies retention, until ctx ends or a fault does.
func (d *database) maintain(ctx context.Context, s *session) error {
	tick := time.NewTicker(d.limits.upkeep)
	defer tick.Stop()
	var compactedAt time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-s.broken:
			return err
		case <-tick.C:
		}
		if !stillThere(d.folder.lock.Path(), d.folder.lockFile) || !stillThere(d.walDir(), s.wal) {
			return fmt.Errorf("files in %s were removed", d.folder.path)
		}
		if err := d.checkSpace(0); err != nil {
			d.report(faultDiskFull, err)
			continue
		}
		d.faults.clear(faultDiskFull)
		s.ForceHeadMMap()
		if time.Since(compactedAt) < compactEvery {
			continue
		}
		compactedAt = time.Now()
		if err := s.Compact(ctx); err != nil && ctx.Err() == nil {
			d.faults.note(faultWrite, fmt.Sprintf("Older history could not be compacted: %v.", err))
		}
	}
}
