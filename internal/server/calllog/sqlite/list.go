package sqlite

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

var errPageFull = errors.New("the page is full")

// List implements calllog.Reader.
func (s *Store) List(ctx context.Context, sel calllog.Selection, limit int, cursor string) (page calllog.Page, err error) {
	conditions, err := sel.Conditions()
	if err != nil {
		return page, err
	}
	after, err := calllog.ParseCursor(cursor)
	if err != nil {
		return page, err
	}
	err = s.read(ctx, func(snap snapshot) error {
		from, to := sel.Bounds()
		clause, args := snap.matching(calls, max(from, snap.horizon(calls)), min(to, after.Time+1), conditions)
		clause += " AND (time < ? OR id < ?) ORDER BY time DESC, id DESC LIMIT ?"
		var found []call.Record
		var bytes int
		err := eachRecord(ctx, snap.Tx, callColumns, clause, append(args, after.Time, after.ID, limit+1), func(r *call.Record, size int) error {
			if found, bytes = append(found, *r), bytes+size; bytes > calllog.MaxPageBytes && len(found) > 1 {
				limit = len(found) - 1
				return errPageFull
			}
			return nil
		})
		if err != nil && !errors.Is(err, errPageFull) {
			return err
		}
		page = calllog.NewPage(found, limit)
		page.Coverage, err = s.cover(ctx, snap, sel, snap.horizon(calls), math.MaxInt64)
		return err
	})
	return page, err
}

// Scan implements calllog.Store.
func (s *Store) Scan(ctx context.Context, sel calllog.Selection, fields []string, do func(*call.Record) error) (coverage calllog.Coverage, err error) {
	conditions, err := sel.Conditions()
	if err != nil {
		return coverage, err
	}
	columns := slices.DeleteFunc(slices.Clone(fields), isLabel)
	if len(columns) < len(fields) {
		columns = append(columns, "labels")
	}
	err = s.read(ctx, func(snap snapshot) error {
		from, to := sel.Bounds()
		clause, args := snap.matching(calls, max(from, snap.horizon(calls)), to, conditions)
		err := eachRecord(ctx, snap.Tx, columns, clause, args, func(r *call.Record, _ int) error { return do(r) })
		if err == nil {
			coverage, err = s.cover(ctx, snap, sel, snap.horizon(calls), math.MaxInt64)
		}
		return err
	})
	return coverage, err
}

func isLabel(field string) bool { return strings.HasPrefix(field, call.LabelPrefix) }
