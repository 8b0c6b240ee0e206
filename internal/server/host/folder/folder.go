// Package folder keeps the data folder to one process at a time, and to releases that can read it.
package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
	"github.com/shirou/gopsutil/v4/disk"
)

// formatVersion 2 has series and samples that earlier releases would miss without a word. It reads format 1 as it is.
const formatVersion = 2

// These two faults do not pass, so they stop the exporter at its start.
var (
	ErrInUse       = errors.New("is in use by another process; stop that one or choose another storage path")
	ErrNewerFormat = errors.New("was written by a newer Stopscope; upgrade or choose another storage path")
)

// A Folder is the data folder, which one process holds at a time.
type Folder struct {
	path     string
	mu       sync.Mutex
	lock     *flock.Flock
	lockFile fs.FileInfo
	held     atomic.Bool
}

// New names the folder, and touches nothing.
func New(path string) *Folder { return &Folder{path: path} }

// Path is the folder's own path.
func (f *Folder) Path() string { return f.path }

// Held says whether this process may write here.
func (f *Folder) Held() bool { return f.held.Load() }

// Intact says whether the folder is held, and has not been removed since.
func (f *Folder) Intact() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.intact()
}

func (f *Folder) intact() bool { return f.Held() && StillThere(f.lock.Path(), f.lockFile) }

// Join gives the path of a file in the folder.
func (f *Folder) Join(elem ...string) string {
	return filepath.Join(f.path, filepath.Join(elem...))
}

// Claim creates and locks the folder and checks its format. Whoever is about to open a file there may call it again.
func (f *Folder) Claim() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.intact() {
		return nil
	}
	if err := f.release(); err != nil {
		return err
	}
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	f.lock = flock.New(f.Join("lock"))
	locked, err := f.lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return fmt.Errorf("the data folder %s %w", f.path, ErrInUse)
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

// Release frees the folder for another process.
func (f *Folder) Release() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.release()
}

func (f *Folder) release() error {
	f.held.Store(false)
	if f.lock == nil {
		return nil
	}
	return f.lock.Unlock()
}

func (f *Folder) checkFormat() error {
	file := f.Join("format")
	data, err := os.ReadFile(file)
	mark := func() error { return maybe.WriteFile(file, fmt.Appendln(nil, formatVersion), 0o600) }
	if errors.Is(err, fs.ErrNotExist) {
		return mark()
	}
	if err != nil {
		return err
	}
	version, err := strconv.Atoi(string(bytes.TrimSpace(data)))
	if err != nil || version < 1 {
		return fmt.Errorf("%s does not hold a format version", file)
	}
	if version > formatVersion {
		return fmt.Errorf("the data folder %s (format %d, this release reads %d) %w", f.path, version, formatVersion, ErrNewerFormat)
	}
	if version < formatVersion {
		return mark()
	}
	return nil
}

// StillThere says whether path still names the same file. Writes to a removed file succeed, and are lost.
func StillThere(path string, was fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(was, now)
}

// FreeSpace is the number of bytes that may still be written at path.
func FreeSpace(path string) (uint64, error) {
	usage, err := disk.Usage(path)
	if err != nil {
		return 0, err
	}
	return usage.Free, nil
}
