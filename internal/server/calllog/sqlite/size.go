package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/stopscope/stopscope/internal/server/host/folder"
)

const (
	// diskReserve is left to the history and the alerts, which matter more. Below it the log grows no further than leastRoom.
	diskReserve = 256 << 20
	leastRoom   = 32 << 20
	// rollupRowBytes is an estimate: counting pages would read the whole file.
	rollupRowBytes = 200
	weighInterval  = 10 * time.Minute
)

func sizes(tx *sql.Tx) (whole, free int64, err error) {
	err = tx.QueryRow("SELECT page_count * page_size, freelist_count * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size").Scan(&whole, &free)
	return whole, free, err
}

// room is how large the file may be: its limit, or less if the disk is nearly full.
func (s *Store) room(size int64) int64 {
	room := cmp.Or(s.MaxBytes, math.MaxInt64)
	if free, err := folder.FreeSpace(filepath.Dir(s.Path)); err == nil && free < diskReserve {
		// New calls take the place of old ones. Emptying the log would not cure what something else has filled.
		room = min(room, max(size, leastRoom))
	}
	return room
}

// makeRoom deletes the oldest calls. Totals go only when they fill half of the room.
func (s *Store) makeRoom(tx *sql.Tx, m marks) (more bool, err error) {
	whole, free, err := sizes(tx)
	room := s.room(whole)
	// The margin takes what is written until the next round.
	if err != nil || whole-free <= room-min(room/20, 32<<20) {
		return false, err
	}
	if time.Since(s.weighedAt) > weighInterval {
		if more, err := thinRollups(tx, room/2); more || err != nil {
			return more, err
		}
		s.weighedAt = time.Now()
	}
	var last sql.NullInt64
	if err := tx.QueryRow("SELECT max(time) FROM (SELECT time FROM calls ORDER BY time LIMIT ?)", min(trimRows, 1+room>>14)).Scan(&last); err != nil {
		return false, err
	}
	if !last.Valid {
		return thinRollups(tx, 0)
	}
	// A sender's clock may be ahead, and a mark in the future would turn away the calls of the present.
	return calls.deleteBefore(tx, max(m[calls.table], min(last.Int64+1, s.Now().UnixNano())))
}

// thinRollups deletes the oldest span of the largest rollup, if together they are larger than allowed.
func thinRollups(tx *sql.Tx, allowed int64) (bool, error) {
	var largest source
	var all, most, horizon int64
	for _, src := range rollups {
		var rows, oldest, newest int64
		query := fmt.Sprintf("SELECT count(*), (SELECT coalesce(min(time), 0) FROM %[1]s), (SELECT coalesce(max(time), 0) FROM %[1]s) FROM %[1]s", src.table)
		if err := tx.QueryRow(query).Scan(&rows, &oldest, &newest); err != nil {
			return false, err
		}
		// The days without users are the last to go, and a table's latest span stays.
		if all += rows; oldest < newest && (rows > most || largest.table == days.table) {
			largest, most, horizon = src, rows, oldest+src.span
		}
	}
	if most == 0 || all*rollupRowBytes <= allowed {
		return false, nil
	}
	return largest.deleteBefore(tx, horizon)
}

// shrink gives free pages back to the disk when the file is over its limit, or mostly empty.
func (s *Store) shrink(tx *sql.Tx, _ marks) (more bool, err error) {
	whole, free, err := sizes(tx)
	if over := s.MaxBytes > 0 && whole > s.MaxBytes; err != nil || free == 0 || !over && free < max(whole/2, leastRoom) {
		return false, err
	}
	// The pragma frees a page for each row that is read.
	err = each(context.Background(), tx, "PRAGMA incremental_vacuum(1000)", nil, nil, func() error { return nil })
	after, _, sizeErr := sizes(tx)
	return after < whole, errors.Join(err, sizeErr)
}
