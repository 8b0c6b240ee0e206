package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/rs/zerolog"
)

const (
	// totalsRetention holds a year and the month before it.
	totalsRetention = 400 * day
	upkeepInterval  = 5 * time.Second
	// watchInterval is how long a file that was moved into place may lie beside the old one's write-ahead log.
	watchInterval = 250 * time.Millisecond
	// About trimRows are deleted in one turn, so that writes go on in between.
	trimRows    = 2000
	maxWALBytes = 128 << 20
)

func (s *Store) keepUp(ctx context.Context) {
	log := s.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Hour})
	err := s.repeat(ctx, s.backfill)
	for upkeep, watch := time.Tick(upkeepInterval), time.Tick(watchInterval); ctx.Err() == nil; {
		if err != nil {
			log.Warn().Err(err).Msg("old calls could not be deleted from the call log")
		}
		select {
		case <-ctx.Done():
		case <-watch:
			_, _ = s.open(ctx)
			err = nil
		case <-upkeep:
			err = s.trim(ctx)
		}
	}
}

// trim finishes a migration, deletes what is too old, and then the oldest of the rest while the file is too large.
func (s *Store) trim(ctx context.Context) error {
	for _, do := range []step{s.backfill, addIndex, s.expire, s.makeRoom, s.shrink} {
		if err := s.repeat(ctx, do); err != nil {
			return err
		}
	}
	return s.inTurn(ctx, func(db *sql.DB) error {
		s.values.forget()
		// What was deleted stays in the file until a checkpoint, and queries that overlap without end
		// would keep the write-ahead log from ever starting again.
		if wal, err := os.Stat(s.Path + "-wal"); err == nil && (s.unerased || wal.Size() > min(maxWALBytes, cmp.Or(s.MaxBytes, math.MaxInt64)/10)) {
			blocked, err := checkpoint(ctx, db)
			s.unerased = s.unerased && (blocked || err != nil)
			return err
		}
		return nil
	})
}

// moveHorizons raises each table's mark to its retention. They move by the hour, so an idle log writes little.
func (s *Store) moveHorizons(tx *sql.Tx, m marks) error {
	if m[markBackfill] > 0 {
		return nil // The calls stand in for the totals.
	}
	now := s.Now().UnixNano()
	recent := int64(0)
	if s.Retention > 0 {
		recent = max(now-int64(s.Retention), 0)
		if s.Retention >= 24*time.Hour {
			recent = floor(recent, hour)
		}
	}
	old := min(recent, floor(now-totalsRetention, day))
	for _, src := range append([]source{calls}, rollups...) {
		table, horizon, move := src.table, floor(recent, src.span), raise
		if src.span == day {
			horizon = old
		}
		if m[table] > now { // The clock was once far ahead. Left there, the mark would turn every call away.
			move, horizon = lower, floor(now, hour)
		} else if horizon <= m[table] {
			continue
		}
		if err := move(tx, table, horizon); err != nil {
			return err
		}
		m[table] = horizon
	}
	return nil
}

// expire deletes some of the rows behind the marks.
func (s *Store) expire(tx *sql.Tx, m marks) (more bool, err error) {
	if err := s.moveHorizons(tx, m); err != nil {
		return false, err
	}
	for _, src := range append([]source{calls}, rollups...) {
		deleted, err := src.deleteBefore(tx, m[src.table])
		if more = more || deleted; err != nil {
			return false, err
		}
	}
	_, err = tx.Exec("DELETE FROM drops WHERE last < ?1; DELETE FROM folds WHERE time < ?1; DELETE FROM late WHERE time < ?1", min(m[days.table], m[userDays.table]))
	return more, err
}

// deleteBefore moves the table's mark, deletes the first few of the rows before it, and reports whether there were any.
func (s source) deleteBefore(tx *sql.Tx, horizon int64) (bool, error) {
	var first, last sql.NullInt64
	query := fmt.Sprintf("SELECT min(time), max(time) FROM (SELECT time FROM %s WHERE time < ? ORDER BY time LIMIT ?)", s.table)
	if err := errors.Join(raise(tx, s.table, horizon), tx.QueryRow(query, horizon, trimRows).Scan(&first, &last)); err != nil || !last.Valid {
		return false, err
	}
	if s.table == calls.table {
		if err := errors.Join(lower(tx, markFirstDeleted, first.Int64), raise(tx, markLastDeleted, last.Int64)); err != nil {
			return false, err
		}
	}
	_, err := tx.Exec("DELETE FROM "+s.table+" WHERE time <= ?", last)
	return true, err
}
