package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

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

// eachRecord makes records of some columns of the calls, and gives each with the size of its text.
func eachRecord(ctx context.Context, tx *sql.Tx, columns []string, clause string, args []any, do func(*call.Record, int) error) error {
	// Each column costs a trip through the driver, so all travel as one, but for the decimals: text would round them.
	var joined, decimals []string
	for _, name := range columns {
		if f, known := call.FieldNamed(name); known && f.Kind == call.Decimal {
			decimals = append(decimals, name)
		} else {
			joined = append(joined, name)
		}
	}
	var at int64
	var text string
	numbers, targets := make([]string, len(decimals)), []any{&at, &text}
	for i := range numbers {
		targets = append(targets, &numbers[i])
	}
	anonymous := !slices.Contains(columns, "id")
	fields := func(yield func(name, value string) bool) {
		more, rest := !anonymous || yield("id", "-"), text
		for i := 0; more && i < len(joined); i++ {
			var value string
			if value, rest, _ = strings.Cut(rest, calllog.Separator); joined[i] != "labels" {
				more = yield(joined[i], value)
				continue
			}
			for name, value := range labelsIn(value) {
				more = more && yield(call.LabelPrefix+name, value)
			}
		}
		for i := 0; more && i < len(decimals); i++ {
			more = yield(decimals[i], numbers[i])
		}
	}
	selected := slices.Concat([]string{"time", "concat(" + strings.Join(joined, ", '"+calllog.Separator+"', ") + ")"}, decimals)
	return each(ctx, tx, "SELECT "+strings.Join(selected, ", ")+clause, args, targets, func() error {
		r, err := call.ParseStored(timeOf(at), fields)
		if err != nil {
			return fmt.Errorf("the call of %s: %w", timeOf(at).Format(time.RFC3339Nano), err)
		}
		return do(r, len(text))
	})
}

func timeOf(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }
