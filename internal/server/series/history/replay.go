package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/tsdb/fileutil"
	"github.com/prometheus/prometheus/tsdb/record"
	"github.com/prometheus/prometheus/tsdb/wlog"

	"github.com/stopscope/stopscope/internal/server/host/fault"
)

// blockName matches a ULID.
var blockName = regexp.MustCompile(`^[0-9A-Z]{26}$`)

// prepareReplay makes sure that tsdb.Open can write. It replays its log on goroutines of its
// own, which write chunk files and panic if they cannot, and no guard of ours reaches them.
func (h *History) prepareReplay() error {
	if err := h.folder.Claim(); err != nil {
		return err
	}
	var logSize int64
	for _, dir := range []string{h.walDir(), h.folder.Join("tsdb", wlog.WblDirName)} {
		size, err := fileutil.DirSize(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		logSize += size
	}
	// Chunks are smaller than the log that they come from; a repair copies the log once more.
	if err := h.checkSpace(2 * uint64(logSize)); err != nil {
		return err
	}
	if err := probe(h.chunksDir(), logSize); err != nil {
		return err
	}
	if err := h.checkBlocks(); err != nil {
		return err
	}
	return h.keepDamagedLog()
}

// checkBlocks names a block that cannot be read. tsdb.Open would skip it, or fail and leak what it had opened.
func (h *History) checkBlocks() error {
	entries, err := os.ReadDir(h.folder.Join("tsdb"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !blockName.MatchString(entry.Name()) {
			continue
		}
		dir := h.folder.Join("tsdb", entry.Name())
		if err := fault.Guard(func() error {
			block, err := tsdb.OpenBlock(nil, dir, nil, nil)
			if err != nil {
				return err
			}
			return block.Close()
		}); err != nil {
			return fmt.Errorf("%w; move %s away to go on without that part of the history", err, dir)
		}
	}
	return nil
}

// probe finds what free space does not show: permissions, quotas and a limit on file size.
func probe(dir string, size int64) (err error) {
	const firstWrite = 256 << 10 // Twice what tsdb allocates for a new chunk file.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(dir, "probe"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close(), os.Remove(f.Name())) }()
	if _, err := f.Write(make([]byte, firstWrite)); err != nil {
		return err
	}
	return f.Truncate(firstWrite + size)
}

// keepDamagedLog copies a damaged log aside, because tsdb repairs one by deleting all that follows the damage.
func (h *History) keepDamagedLog() error {
	dir := h.walDir()
	checkpoint, covered, err := wlog.LastCheckpoint(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, record.ErrNotFound):
		covered = -1
	case err != nil:
		return err
	default:
		// tsdb cannot repair a checkpoint, and would empty the log at every start.
		if _, err := readLog(wlog.SegmentRange{Dir: checkpoint, First: -1, Last: -1}); err != nil {
			return fmt.Errorf("%w; move %s away to go on without the last three hours", err, dir)
		}
	}
	first, last, err := wlog.Segments(dir)
	if err != nil {
		return err
	}
	for segment := max(first, covered+1); segment <= last; segment++ {
		offset, damage := readLog(wlog.SegmentRange{Dir: dir, First: segment, Last: segment})
		if damage == nil {
			continue
		}
		info, err := os.Stat(wlog.SegmentName(dir, segment))
		if err != nil {
			return err
		}
		if segment == last && offset >= info.Size() {
			return nil // A write cut short by a kill or a full disk. Nothing follows it.
		}
		aside := h.folder.Join(fmt.Sprintf("damaged-wal-%d-%d", segment, offset))
		if err := os.CopyFS(aside, os.DirFS(dir)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		h.faults.Note(fault.Open, fmt.Sprintf("Part of the recent history was damaged and is left out. The files are kept in %s.", aside))
		return nil
	}
	return nil
}

// readLog checks every record, and returns how far it got.
func readLog(segments wlog.SegmentRange) (int64, error) {
	files, err := wlog.NewSegmentsRangeReader(segments)
	if err != nil {
		return 0, err
	}
	defer files.Close()
	r := wlog.NewReader(files)
	for more := true; more; {
		more = r.Next()
	}
	return r.Offset(), r.Err()
}
