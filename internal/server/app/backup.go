package app

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

const (
	// stagingFolder lies in the data folder, so that the history's blocks can be linked into it.
	stagingFolder = "backup.tmp"
	// downloadPatience is how long a client that has stopped reading may keep a backup open.
	downloadPatience = time.Minute
)

// A backup is the data folder at one moment: the call log as a snapshot, and all else in a folder.
type backup struct {
	folder string
	// calls is nil unless the data folder has the call log.
	calls *sqlite.Backup
}

func (b *backend) serveBackup(w http.ResponseWriter, r *http.Request) {
	if b.store == nil {
		calllog.WriteError(w, calllog.BadRequest("this exporter has no data folder"))
		return
	}
	if !b.calls.copying.TryLock() {
		calllog.WriteError(w, errors.New("a backup or an erasure is in progress; try again when it has ended"))
		return
	}
	defer b.calls.copying.Unlock()
	staged := backup{folder: b.store.Folder().Join(stagingFolder)}
	defer staged.discard()
	if err := b.stage(r.Context(), &staged); err != nil {
		calllog.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Content-Disposition", time.Now().UTC().Format(`attachment; filename="stopscope-2006-01-02T1504Z.tar.gz"`))
	w.Header().Set("Cache-Control", "no-store")
	if r.Method == http.MethodHead {
		return
	}
	err := staged.write(r.Context(), impatient{w})
	access.Audit(r, "backup").Bool("done", err == nil).AnErr("error", err).Send()
	if err != nil {
		panic(http.ErrAbortHandler) // A body that ended in good order would pass for the whole archive.
	}
}

// stage stops the intake for a moment, so that the log and the series hold the same calls. Calls go on meanwhile.
func (b *backend) stage(ctx context.Context, to *backup) error {
	if !b.store.Folder().Intact() {
		return errors.New("the data folder is not available")
	}
	if err := errors.Join(os.RemoveAll(to.folder), os.Mkdir(to.folder, 0o700)); err != nil {
		return err
	}
	err := b.store.Snapshot(ctx, filepath.Join(to.folder, "tsdb"), func(copySeries func() error) error {
		return b.intake.Still(ctx, func() error {
			if err := b.stageCalls(ctx, to); err != nil {
				return err
			}
			return copySeries()
		})
	})
	if err != nil {
		return err
	}
	if err := b.alerter.Backup(ctx, to.folder); err != nil {
		return err
	}
	return copyOtherFiles(b.store.Folder().Path(), to.folder, to.calls != nil)
}

func (b *backend) stageCalls(ctx context.Context, to *backup) error {
	if b.calls.log == nil {
		return nil
	}
	state, err := b.calls.log.StateForBackup(ctx)
	if err != nil || b.calls.file == nil {
		return err
	}
	if to.calls, err = b.calls.file.Backup(ctx); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to.folder, calllog.StateFile), state, 0o600)
}

// copyOtherFiles takes those that are replaced whole or only appended to, and so are right at any time.
func copyOtherFiles(from, to string, hasCalls bool) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		database, _, _ := strings.Cut(name, "-") // Its write-ahead log is in the snapshot.
		_, err := os.Stat(filepath.Join(to, database))
		staged := err == nil && strings.HasSuffix(database, ".db") || hasCalls && database == sqlite.FileName
		if staged || !entry.Type().IsRegular() || name[0] == '.' || slices.Contains([]string{"lock", calllog.LockFile, calllog.StateFile}, name) {
			continue
		}
		if err := copyFile(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func (b *backup) write(ctx context.Context, w io.Writer) error {
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The proxy shares the cores.
	archive := tar.NewWriter(packed)
	if b.calls != nil {
		header := tar.Header{Name: sqlite.FileName, Mode: 0o600, Size: b.calls.Size, ModTime: time.Now().Truncate(time.Second), Uid: max(os.Getuid(), 0), Gid: max(os.Getgid(), 0)}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if err := b.calls.Copy(ctx, archive); err != nil {
			return err
		}
	}
	if err := archive.AddFS(os.DirFS(b.folder)); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return packed.Close()
}

func (b *backup) discard() {
	if b.calls != nil {
		_ = b.calls.Close()
	}
	_ = os.RemoveAll(b.folder) // The next backup or start tries again.
}

// impatient gives each write its own deadline.
type impatient struct{ w http.ResponseWriter }

func (i impatient) Write(p []byte) (int, error) {
	_ = http.NewResponseController(i.w).SetWriteDeadline(time.Now().Add(downloadPatience))
	return i.w.Write(p)
}
