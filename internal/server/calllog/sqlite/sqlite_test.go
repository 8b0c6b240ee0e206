package sqlite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/logtest"
)

const oneDay = 24 * time.Hour

var november = time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, config Config) *Store {
	if config.Path == "" {
		config.Path = filepath.Join(t.TempDir(), "a ?#%20.db")
	}
	s := Open(config)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func write(t testing.TB, s *Store, calls ...*call.Record) {
	t.Helper()
	check(t, s.Write(t.Context(), call.Batch{Calls: calls}))
}

// A clock counts from November.
type clock struct{ atomic.Int64 }

func (c *clock) now() time.Time          { return november.Add(time.Duration(c.Load())) }
func (c *clock) set(since time.Duration) { c.Store(int64(since)) }

func TestSuite(t *testing.T) {
	s := open(t, Config{})
	logtest.Suite(t, func(batch call.Batch) { check(t, s.Write(t.Context(), batch)) }, s)
}

func TestTotalsOutliveTheCalls(t *testing.T) {
	var c clock
	s := open(t, Config{Retention: 35 * oneDay, Now: c.now})
	calls := logtest.NewFleet(1).Calls(1000, november, november.Add(50*oneDay))
	write(t, s, calls...)
	c.set(50*oneDay + 90*time.Minute)
	check(t, s.trim(t.Context()))
	horizon, month := november.Add(15*oneDay+time.Hour), calllog.Selection{From: november, To: november.AddDate(0, 1, 0)}

	logtest.CheckList(t, s, calls, calllog.Selection{From: horizon}, 1000)
	var stored int
	check(t, s.file.readers.QueryRow("SELECT count(*) FROM calls").Scan(&stored))
	if want := len(logtest.Selected(calls, calllog.Selection{From: horizon})); stored != want {
		t.Errorf("%d calls are stored, want %d", stored, want)
	}
	// What is sent again after it was deleted must not be added again.
	write(t, s, calls[990:]...)
	write(t, s, calls[0])
	if got := logtest.CheckTotals(t, s, calls, month, "user", "label.team", calllog.Day).Coverage; got.Short || got.Dropped != 1 {
		t.Errorf("the month's coverage is %+v, want whole but for the late call", got)
	}

	for _, c := range []struct {
		by                         string
		from, to, wantFrom, wantTo time.Time
	}{
		{"client", month.From, month.To, horizon, month.To},
		{calllog.Hour, month.From, month.To, horizon, month.To},
		{"job", november.Add(time.Hour), november.Add(9*oneDay + time.Hour), november.Add(oneDay), november.Add(9 * oneDay)},
		{"user", november, horizon.Add(5 * time.Hour), november, horizon.Add(-time.Hour)},
		{"job", november.Add(time.Hour), november.Add(2 * time.Hour), november.Add(2 * time.Hour), november.Add(2 * time.Hour)},
	} {
		table, err := s.Totals(t.Context(), calllog.Selection{From: c.from, To: c.to}, []string{c.by})
		check(t, err)
		got, want := table.Coverage, logtest.Selected(calls, calllog.Selection{From: c.wantFrom, To: c.wantTo})
		if !got.Partial || !got.From.Equal(c.wantFrom) || !got.To.Equal(c.wantTo) || table.Total().Calls != int64(len(want)) {
			t.Errorf("%+v: %d calls and %+v, want %d", c, table.Total().Calls, got, len(want))
		}
	}

	c.set(410 * oneDay)
	check(t, s.trim(t.Context()))
	if table, err := s.Totals(t.Context(), month, nil); err != nil || !table.Total().First.Equal(november.Add(10*oneDay)) || !table.Coverage.Partial {
		t.Errorf("after 410 days the totals are %+v (%v), want them from the tenth day", table, err)
	}
}

func TestCallsThatComeTooLateToKeepAreInTheTotalsOnce(t *testing.T) {
	var c clock
	c.set(60 * oneDay)
	s := open(t, Config{Retention: 35 * oneDay, Now: c.now})
	calls := logtest.NewFleet(1).Calls(200, november, c.now())
	for _, part := range [][]*call.Record{calls[50:], calls[:70], calls} {
		write(t, s, part...)
		check(t, s.trim(t.Context()))
	}
	if known, err := s.Known(t.Context(), calls); err != nil || len(known) != len(calls) {
		t.Errorf("%d of %d calls are known (%v)", len(known), len(calls), err)
	}
	if got := logtest.CheckTotals(t, s, calls, calllog.Selection{From: november}, "user").Coverage; len(got.Caveats()) > 0 {
		t.Errorf("the coverage is %+v", got)
	}
}

func TestAClockThatWasFarAheadStopsNothingForGood(t *testing.T) {
	var c clock
	s := open(t, Config{Retention: 35 * oneDay, Now: c.now})
	c.set(4000 * oneDay)
	check(t, s.trim(t.Context()))
	c.set(90 * time.Minute)
	calls := logtest.NewFleet(1).Calls(10, c.now().Add(-time.Second), c.now())
	write(t, s, calls...)
	check(t, s.trim(t.Context()))
	logtest.CheckList(t, s, calls, calllog.Selection{}, 100)
	logtest.CheckTotals(t, s, calls, calllog.Selection{}, "job")
}

func TestAnExpiredUserIsInNoFile(t *testing.T) {
	var c clock
	s := open(t, Config{Retention: oneDay, Now: c.now})
	r := logtest.NewFleet(1).Call(november)
	r.User = "ann@example.com"
	write(t, s, r)
	for _, age := range []time.Duration{399 * oneDay, 401 * oneDay} {
		c.set(age)
		check(t, s.trim(t.Context()))
		file, _ := os.ReadFile(s.Path)
		wal, _ := os.ReadFile(s.Path + "-wal")
		if text := string(file) + string(wal); strings.Contains(text, r.User) != (age < 400*oneDay) || strings.Contains(text, r.Session) {
			t.Errorf("after %v the files have the user or the session, or have lost the user's totals", age)
		}
	}
}

func TestAnErasureThatAQuestionHeldUpIsFinishedLater(t *testing.T) {
	var c clock
	s := open(t, Config{Retention: oneDay, Now: c.now})
	r := logtest.NewFleet(1).Call(november)
	write(t, s, r)
	rows, err := s.file.readers.Query("SELECT id FROM calls")
	check(t, err)
	rows.Next()
	c.set(2 * oneDay)
	check(t, s.trim(t.Context()))
	check(t, rows.Close())
	check(t, s.trim(t.Context()))
	file, _ := os.ReadFile(s.Path)
	wal, _ := os.ReadFile(s.Path + "-wal")
	if strings.Contains(string(file)+string(wal), r.ID) {
		t.Error("the call is still in the files")
	}
}

func TestARestoredBackupTakesWritesDuringAQuestion(t *testing.T) {
	original, backup := open(t, Config{}), filepath.Join(t.TempDir(), FileName)
	calls := logtest.NewFleet(1).Calls(20, time.Now().Add(-time.Hour), time.Now())
	write(t, original, calls[:10]...)
	_, err := original.file.writer.Exec("VACUUM INTO ?", backup)
	check(t, err)
	s := open(t, Config{Path: backup})
	rows, err := s.file.readers.Query("SELECT id FROM calls")
	check(t, err)
	defer rows.Close()
	rows.Next()
	write(t, s, calls[10:]...)
	logtest.CheckList(t, s, calls, calllog.Selection{}, 100)
}

func fileSize(t testing.TB, s *Store) int64 {
	_, err := s.file.writer.Exec("PRAGMA wal_checkpoint(truncate)")
	check(t, err)
	info, err := os.Stat(s.Path)
	check(t, err)
	return info.Size()
}

func TestTheOldestCallsGoPastTheSizeLimit(t *testing.T) {
	var c clock
	c.set(3 * oneDay)
	const limit = 1 << 20
	s := open(t, Config{MaxBytes: limit, Now: c.now})
	calls := logtest.NewFleet(1).Calls(4000, november, c.now())
	for _, r := range calls {
		r.Labels, r.User = nil, ""
		r.Job, r.Key, r.Workspace = "job", "", ""
	}
	write(t, s, calls...)
	before := fileSize(t, s)
	check(t, s.trim(t.Context()))
	if size := fileSize(t, s); before < limit*3/2 || size > limit || size < limit/2 {
		t.Errorf("the file went from %d to %d bytes, with a limit of %d", before, size, limit)
	}
	page, err := s.List(t.Context(), calllog.Selection{From: november}, 4000, "")
	check(t, err)
	if !page.Coverage.Partial || len(page.Calls) != len(logtest.Selected(calls, calllog.Selection{From: page.Coverage.From})) {
		t.Errorf("%d calls are left, and the coverage is %+v", len(page.Calls), page.Coverage)
	}
	logtest.CheckTotals(t, s, calls, calllog.Selection{From: november, To: c.now()}, "model", calllog.Day)
}

func TestTotalsKeepToTheSizeLimitToo(t *testing.T) {
	var c clock
	c.set(20 * oneDay)
	const limit = 1 << 20
	s := open(t, Config{MaxBytes: limit, Now: c.now})
	calls := logtest.NewFleet(1).Calls(3000, november, c.now())
	write(t, s, calls...)
	check(t, s.trim(t.Context()))
	if size := fileSize(t, s); size > limit {
		t.Errorf("the file has %d bytes", size)
	}
	for _, by := range []string{"user", "job", calllog.Hour, "client"} {
		table, err := s.Totals(t.Context(), calllog.Selection{From: november}, []string{by})
		check(t, err)
		if want := logtest.Selected(calls, calllog.Selection{From: table.Coverage.From}); len(want) < 100 || table.Total().Calls != int64(len(want)) {
			t.Errorf("by %s: %d calls in %+v, want %d and not few", by, table.Total().Calls, table.Coverage, len(want))
		}
	}
}

func TestOnlyTheFieldWithTooManyValuesIsFolded(t *testing.T) {
	var c clock
	config := Config{Path: filepath.Join(t.TempDir(), FileName), Retention: oneDay, Now: c.now}
	calls := logtest.NewFleet(1).Calls(maxValues+100, november, november.Add(oneDay))
	for i, r := range calls {
		r.Labels = append(r.Labels, call.Label{Name: "ticket", Value: fmt.Sprint(i)})
	}
	first := Open(config)
	write(t, first, calls[:maxValues-10]...)
	check(t, first.Close())
	s := open(t, config)
	write(t, s, calls[maxValues-10:]...)
	if logtest.CheckTotals(t, s, calls, calllog.Selection{}, "label.ticket").Coverage.Folded {
		t.Error("the calls are still there, so nothing need be folded")
	}

	c.set(3 * oneDay)
	check(t, s.trim(t.Context()))
	if logtest.CheckTotals(t, s, calls, calllog.Selection{}, "label.team").Coverage.Folded {
		t.Error("the team is said to be folded")
	}
	for _, r := range calls[maxValues:] {
		r.Labels[len(r.Labels)-1].Value = calllog.Other
	}
	if !logtest.CheckTotals(t, s, calls, calllog.Selection{}, "label.ticket").Coverage.Folded {
		t.Error("the ticket is not said to be folded")
	}
}

func TestALabelOfManyValuesStaysOutOfTheCoarseTotals(t *testing.T) {
	var c clock
	s := open(t, Config{Retention: oneDay, Now: c.now})
	calls := logtest.NewFleet(1).Calls(3000, november, november.Add(time.Hour))
	write(t, s, calls...)
	c.set(3 * oneDay)
	check(t, s.trim(t.Context()))
	for _, by := range []string{"label.customer", "label.team", calllog.EveryLabel} {
		if logtest.CheckTotals(t, s, calls, calllog.Selection{}, by).Coverage.Folded {
			t.Errorf("%s is said to be folded", by)
		}
	}
	logtest.CheckTotals(t, s, calls, calllog.Selection{Filters: map[string][]string{"label.customer": {""}}}, "job")
	var coarse, fine int
	check(t, s.file.readers.QueryRow("SELECT (SELECT count(*) FROM days), count(*) FROM user_days").Scan(&coarse, &fine))
	if coarse*4 > fine {
		t.Errorf("there are %d coarse rows to %d fine ones", coarse, fine)
	}
}

func TestAFailedWriteLeavesNothingAndCanBeRepeated(t *testing.T) {
	for name, fault := range map[string]func(*Store) (cure func()){
		"full disk": func(s *Store) func() {
			_, err := s.file.writer.Exec("PRAGMA max_page_count = 1")
			check(t, err)
			return func() { _, err := s.file.writer.Exec("PRAGMA max_page_count = 1000000"); check(t, err) }
		},
		"locked file": func(s *Store) func() {
			other := s.connect(1, "_txlock=exclusive")
			tx, err := other.Begin()
			check(t, err)
			return func() { check(t, tx.Rollback()); check(t, other.Close()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, Config{})
			calls := logtest.NewFleet(1).Calls(500, time.Now().Add(-time.Hour), time.Now())
			write(t, s, calls[:5]...)
			cure := fault(s)
			if s.Write(t.Context(), call.Batch{Calls: calls}) == nil {
				t.Fatal("the write did not fail")
			}
			logtest.CheckTotals(t, s, calls[:5], calllog.Selection{}, "job")
			cure()
			write(t, s, calls...)
			logtest.CheckTotals(t, s, calls, calllog.Selection{}, "job")
		})
	}
}

func TestAQuestionInProgressHoldsUpNoWrite(t *testing.T) {
	s := open(t, Config{})
	calls := logtest.NewFleet(1).Calls(20, time.Now().Add(-time.Hour), time.Now())
	write(t, s, calls[:10]...)
	for range maxReaders {
		rows, err := s.file.readers.Query("SELECT id FROM calls")
		check(t, err)
		defer rows.Close()
		rows.Next()
	}
	write(t, s, calls[10:]...)
	logtest.CheckList(t, open(t, Config{Path: s.Path, ReadOnly: true}), calls, calllog.Selection{}, 100)
}

func TestAFileThatCannotBeUsedIsLeftAlone(t *testing.T) {
	newer := open(t, Config{})
	_, err := newer.file.writer.Exec("PRAGMA user_version = 1000")
	check(t, err)
	fileSize(t, newer)
	newerBytes, err := os.ReadFile(newer.Path)
	check(t, err)
	record := logtest.NewFleet(1).Call(time.Now())
	for want, content := range map[string][]byte{"newer Stopscope": newerBytes, "not a database": slices.Repeat([]byte("text"), 500)} {
		path := filepath.Join(t.TempDir(), FileName)
		check(t, os.WriteFile(path, content, 0o600))
		s := open(t, Config{Path: path})
		if err := s.Write(t.Context(), call.Batch{Calls: []*call.Record{record}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
		if now, _ := os.ReadFile(path); !slices.Equal(now, content) {
			t.Errorf("%s: the file was changed", want)
		}
		check(t, os.Remove(path))
		write(t, s, record)
	}
}

func TestARemovedFileIsMadeAgain(t *testing.T) {
	s := open(t, Config{})
	calls := logtest.NewFleet(1).Calls(20, time.Now().Add(-time.Hour), time.Now())
	write(t, s, calls[:10]...)
	logtest.CheckList(t, s, calls[:10], calllog.Selection{}, 100)
	if os.Remove(s.Path) != nil {
		t.Skip("this system does not remove a file that is open")
	}
	write(t, s, calls[10:]...)
	logtest.CheckList(t, open(t, Config{Path: s.Path, ReadOnly: true}), calls[10:], calllog.Selection{}, 100)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(s.Path + suffix); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v; want a file for its owner alone", suffix, info.Mode(), err)
		}
	}
}
