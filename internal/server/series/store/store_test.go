package store

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/prometheus/tsdb/fileutil"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

// live writes a sample of m every ten minutes for a span of time.
func (f *fixture) live(span time.Duration) {
	f.t.Helper()
	for range span / (10 * time.Minute) {
		f.set("m", 1)
		wait(10 * time.Minute)
	}
}

func (f *fixture) file(pattern string) string {
	f.t.Helper()
	found, err := filepath.Glob(filepath.Join(f.cfg.Path, pattern))
	if err != nil || len(found) == 0 {
		f.t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	return found[len(found)-1]
}

func rareUpkeep(l *tuning) { l.upkeep = time.Minute }

func TestHistorySurvivesCompactionAndARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, rareUpkeep)
		f.live(5 * time.Hour)
		f.file("tsdb/*/meta.json")
		f.restart()
		f.want("count_over_time(m[1d])", 30)
		f.wantNoFaults()
	})
}

// The files of an open store are what a killed process leaves.
func TestEveryWriteIsInTheFilesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		f.set("m", 1)
		wait(time.Second)
		f.set("m", 2)
		left := t.TempDir()
		check(t, os.CopyFS(left, os.DirFS(f.cfg.Path)))
		after := start(t, Config{Path: left})
		after.want("sum_over_time(m[1h])", 3)
		check(t, after.Close())

		// The kill came in the middle of the last write.
		torn := t.TempDir()
		check(t, os.CopyFS(torn, os.DirFS(f.cfg.Path)))
		log := filepath.Join(torn, "tsdb", "wal", "00000000")
		info, err := os.Stat(log)
		check(t, err)
		check(t, os.Truncate(log, info.Size()-10))
		after = start(t, Config{Path: torn})
		after.want("sum_over_time(m[1h])", 1)
		after.wantNoFaults()
	})
}

func TestRetentionByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{Retention: 4 * time.Hour}, rareUpkeep)
		f.live(14 * time.Hour)
		f.want("count_over_time(m[4h1s])", 24)
		f.want("count_over_time(m[1d] offset 9h)", 0)
	})
}

func TestRetentionBySize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 600 << 10
		f := start(t, Config{RetentionSize: limit, Retention: 20 * time.Hour}, rareUpkeep)
		for range 16 {
			f.sendGauges("app", "m", 1000)
			wait(time.Hour)
		}
		f.want("count_over_time(m[4h1s])", 4000)
		f.want("count_over_time(m[1d] offset 12h)", 0)
		if size, err := fileutil.DirSize(f.cfg.Path); err != nil || size > limit*5/4 {
			t.Errorf("the folder takes %d bytes (%v), far over %d", size, err, limit)
		}
	})
}

func TestOpenRefuses(t *testing.T) {
	taken := start(t, Config{}).cfg.Path
	newer := t.TempDir()
	check(t, os.WriteFile(filepath.Join(newer, "format"), []byte("3\r\n"), 0o600))
	for words, cfg := range map[string]Config{
		taken + " is in use by another process": {Path: taken},
		"format 3, this release reads 2":        {Path: newer},
		"path is empty":                         {},
		"cannot be negative":                    {Path: t.TempDir(), Retention: -1},
	} {
		if _, err := Open(cfg); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	if _, err := os.Stat(filepath.Join(newer, "tsdb")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a folder of a newer format was written to (%v)", err)
	}
}

// Every later release must open this folder, so it is never written again. It holds
// a block and a log.
func TestFormat1Opens(t *testing.T) {
	archive, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer archive.Close()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, archive))
	synctest.Test(t, func(t *testing.T) {
		wait(5*time.Hour + 2*time.Minute)
		f := start(t, Config{Path: dir})
		f.want("count_over_time(m[1d])", 30)
		f.wantNoFaults()
	})
}

func TestAFullDiskPausesWritesButNotQueries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var free atomic.Uint64
		free.Store(1 << 30)
		f := start(t, Config{}, withFreeSpace(&free))
		f.set("m", 1)
		free.Store(1 << 20)
		wait(5 * time.Second)
		f.wantFault(fault.DiskFull, "the disk is nearly full (1.0 MiB free")
		if err := f.export("stopscope", "m", time.Now(), 2); !errors.Is(err, history.ErrDiskFull) {
			t.Errorf("a write gave %v", err)
		}
		equal(t, "an OTLP sender's status", f.postOTLP(protobufType, "", nil).Code, 503)
		f.want("m", 1)

		f.restart()
		f.wantFault(fault.DiskFull, "nearly full")
		free.Store(1 << 30)
		wait(5 * time.Second)
		f.set("m", 2)
		f.want("sum_over_time(m[1h])", 3)
		f.wantNoFaults()
	})
}

func withFreeSpace(free *atomic.Uint64) func(*tuning) {
	return func(l *tuning) { l.freeSpace = func(string) (uint64, error) { return free.Load(), nil } }
}

func TestAnUnusablePathIsShownAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		obstacle := filepath.Join(t.TempDir(), "file")
		check(t, os.WriteFile(obstacle, nil, 0o600))
		f := start(t, Config{Path: filepath.Join(obstacle, "data")})
		f.wantFault(fault.Open, obstacle)
		wantError(t, f.ask("query", "query", "m"), 503, "unavailable", obstacle)
		check(t, os.Remove(obstacle))
		wait(5 * time.Second)
		f.set("m", 1)
		f.wantNoFaults()
	})
}

func TestARemovedFolderIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{})
		f.set("m", 1)
		check(t, os.RemoveAll(f.cfg.Path))
		wait(3 * time.Second)
		f.wantFault(fault.Write, "were removed")
		wait(5 * time.Second)
		f.set("m", 2)
		f.restart()
		f.want("sum_over_time(m[1h])", 2)
	})
}

func TestADamagedLogIsKeptAndTheRestOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, rareUpkeep)
		f.live(time.Hour)
		f.restart()
		f.live(time.Hour)
		check(t, f.Close())
		damaged := []byte(strings.Repeat("\x01damaged", 5000))
		check(t, os.WriteFile(f.file("tsdb/wal/00000001"), damaged, 0o600))
		f.open()
		f.wantFault(fault.Open, "damaged")
		kept, err := os.ReadFile(f.file("damaged-wal-*/00000001"))
		check(t, err)
		equal(t, "the copy", kept, damaged)
		f.set("m", 1)
		f.restart()
		f.want("count_over_time(m[1d])", 7)
	})
}

// Reading a mapped file past its end raises SIGBUS, as a failing disk does.
func TestAFileThatFailsUnderAQueryStopsOnlyTheStore(t *testing.T) {
	for _, pattern := range []string{"tsdb/*/index", "tsdb/*/chunks/000001"} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, Config{}, rareUpkeep)
			f.live(4 * time.Hour)
			file := f.file(pattern)
			block := filepath.Dir(f.file("tsdb/*/meta.json"))
			if err := os.Truncate(file, 0); err != nil {
				t.Skip("this system protects mapped files:", err)
			}
			wantError(t, f.ask("query", "query", "count_over_time(m[1d])"), 503, "unavailable", "")
			wait(2 * time.Minute)
			f.wantFault(fault.Open, filepath.Base(block))

			check(t, os.RemoveAll(block))
			wait(2 * time.Minute)
			f.want("count_over_time(m[2h5m])", 12)
			f.wantNoFaults()
		})
	}
}

func TestADamagedCheckpointIsNamedAndLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, Config{}, rareUpkeep)
		f.live(10 * time.Hour)
		check(t, f.Close())
		check(t, os.WriteFile(f.file("tsdb/wal/checkpoint.*/00000000"), []byte(strings.Repeat("\x01damaged", 5000)), 0o600))
		f.open()
		f.wantFault(fault.Open, "move "+f.folder.Join("tsdb", "wal")+" away")
		check(t, os.Rename(f.folder.Join("tsdb", "wal"), filepath.Join(t.TempDir(), "wal")))
		wait(2 * time.Minute)
		f.set("m", 1)
		f.want("count_over_time(m[1d])", 8*6+1)
	})
}

// This test and the next run on the real clock, since a tsdb that fails to open or close leaves a goroutine behind.
func TestDamagedHeadChunksAreRebuiltFromTheLog(t *testing.T) {
	f := start(t, Config{}, quickUpkeep)
	f.fillChunks()
	check(t, f.Close())
	check(t, os.WriteFile(f.file("tsdb/chunks_head/*"), []byte("not a file of chunks"), 0o600))
	f.open()
	f.awaitRecovery(fault.Open)
	f.want("count_over_time(m[1h])", 3*history.SamplesPerChunk)
}

// tsdb panics when it cannot write a chunk.
func TestAPanicInTSDBLosesNothing(t *testing.T) {
	f := start(t, Config{}, quickUpkeep)
	check(t, os.RemoveAll(f.folder.Join("tsdb", "chunks_head")))
	f.fillChunks()
	f.awaitRecovery(fault.Write)
	f.want("count_over_time(m[1h])", 3*history.SamplesPerChunk)
}

func quickUpkeep(l *tuning) { l.upkeep = 10 * time.Millisecond }

// fillChunks writes three chunks of one series in one request.
func (f *fixture) fillChunks() {
	md, m := gauges("app", "m", 3*history.SamplesPerChunk)
	first := time.Now().Add(-30 * time.Minute)
	for i, p := range m.Gauge().DataPoints().All() {
		p.Attributes().Clear()
		p.SetTimestamp(pcommon.NewTimestampFromTime(first.Add(time.Duration(i) * time.Second)))
	}
	f.send(md)
}

func (f *fixture) awaitRecovery(from fault.Kind) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, failed := f.counted.Load(string(from)); failed && len(f.Faults()) == 0 && f.ask("labels").Code == 200 {
			return
		}
	}
	f.t.Fatalf("no recovery from a fault counted as %s: %q", from, f.Faults())
}
