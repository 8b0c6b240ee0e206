package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	driverlib "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/host/folder"
)

const reading = "mode=ro&_pragma=busy_timeout(2000)"

// copyPause is how long a new file must have been left alone: a move from another disk is a copy.
const copyPause = 2 * time.Second

type file struct {
	writer, readers, lookups *sql.DB
	identity                 fs.FileInfo
	// companions are the files that SQLite keeps beside it, by suffix.
	companions map[string]fs.FileInfo
}

func (f *file) close() error {
	if f == nil {
		return nil
	}
	return errors.Join(f.lookups.Close(), f.readers.Close(), f.writer.Close())
}

// open returns the file, opened afresh if it was removed or replaced: writes to a removed file succeed, and are lost.
func (s *Store) open(ctx context.Context) (*file, error) {
	if s.migrating.Load() {
		return nil, fmt.Errorf("%s is being migrated to this release's format", s.Path)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil && folder.StillThere(s.Path, s.file.identity) {
		return s.file, nil
	}
	if err := s.release(ctx); err != nil {
		return nil, s.named(err)
	}
	if s.Held != nil && !s.Held() {
		return nil, errors.New("the data folder is not available")
	}
	if info, err := os.Stat(s.Path); err == nil && s.replaced && s.Now().Sub(info.ModTime()).Abs() < copyPause {
		return nil, fmt.Errorf("%s was replaced, and may still be being written", s.Path)
	}
	// SQLite would let every user read it. Its other files take this one's permissions.
	if _, err := os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) && !s.ReadOnly {
		created, err := os.OpenFile(s.Path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return nil, err
		}
		_ = created.Close()
	}
	identity, err := os.Stat(s.Path)
	if err != nil {
		return nil, err
	}
	f := &file{identity: identity, readers: s.connect(maxReaders, reading), lookups: s.connect(1, reading)}
	// secure_delete overwrites what has expired, which may name a person.
	f.writer = s.connect(1, "mode=rw&_txlock=immediate&_pragma=busy_timeout(1000)&_pragma=synchronous(normal)&_pragma=secure_delete(on)"+
		"&_pragma=cache_size(-8192)&_pragma=wal_autocheckpoint(8192)&_pragma=journal_size_limit(4194304)")
	if err = s.prepare(ctx, f); err == nil && s.replaced {
		err = s.markRestore(ctx, f)
	}
	if err != nil {
		return nil, errors.Join(s.named(err), f.close())
	}
	f.companions = map[string]fs.FileInfo{}
	for _, suffix := range []string{"-wal", "-shm"} {
		if identity, err := os.Stat(s.Path + suffix); err == nil {
			f.companions[suffix] = identity
		}
	}
	s.file, s.replaced = f, false
	return f, nil
}

// release closes the file. If that has been moved or replaced, SQLite would leave its write-ahead log at the path,
// where the old file lacks it and the new one would take it for its own. So the log is written to the old file, and removed.
func (s *Store) release(ctx context.Context) error {
	f := s.file
	if s.file = nil; f == nil || s.ReadOnly || folder.StillThere(s.Path, f.identity) {
		return f.close()
	}
	ctx = context.WithoutCancel(ctx)
	_, _ = f.lookups.Close(), f.readers.Close()
	for deadline := time.Now().Add(calllog.QueryTimeout); f.readers.Stats().InUse+f.lookups.Stats().InUse > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond) // A query in progress would hold back the checkpoint.
	}
	_, _ = f.writer.ExecContext(ctx, "PRAGMA wal_checkpoint(truncate)")
	_ = f.writer.Close()
	s.replaced = true
	for suffix, identity := range f.companions {
		if folder.StillThere(s.Path+suffix, identity) {
			if err := os.Remove(s.Path + suffix); err != nil {
				return err
			}
		}
	}
	return nil
}

// markRestore notes that a file which was moved into place lacks the calls since its last.
func (s *Store) markRestore(ctx context.Context, f *file) error {
	return transact(ctx, f.writer, withMarks(func(tx *sql.Tx, m marks) error {
		if m[markNewest] == 0 {
			return nil
		}
		return addDrops(tx, call.Drop{ID: rand.Text(), First: timeOf(m[markNewest] + 1), Last: s.Now()})
	}))
}

func (s *Store) connect(connections int, options string) *sql.DB {
	path, _ := filepath.Abs(s.Path)
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	db, _ := sql.Open("sqlite", address.String()) // It fails only for want of the driver.
	db.SetMaxOpenConns(connections)
	return db
}

// named says which file an error of SQLite's is about.
func (s *Store) named(err error) error {
	failure, ok := errors.AsType[*driverlib.Error](err)
	if !ok {
		return err
	}
	if code := failure.Code() & 0xff; code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB {
		return fmt.Errorf("%s is damaged; move it away, or restore a backup: %w", s.Path, err)
	}
	return fmt.Errorf("%s: %w", s.Path, err)
}
