package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
)

// Format 2 gives the totals more fields and sums. Those of the days whose calls are still there are worked out
// again, in the background. The earlier days keep what they had.

// detailedFrom is the first day of which a file of format 1 has every call.
func detailedFrom(m marks) int64 {
	if m[markBegan] >= m[calls.table] {
		return 0
	}
	return ceil(m[calls.table], day)
}

// fromFormat1 selects a rollup of format 1 with the columns of format 2, in their order.
func fromFormat1(s source) string {
	user := ""
	if s.table == userDays.table {
		user = "user, "
	}
	return `SELECT time, job, provider, model, workspace, key, model AS ran_model, 'messages' AS operation, 'api' AS billing, '' AS mistake, '' AS cache_miss, ` +
		user + `labels, first, NULL AS latency, calls, completed, errors, refusals, truncated,
		input_tokens, output_tokens, cache_read_tokens, cache_write_5m_tokens, cache_write_1h_tokens, cost_usd, refused_cost_usd, unpriced_tokens,
		completed AS answers, refusals AS model_refusals, 0 AS incomplete, 0.0 AS wasted_usd, 0.0 AS subscription_cost_usd FROM ` + s.table
}

func format2(tx *sql.Tx, m marks) error {
	const (
		detail  = "ran_model, operation, billing, mistake, cache_miss"
		account = "job, provider, model, workspace, key, " + detail
		turn    = "job, version, provider, model, " + detail + ", linked, stop_reason, anomaly, fallback, fallback_via, link, after, parent_model"
		create  = `CREATE TABLE %s (time INTEGER, %s, first INTEGER, latency BLOB,
	calls INTEGER, completed INTEGER, errors INTEGER, refusals INTEGER, truncated INTEGER,
	input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER, cache_write_5m_tokens INTEGER, cache_write_1h_tokens INTEGER,
	cost_usd REAL, refused_cost_usd REAL, unpriced_tokens INTEGER, answers INTEGER, model_refusals INTEGER, incomplete INTEGER,
	wasted_usd REAL, subscription_cost_usd REAL, PRIMARY KEY (time, %s)) WITHOUT ROWID;`
	)
	table := func(name, keys string) string {
		return fmt.Sprintf(create, name, strings.Replace(strings.ReplaceAll(keys, ",", " TEXT,")+" TEXT", "linked TEXT", "linked INTEGER", 1), keys)
	}
	detailed := detailedFrom(m)
	script := table("turn_days", turn) + table("turn_hours", turn)
	for _, t := range [][2]string{{"days", account}, {"user_days", account + ", user"}, {"hours", account}} {
		script += table("next", t[1]+", labels") + fmt.Sprintf("INSERT INTO next %s WHERE time < %d; DROP TABLE %s; ALTER TABLE next RENAME TO %[3]s;",
			fromFormat1(source{table: t[0]}), detailed, t[0])
	}
	_, err := tx.Exec(script + fmt.Sprintf(`
DELETE FROM folds WHERE time >= %[1]d;
INSERT INTO marks SELECT 'oldest', time FROM marks WHERE name = 'began';
INSERT INTO marks VALUES ('detailed', %[1]d), ('backfill', (SELECT coalesce(max(rowid), 0) FROM calls));`, detailed))
	return err
}

// backfill adds to the totals the latest few of the calls that format2 took out of them.
func (s *Store) backfill(tx *sql.Tx, m marks) (more bool, err error) {
	if m[markBackfill] == 0 {
		return false, nil
	}
	ctx, below := context.Background(), max(0, m[markBackfill]-trimRows)
	var records []*call.Record
	err = eachRecord(ctx, tx, callColumns, " FROM calls WHERE rowid > ? AND rowid <= ? AND +time >= ?", []any{below, m[markBackfill], m[markDetailed]}, func(r *call.Record, _ int) error {
		records = append(records, r)
		return nil
	})
	if err != nil {
		return false, err
	}
	if err := tx.QueryRow("SELECT coalesce(max(rowid), 0) FROM calls WHERE rowid <= ?", below).Scan(&below); err != nil {
		return false, err
	}
	s.values.forget()
	if err := s.rollUp(ctx, tx, records); err != nil {
		return false, err
	}
	return true, lower(tx, markBackfill, below)
}
