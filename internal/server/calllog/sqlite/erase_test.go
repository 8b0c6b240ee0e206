package sqlite

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
)

func TestAnErasedUserIsInNoFile(t *testing.T) {
	s := open(t, Config{})
	calls := logtest.NewFleet(1).Calls(1500, november, november.Add(3*oneDay))
	for i, r := range calls {
		r.User = fmt.Sprint("u", i*i%97, "@example.com")
		r.Session = "of-" + r.User
	}
	calls[len(calls)-1].User, calls[len(calls)-1].Session = "", calls[0].Session // Telemetry may have only the session.
	for part := range slices.Chunk(calls, 100) {
		write(t, s, part...)
	}
	logtest.CheckErasure(t, s, calls, calls[0].User)
	// Some users' rows have moved between pages, and left copies behind.
	for i := range 25 {
		user := fmt.Sprint("u", i, "@example.com")
		_, err := s.Erase(t.Context(), []string{user}, func([]string) {})
		check(t, err)
		file, _ := os.ReadFile(s.Path)
		wal, _ := os.ReadFile(s.Path + "-wal")
		if n := bytes.Count(append(file, wal...), []byte(user)); n > 0 {
			t.Errorf("%s is in the files %d times", user, n)
		}
	}
	checkIntegrity(t, s)
}

func checkIntegrity(t *testing.T, s *Store) {
	t.Helper()
	f, err := s.open(t.Context())
	check(t, err)
	var verdict string
	if err := f.readers.QueryRow("PRAGMA integrity_check").Scan(&verdict); err != nil || verdict != "ok" {
		t.Errorf("%s: %s, %v", s.Path, verdict, err)
	}
}

func backUp(t *testing.T, s *Store, meanwhile func()) string {
	backup, err := s.Backup(t.Context())
	check(t, err)
	defer func() { check(t, backup.Close()) }()
	meanwhile()
	var file bytes.Buffer
	if check(t, backup.Copy(t.Context(), &file)); int64(file.Len()) != backup.Size {
		t.Errorf("the backup has %d bytes, and promised %d", file.Len(), backup.Size)
	}
	path := filepath.Join(t.TempDir(), FileName)
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

func TestABackupThatIsMovedIntoPlaceHarmsNeitherFile(t *testing.T) {
	now := time.Now()
	s := open(t, Config{Now: func() time.Time { return now }})
	calls := logtest.NewFleet(1).Calls(900, time.Now().Add(-time.Hour), time.Now())
	write(t, s, calls[:300]...)
	backup := backUp(t, s, func() { write(t, s, calls[300:600]...) })
	check(t, os.Chtimes(backup, now, now))
	aside := filepath.Join(t.TempDir(), FileName)
	if os.Link(s.Path, aside) != nil || os.Rename(backup, s.Path) != nil {
		t.Skip("this system does not replace a file that is open")
	}
	if err := s.Write(t.Context(), call.Batch{Calls: calls[600:]}); err == nil {
		t.Error("a file that may still be on its way was written to")
	}
	check(t, os.Chtimes(s.Path, november, november))
	write(t, s, calls[600:]...)
	restored := slices.Concat(calls[:300], calls[600:])
	logtest.CheckList(t, s, restored, calllog.Selection{}, 1000)
	if c := logtest.CheckTotals(t, s, restored, calllog.Selection{}, "user").Coverage; len(c.Gaps) != 1 || c.Gaps[0].From.After(calls[300].Time) {
		t.Errorf("the coverage is %+v, want a gap from the backup's last call", c)
	}
	old := open(t, Config{Path: aside})
	logtest.CheckList(t, old, calls[:600], calllog.Selection{}, 1000)
	checkIntegrity(t, s)
	checkIntegrity(t, old)
}

func TestTheErrorOfADamagedFileNamesIt(t *testing.T) {
	s := open(t, Config{})
	write(t, s, logtest.NewFleet(1).Calls(300, time.Now().Add(-time.Hour), time.Now())...)
	path := backUp(t, s, func() {})
	file, err := os.ReadFile(path)
	check(t, err)
	copy(file[len(file)/4:], bytes.Repeat([]byte{0xff}, len(file)))
	check(t, os.WriteFile(path, file, 0o600))
	if _, err := open(t, Config{Path: path}).List(t.Context(), calllog.Selection{}, 1000, ""); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("the error is %v", err)
	}
}
