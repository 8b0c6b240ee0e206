package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stopscope/stopscope/internal/call"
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

// writeFormat1 leaves a file as the release of that format did, which had deleted the calls before a horizon.
func writeFormat1(t *testing.T, path string, records []*call.Record, horizon time.Time) {
	db := (&Store{Config: Config{Path: path}}).connect(1, "")
	defer func() { check(t, db.Close()) }()
	check(t, transact(t.Context(), db, func(tx *sql.Tx) error {
		check(t, errors.Join(format1(tx), addFields(tx)))
		_, err := statements{}.insert(tx, records)
		script := "PRAGMA user_version = 1; INSERT INTO marks SELECT 'began', min(time) FROM calls; INSERT INTO marks SELECT 'newest', max(time) FROM calls;"
		for _, s := range []source{days, userDays, hours} {
			keys := strings.Join(slices.DeleteFunc(s.keyColumns(), isDetail), ", ")
			script += fmt.Sprintf(`INSERT INTO %s SELECT time - time %% %d AS start, %s, min(time), count(*), sum(outcome = 'completed'), sum(outcome = 'error'),
				sum(refused), sum(truncated), sum(%s), sum(unpriced_tokens), sum(cost_usd), sum(refused_cost_usd) FROM calls GROUP BY start, %[3]s;`,
				s.table, s.span, keys, strings.Join(call.TokenFields[:], "), sum("))
		}
		_, more := tx.Exec(script + fmt.Sprintf(`DELETE FROM calls WHERE time < %[1]d; DELETE FROM hours WHERE time < %[1]d; INSERT INTO marks VALUES ('calls', %[1]d), ('hours', %[1]d);
			ALTER TABLE calls DROP COLUMN incomplete_usage; ALTER TABLE calls DROP COLUMN billing; ALTER TABLE calls DROP COLUMN conversation`, horizon.UnixNano()))
		return errors.Join(err, more)
	}))
}

func TestTheTotalsOfFormat1AreRightBeforeAndAfterItsMigration(t *testing.T) {
	var c clock
	c.set(6 * oneDay)
	path, horizon, detailed := filepath.Join(t.TempDir(), FileName), november.Add(30*time.Hour), november.Add(2*oneDay)
	calls := logtest.NewFleet(1).Calls(trimRows*3/2, november, c.now())
	for _, r := range calls[len(calls)/2:][:30] {
		r.Operation = call.OpCountTokens
	}
	writeFormat1(t, path, calls[:len(calls)-10], horizon)
	verify := func(s *Store, calls []*call.Record) {
		t.Helper()
		recent := calllog.Selection{From: detailed, Latency: true}
		logtest.CheckList(t, s, calls, calllog.Selection{From: horizon, Filters: map[string][]string{"incomplete_usage": {"true"}}}, 1000)
		if got := logtest.CheckTotals(t, s, calls, recent, "user", "operation", calllog.RanModel).Coverage; len(got.Caveats()) > 0 {
			t.Errorf("the days that have their calls: %v", got.Caveats())
		}
		logtest.CheckTotals(t, s, calls, recent, "version", "stop_reason")
		var want calllog.Row
		for _, r := range calls {
			want.Add(new(calllog.RowOf(r)))
		}
		for _, by := range []string{"user", "label.team", "operation"} {
			table, err := s.Totals(t.Context(), calllog.Selection{From: november}, []string{by})
			got, coarse := table.Total(), table.Coverage.CoarseBefore.Equal(detailed)
			if err != nil || got.Calls != want.Calls || got.Tokens != want.Tokens || got.Refusals != want.Refusals || table.Coverage.Partial || coarse != (by == "operation") {
				t.Errorf("all days by %s: %d calls and %+v (%v), want %d", by, got.Calls, table.Coverage, err, want.Calls)
			}
		}
	}
	reader := open(t, Config{Path: path, ReadOnly: true, Now: c.now})
	verify(reader, calls[:len(calls)-10])

	// With no upkeep of its own, this one stops halfway.
	halfway := &Store{Config: Config{Path: path, Now: c.now}, turn: make(chan struct{}, 1), stop: func() {}}
	check(t, halfway.repeat(t.Context(), func(tx *sql.Tx, m marks) (bool, error) { _, err := halfway.backfill(tx, m); return false, err }))
	write(t, halfway, calls[len(calls)-10:]...)
	verify(halfway, calls)
	check(t, halfway.Close())

	s := open(t, Config{Path: path, Now: c.now})
	check(t, s.trim(t.Context()))
	verify(s, calls)
	checkIntegrity(t, s)
}
