package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
	"github.com/shirou/gopsutil/v4/disk"
)

const formatVersion = 1

var (
	errInUse       = errors.New("is in use by another process; stop that one or choose another storage path")
	errNewerFormat = errors.New("was written by a newer Stopscope; upgrade or choose another storage path")
)

// A folder is the data folder, which one process holds at a time.
type folder struct {
	path     string
	lock     *flock.Flock
	lockFile fs.FileInfo
	// held says whether this process may write here.
	held atomic.Bool
}

func (f *folder) join(elem ...string) string {
	return filepath.Join(f.path, filepath.Join(elem...))
}

// claim creates and locks the folder and checks its format. It may be called again.
func (f *folder) claim() error {
	if f.held.Load() && stillThere(f.lock.Path(), f.lockFile) {
		return nil
	}
	if err := f.release(); err != nil {
		return err
	}
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	f.lock = flock.New(f.join("lock"))
	locked, err := f.lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return fmt.Errorf("the data folder %s %w", f.path, errInUse)
	}
	if f.lockFile, err = os.Stat(f.lock.Path()); err == nil {
		err = f.checkFormat()
	}
	if err != nil {
		return errors.Join(err, f.release())
	}
	f.held.Store(true)
	return nil
}

func (f *folder) release() error {
	f.held.Store(false)
	if f.lock == nil {
		return nil
	}
	return f.lock.Unlock()
}

func (f *folder) checkFormat() error {
	file := f.join("format")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return maybe.WriteFile(file, fmt.Appendln(nil, formatVersion), 0o600)
	}
	if err != nil {
		return err
	}
	version, err := strconv.Atoi(string(bytes.TrimSpace(data)))
	if err != nil || version < 1 {
		return fmt.Errorf("%s does not hold a format version", file)
	}
	if version > formatVersion {
		return fmt.Errorf("the data folder %s (format %d, this release reads %d) %w", f.path, version, formatVersion, errNewerFormat)
	}
	return nil
}

// stillThere says whether path still names the same file. Writes to a removed file succeed, and are lost.
func stillThere(path string, was fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(was, now)
}

func freeSpace(path string) (uint64, error) {
	usage, err := disk.Usage(path)
	if err != nil {
		return 0, err
	}
	return usage.Free, nil
}
