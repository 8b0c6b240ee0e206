package sqlite

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
)

func TestAFileFromBeforeAFieldIsReadAndThenGetsItsColumn(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	calls := logtest.NewFleet(1).Calls(40, time.Now().Add(-time.Hour), time.Now())
	older := Open(Config{Path: path})
	write(t, older, calls[:20]...)
	_, err := older.file.writer.Exec("ALTER TABLE calls DROP COLUMN client; ALTER TABLE calls DROP COLUMN retry")
	check(t, err)
	check(t, older.Close())
	for _, r := range calls[:20] {
		r.Client, r.Retry = "", false
	}
	reader := open(t, Config{Path: path, ReadOnly: true})
	logtest.CheckList(t, reader, calls[:20], calllog.Selection{Filters: map[string][]string{"client": {""}}}, 100)
	logtest.CheckTotals(t, reader, calls[:20], calllog.Selection{}, "client", "retry")

	write(t, open(t, Config{Path: path}), calls[20:]...)
	logtest.CheckList(t, reader, calls, calllog.Selection{}, 100)
}
