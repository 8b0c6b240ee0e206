package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	amongUsers    = "user IN (SELECT value FROM json_each(?1))"
	ofUsers       = " FROM calls INDEXED BY by_user WHERE user <> '' AND " + amongUsers
	amongSessions = " FROM calls INDEXED BY by_session WHERE session <> '' AND session IN (SELECT value FROM json_each(?2))"
)

// Erase implements calllog.Store. It goes in short turns, and leaves the user's own calls,
// which name its sessions, until those are gone from the others.
func (s *Store) Erase(ctx context.Context, users []string, found func(sessions []string)) (e calllog.Erasure, err error) {
	list := jsonList(users)
	err = s.read(ctx, func(snap snapshot) error {
		var session string
		var calls int64
		return each(ctx, snap.Tx, "SELECT session, count(*)"+ofUsers+" GROUP BY session", []any{list}, []any{&session, &calls}, func() error {
			if e.Calls += calls; session != "" {
				e.Sessions = append(e.Sessions, session)
			}
			return nil
		})
	})
	if err != nil {
		return e, err
	}
	found(e.Sessions)
	steps := []step{s.backfill, addIndex}
	for sessions := range slices.Chunk(e.Sessions, 100) {
		steps = append(steps, update("session = ''", amongSessions+" AND NOT "+amongUsers, list, jsonList(sessions)))
	}
	for _, do := range append(steps, update("user = '', session = ''", ofUsers, list), s.mergeUserDays(list), wipeSlack()) {
		if err := s.repeat(ctx, do); err != nil {
			return e, err
		}
	}
	for blocked := true; blocked && err == nil; {
		err = s.inTurn(ctx, func(db *sql.DB) (err error) { blocked, err = checkpoint(ctx, db); return err })
	}
	return e, err
}

func jsonList(texts []string) string {
	list, _ := json.Marshal(texts)
	return string(list)
}

func update(set, rows string, args ...any) step {
	return func(tx *sql.Tx, _ marks) (bool, error) {
		result, err := tx.Exec(fmt.Sprintf("UPDATE calls SET %s WHERE rowid IN (SELECT rowid%s LIMIT %d)", set, rows, trimRows), args...)
		if err != nil {
			return false, err
		}
		n, err := result.RowsAffected()
		return n > 0, err
	}
}

// mergeUserDays adds the users' daily totals to those of no user, a day at a time.
func (s *Store) mergeUserDays(users string) step {
	columns := userDays.columns()
	columns[slices.Index(columns, "user")] = "''"
	const rows = " FROM user_days WHERE time = ?2 AND " + amongUsers
	done := int64(-1)
	return func(tx *sql.Tx, _ marks) (bool, error) {
		switch err := tx.QueryRow("SELECT time FROM user_days WHERE time > ? ORDER BY time LIMIT 1", done).Scan(&done); {
		case errors.Is(err, sql.ErrNoRows):
			s.values = nil
			return false, nil
		case err != nil:
			return false, err
		}
		_, err := tx.Exec(userDays.upsert("SELECT "+strings.Join(columns, ", ")+rows)+"; DELETE"+rows, users, done)
		return true, err
	}
}

// wipeSlack zeroes the unused middle of each page. secure_delete wipes a row where it lies when it is deleted,
// but not the copies that it left there when SQLite moved it between pages.
// The layout is in "Database File Format", sections 1.6 and 1.8.
func wipeSlack() step {
	const (
		pagesATurn = 1000
		// Past this, the first byte of a page that is no b-tree's could pass for that of one.
		maxPages = 1 << 25
		lockByte = 1 << 30
	)
	headerBytes := map[byte]int{2: 12, 5: 12, 10: 8, 13: 8}
	next := int64(2) // The first page has only the schema.
	return func(tx *sql.Tx, _ marks) (bool, error) {
		var pages, size, autoVacuum int64
		err := tx.QueryRow("SELECT page_count, page_size, auto_vacuum FROM pragma_page_count, pragma_page_size, pragma_auto_vacuum").Scan(&pages, &size, &autoVacuum)
		if err != nil {
			return false, err
		}
		if pages >= maxPages {
			return false, errors.New("the user is gone from the calls, but the file is too large to wipe its free space; stop the exporter and VACUUM it")
		}
		read, err := tx.Prepare("SELECT data FROM sqlite_dbpage WHERE pgno = ?")
		if err != nil {
			return false, err
		}
		defer func() { _ = read.Close() }()
		mapDue := func(page int64) bool { return autoVacuum != 0 && (page-2)%(size/5+1) == 0 }
		for last := min(pages, next+pagesATurn); next <= last; next++ {
			if lockPage := lockByte/size + 1; mapDue(next) || next == lockPage || next == lockPage+1 && mapDue(lockPage) {
				continue // A pointer map.
			}
			var page []byte
			if err := read.QueryRow(next).Scan(&page); err != nil {
				return false, err
			}
			header := headerBytes[page[0]]
			from, to := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
			if header == 0 || from >= to || to > len(page) || bytes.Count(page[from:to], []byte{0}) == to-from {
				continue
			}
			clear(page[from:to])
			if _, err := tx.Exec("UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", page, next); err != nil {
				return false, err
			}
		}
		return next <= pages, nil
	}
}

// checkpoint empties the write-ahead log, unless a query holds that up for a second.
func checkpoint(ctx context.Context, db *sql.DB) (blocked bool, err error) {
	err = db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(truncate)").Scan(&blocked, new(int64), new(int64))
	return blocked, err
}
