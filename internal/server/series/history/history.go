// Package history keeps Prometheus's tsdb open, guards every call into it, and reopens it after a fault.
package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/util/compression"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/host/folder"
)

const (
	// SamplesPerChunk is how many samples tsdb compresses together.
	SamplesPerChunk = 240
	// reserve is the disk space, in bytes, that is left free.
	reserve = 64 << 20
	// CompactEvery is the time between checks for a block to write.
	CompactEvery = time.Minute
	// A tsdb that fails to open or close leaks a few files, so attempts become rare.
	maxReopenDelay = time.Hour
	healthyAfter   = 10 * time.Minute
)

// Why a read or a write cannot be made now.
var (
	ErrUnavailable = errors.New("the store is unavailable")
	ErrDiskFull    = errors.New("the disk is nearly full")
)

// Config says where history is kept, and how much.
type Config struct {
	Folder        *folder.Folder
	Retention     time.Duration
	RetentionSize int64
	BlockQuerier  tsdb.BlockQuerierFunc
	FreeSpace     func(path string) (uint64, error)
	// Upgrade runs on the open database before anything else. If it adds blocks, it says so.
	Upgrade func(context.Context, *tsdb.DB) (added bool, err error)
	// Upkeep is the time between checks of the folder, and the first wait after a fault.
	Upkeep time.Duration
	Faults *fault.Board
	Logger zerolog.Logger
}

// A Handle is one opening of tsdb. After a fault it is closed and replaced.
type Handle struct {
	*tsdb.DB
	wal    fs.FileInfo
	users  sync.WaitGroup
	broken chan error
	// Compacting is held while older history is compacted, which may take long and makes a snapshot wait.
	Compacting sync.Mutex
}

func (db *Handle) compact(ctx context.Context) error {
	db.Compacting.Lock()
	defer db.Compacting.Unlock()
	return db.Compact(ctx)
}

// Fail asks for the handle to be replaced.
func (db *Handle) Fail(err error) {
	select {
	case db.broken <- err:
	default:
	}
}

// A History keeps tsdb open, and reopens it after a fault.
type History struct {
	cfg    Config
	faults *fault.Board
	folder *folder.Folder
	// tried is closed when the first attempt to open has ended.
	tried     chan struct{}
	markTried func()

	mu      sync.Mutex
	current *Handle
	// whyNot explains a nil current.
	whyNot error
}

// New opens nothing until [History.Run].
func New(cfg Config) *History {
	h := &History{cfg: cfg, faults: cfg.Faults, folder: cfg.Folder, tried: make(chan struct{})}
	h.markTried = sync.OnceFunc(func() { close(h.tried) })
	return h
}

func (h *History) walDir() string { return h.folder.Join("tsdb", "wal") }

func (h *History) chunksDir() string { return h.folder.Join("tsdb", "chunks_head") }

// Use runs f on the open database, which stays open until f returns.
func (h *History) Use(ctx context.Context, f func(*Handle) error) error {
	select {
	case <-h.tried:
	case <-ctx.Done():
		return fmt.Errorf("%w: it is still loading its history", ErrUnavailable)
	}
	h.mu.Lock()
	db, whyNot := h.current, h.whyNot
	if db != nil {
		db.users.Add(1)
		defer db.users.Done()
	}
	h.mu.Unlock()
	if db == nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, whyNot)
	}
	err := fault.Guard(func() error { return f(db) })
	// The query engine recovers a memory fault itself, and returns it.
	_, panicked := errors.AsType[*fault.PanicError](err)
	if _, faulted := errors.AsType[MemoryFault](err); panicked || faulted {
		db.Fail(err)
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

// A MemoryFault is a failed read of a mapped file.
type MemoryFault interface {
	error
	Addr() uintptr
}

// Write is Use for callers that write, which stop short of a full disk.
func (h *History) Write(ctx context.Context, f func(*Handle) error) error {
	return h.Use(ctx, func(db *Handle) error {
		if err := h.checkSpace(0); err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		return f(db)
	})
}

func (h *History) checkSpace(extra uint64) error {
	free, err := h.cfg.FreeSpace(h.folder.Path())
	if err != nil {
		return fmt.Errorf("%s: %w", h.folder.Path(), err)
	}
	if need := reserve + extra; free < need {
		return fmt.Errorf("%w (%s free at %s, %s needed)", ErrDiskFull, humanize.IBytes(free), h.folder.Path(), humanize.IBytes(need))
	}
	return nil
}

func (h *History) set(db *Handle, whyNot error) {
	h.mu.Lock()
	h.current, h.whyNot = db, whyNot
	h.mu.Unlock()
	h.markTried()
}

func (h *History) report(kind fault.Kind, err error) {
	if errors.Is(err, ErrDiskFull) {
		kind = fault.DiskFull
	}
	h.faults.Raise(kind, fmt.Sprintf("History and alerts are paused: %v. Calls are not affected, and the store keeps trying.", err))
}

// Run keeps the database open until ctx ends.
func (h *History) Run(ctx context.Context) error {
	defer h.set(nil, errors.New("it is closed"))
	delay := h.cfg.Upkeep
	for {
		wait := h.cfg.Upkeep
		if err := fault.Guard(h.prepareReplay); err != nil {
			h.report(fault.Open, err)
			h.set(nil, err)
		} else {
			started := time.Now()
			if err := h.serve(ctx); ctx.Err() != nil {
				return err
			}
			if time.Since(started) > healthyAfter {
				delay = h.cfg.Upkeep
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

// serve runs one handle from opening to closing.
func (h *History) serve(ctx context.Context) error {
	db := &Handle{broken: make(chan error, 1)}
	if err := fault.Guard(func() error { return h.openUpgraded(ctx, db) }); err != nil {
		h.report(fault.Open, err)
		h.set(nil, err)
		return nil
	}
	// Replay leaves garbage that an idle process would hold for minutes. What it put in pools takes two collections.
	runtime.GC()
	debug.FreeOSMemory()
	h.faults.Clear(fault.Open, fault.Write, fault.DiskFull)
	h.set(db, nil)

	err := fault.Guard(func() error { return h.maintain(ctx, db) })
	if ctx.Err() == nil {
		h.report(fault.Write, err)
	}
	h.set(nil, err)
	db.users.Wait()
	return fault.Guard(db.Close)
}

func (h *History) openUpgraded(ctx context.Context, db *Handle) error {
	if err := h.open(db); err != nil {
		return err
	}
	var added bool
	err := fault.Guard(func() (err error) { added, err = h.cfg.Upgrade(ctx, db.DB); return err })
	if err == nil && !added {
		return nil
	}
	if err != nil && ctx.Err() == nil {
		// Today's calls matter more than yesterday's.
		h.faults.Note(fault.Open, fmt.Sprintf("Dashboards leave out some older history: %v. The next start tries again.", err))
	}
	if err := db.Close(); err != nil {
		return err
	}
	return h.open(db)
}

func (h *History) open(db *Handle) (err error) {
	opts := tsdb.DefaultOptions()
	opts.RetentionDuration = h.cfg.Retention.Milliseconds()
	opts.MaxBytes = h.cfg.RetentionSize
	// A record that comes late counts at its own time.
	opts.OutOfOrderTimeWindow = h.cfg.Retention.Milliseconds()
	// Merged with an older block, a block of such samples would pass for the head's own, which the next start would then drop.
	opts.BlockCompactionExcludeFunc = func(block *tsdb.BlockMeta) bool {
		return block.Compaction.FromOutOfOrder() && block.MaxTime > min(db.Head().MinTime(), time.Now().UnixMilli())
	}
	// A long query pays for each series in each block, and retention deletes whole blocks.
	opts.MaxBlockDuration = min(h.cfg.Retention/5, 54*time.Hour).Milliseconds()
	opts.NoLockfile = true
	opts.WALCompression = compression.Snappy
	opts.BlockQuerierFunc = h.cfg.BlockQuerier
	// The defaults suit millions of series, and set aside 512 MB of disk for each new block.
	opts.StripeSize = 1 << 10
	opts.HeadChunksWriteBufferSize = 256 << 10
	opts.MaxBlockChunkSegmentSize = 16 << 20
	opts.SamplesPerChunk = SamplesPerChunk
	// Late samples wait uncompressed, and after an outage every series has some.
	opts.OutOfOrderCapMax = 16
	// tsdb's own goroutine must stay idle: maintain does its work, under guard.
	opts.BlockReloadInterval = math.MaxInt64
	if db.DB, err = tsdb.Open(h.folder.Join("tsdb"), fault.LibraryLogger(h.cfg.Logger, zerolog.WarnLevel), nil, opts, nil); err != nil {
		// These files are what is left to blame, and the next attempt rebuilds them from the log.
		return errors.Join(err, os.RemoveAll(h.chunksDir()))
	}
	db.DisableCompactions()
	if db.wal, err = os.Stat(h.walDir()); err != nil {
		return errors.Join(err, db.Close())
	}
	return nil
}

// maintain moves full chunks to disk, compacts and applies retention, until ctx ends or a fault does.
func (h *History) maintain(ctx context.Context, db *Handle) error {
	tick := time.NewTicker(h.cfg.Upkeep)
	defer tick.Stop()
	var compactedAt time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-db.broken:
			return err
		case <-tick.C:
		}
		if !h.folder.Intact() || !folder.StillThere(h.walDir(), db.wal) {
			return fmt.Errorf("files in %s were removed", h.folder.Path())
		}
		if err := h.checkSpace(0); err != nil {
			h.report(fault.DiskFull, err)
			continue
		}
		h.faults.Clear(fault.DiskFull)
		db.ForceHeadMMap()
		if time.Since(compactedAt) < CompactEvery {
			continue
		}
		compactedAt = time.Now()
		if err := db.compact(ctx); err != nil && ctx.Err() == nil {
			h.faults.Note(fault.Write, fmt.Sprintf("Older history could not be compacted: %v.", err))
		}
	}
}
