package sqlite

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A piece is a part of a range, and the table that answers for it.
type piece struct {
	source
	from, to int64
}

// plan cuts a range into whole days, whole hours and single calls, so that it is both quick and exact.
// The pieces adjoin. They leave out the ends for which nothing fine enough is still kept.
func plan(ctx context.Context, tx *sql.Tx, m marks, from, to int64, fields []string) (pieces []piece, folded bool, err error) {
	// No call lies beyond these marks, so there a part of a day is as good as the whole.
	if from <= m[markBegan] {
		from = floor(from, day)
	}
	if to > m[markNewest] {
		to = ceil(to, day)
	}
	sources := append(slices.DeleteFunc(slices.Clone(rollups), func(s source) bool { return !s.keeps(fields) }), calls)
	folds, err := foldedDays(ctx, tx, from, to, fields)
	if err != nil {
		return nil, false, err
	}
	// The calls answer from the first folded day that they still hold in full.
	exact := to
	if i := slices.IndexFunc(folds, func(start int64) bool { return max(start, from) >= m[calls.table] }); i >= 0 {
		exact = max(folds[i], from)
	}
	pieces = cut(m, sources, from, exact)
	if exact < to {
		pieces = append(pieces, piece{calls, exact, to})
	}
	return pieces, len(folds) > 0 && max(folds[0], from) < exact, nil
}

func cut(m marks, sources []source, from, to int64) []piece {
	if len(sources) == 0 || from >= to {
		return nil
	}
	s, finer := sources[0], sources[1:]
	middle := piece{s, ceil(max(from, m[s.table]), s.span), floor(to, s.span)}
	if middle.from >= middle.to {
		return cut(m, finer, from, to)
	}
	before, after := cut(m, finer, from, middle.from), cut(m, finer, middle.to, to)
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
		return !period && !strings.HasPrefix(name, call.LabelPrefix) && !slices.Contains(s.fields, name)
	})
}

// foldedDays lists in order the days of the range on which any of the fields was folded.
func foldedDays(ctx context.Context, tx *sql.Tx, from, to int64, fields []string) (starts []int64, err error) {
	var start int64
	var folded string
	err = each(ctx, tx, "SELECT time, field FROM folds WHERE time >= ? AND time < ? ORDER BY time", []any{floor(from, day), to}, []any{&start, &folded}, func() error {
		if slices.ContainsFunc(fields, func(name string) bool {
			labels := strings.HasPrefix(name, call.LabelPrefix) && strings.HasPrefix(folded, call.LabelPrefix)
			return name == folded || labels && (name == calllog.EveryLabel || folded == calllog.EveryLabel)
		}) {
			starts = append(starts, start)
		}
		return nil
	})
	return starts, err
}
