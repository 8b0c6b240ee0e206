package sqlite

import (
	"context"
	"database/sql"
	"slices"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A piece is a part of a range, and the table that answers for it.
type piece struct {
	source
	from, to int64
}

// plan cuts a range into whole days, whole hours and single calls, so that it is both quick and exact.
// The pieces adjoin. They leave out the ends for which nothing fine enough is still kept.
func plan(ctx context.Context, snap snapshot, from, to int64, fields []string) (pieces []piece, folded bool, err error) {
	m := snap.marks
	// No call lies beyond these marks, so there a part of a day is as good as the whole.
	if from <= m[markOldest] {
		from = floor(from, day)
	}
	if to > m[markNewest] {
		to = ceil(to, day)
	}
	folds, tooFine, err := foldedDays(ctx, snap.Tx, from, to, fields)
	if err != nil {
		return nil, false, err
	}
	sources := append(slices.DeleteFunc(slices.Clone(rollups), func(s source) bool { return !s.keeps(fields) || s.coarse && tooFine }), calls)
	// The calls answer from the first folded day that they still hold in full.
	exact := to
	if i := slices.IndexFunc(folds, func(start int64) bool { return max(start, from) >= m[calls.table] }); i >= 0 {
		exact = max(folds[i], from)
	}
	if m[markBackfill] > 0 {
		exact = min(exact, max(m[markDetailed], from))
	}
	pieces = cut(snap, sources, from, exact)
	if exact < to {
		pieces = append(pieces, piece{calls, exact, to})
	}
	return pieces, len(sources) > 1 && len(folds) > 0 && max(folds[0], from) < exact, nil
}

func cut(snap snapshot, sources []source, from, to int64) []piece {
	if len(sources) == 0 || from >= to {
		return nil
	}
	s, finer := sources[0], sources[1:]
	middle := piece{s, ceil(max(from, snap.horizon(s)), s.span), floor(to, s.span)}
	if middle.from >= middle.to {
		return cut(snap, finer, from, to)
	}
	before, after := cut(snap, finer, from, middle.from), cut(snap, finer, middle.to, to)
	if len(before) > 0 && before[len(before)-1].to != middle.from {
		before = nil
	}
	if len(after) > 0 && after[0].from != middle.to {
		after = nil
	}
	return slices.Concat(before, []piece{middle}, after)
}

func (s source) keeps(fields []string) bool {
	return !slices.ContainsFunc(fields, func(name string) bool {
		period := name == calllog.Day || name == calllog.Hour && s.span == hour
		return !period && (s.unlabelled || !isLabel(name)) && !slices.Contains(s.fields, name)
	})
}

// foldedDays lists in order the days of the range on which any of the fields was folded,
// and says whether any had too many values for the coarse rollups.
func foldedDays(ctx context.Context, tx *sql.Tx, from, to int64, fields []string) (starts []int64, tooFine bool, err error) {
	var start int64
	var f fold
	err = each(ctx, tx, "SELECT time, field, coarse FROM folds WHERE time >= ? AND time < ? ORDER BY time", []any{floor(from, day), to}, []any{&start, &f.field, &f.coarse}, func() error {
		if slices.ContainsFunc(fields, func(name string) bool {
			labels := isLabel(name) && isLabel(f.field)
			return name == f.field || labels && (name == calllog.EveryLabel || f.field == calllog.EveryLabel)
		}) {
			if tooFine = true; !f.coarse {
				starts = append(starts, start)
			}
		}
		return nil
	})
	return starts, tooFine, err
}
