package victoria

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// readingTime is ample for reading a batch, so that a list passes over a second reading in one step.
const readingTime = int64(time.Minute)

// List implements calllog.Reader.
func (s *Store) List(ctx context.Context, sel calllog.Selection, limit int, cursor string) (calllog.Page, error) {
	page, err := s.list(ctx, sel, limit, cursor)
	for ; errors.Is(err, errPageFull) && limit > 1; page, err = s.list(ctx, sel, limit, cursor) {
		limit = max(limit/4, 1)
	}
	return page, err
}

var errPageFull = errors.New("the calls are too large for a page")

func (s *Store) list(ctx context.Context, sel calllog.Selection, limit int, cursor string) (page calllog.Page, err error) {
	filters, err := filtersOf(sel)
	if err != nil {
		return page, err
	}
	after, err := calllog.ParseCursor(cursor)
	if err != nil {
		return page, err
	}
	var calls []call.Record
	var unreadable int64
	for _, f := range filters {
		l := listing{Store: s, filter: f, want: limit + 1, found: map[string]*call.Record{}}
		if err := l.gather(ctx, sel, after); err != nil {
			return page, err
		}
		for _, r := range l.found {
			calls = append(calls, *r)
		}
		slices.SortFunc(calls, func(a, b call.Record) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
		calls, unreadable = calls[:min(len(calls), l.want)], unreadable+l.unreadable
	}
	page = calllog.NewPage(calls, limit)
	page.Coverage, err = s.coverWithout(ctx, sel, unreadable)
	return page, err
}

// A listing gathers calls from the newest down.
type listing struct {
	*Store
	filter     filter
	want       int
	found      map[string]*call.Record
	unreadable int64
}

func (l *listing) keep(row line) {
	r, err := call.ParseStored(row.time("_time"), maps.All(row))
	if err != nil {
		l.unreadable++
	} else if known := l.found[r.ID]; known == nil || r.Time.Before(known.Time) {
		l.found[r.ID] = r
	}
}

func (l *listing) gather(ctx context.Context, sel calllog.Selection, after calllog.Cursor) (err error) {
	from, to := sel.Bounds()
	if from <= after.Time && after.Time < to {
		err = l.addInstant(ctx, after.Time, fmt.Sprintf(` id:string_range("", %q)`, after.ID))
	}
	if err != nil {
		return err
	}
	windows, err := l.windows(ctx, from, min(to, after.Time))
	for _, w := range windows {
		for err == nil && w.from < w.to && len(l.found) < l.want {
			w.to, err = l.addNewest(ctx, w.from, w.to)
		}
	}
	return err
}

func (l *listing) rows(ctx context.Context, query string) (rows []line, err error) {
	var bytes int
	err = l.query(ctx, query, func(row line) error {
		for name, value := range row {
			bytes += len(name) + len(value)
		}
		if rows = append(rows, maps.Clone(row)); bytes > calllog.MaxPageBytes {
			return errPageFull
		}
		return nil
	})
	return rows, err
}

func hasItems(rows []line) bool {
	return slices.ContainsFunc(rows, func(row line) bool { return row["source"] == call.FromBatch })
}

func oldest(rows []line) int64 {
	return slices.MinFunc(rows, func(a, b line) int { return a.time("_time").Compare(b.time("_time")) }).time("_time").UnixNano()
}

// newest returns the latest rows from start on. That is from, unless later copies of items had to be left out.
func (l *listing) newest(ctx context.Context, from, to int64) (rows []line, start int64, err error) {
	latest := fmt.Sprintf(" | sort by (_time desc) limit %d", l.want+1)
	if rows, err = l.rows(ctx, l.filter.between(from, to)+latest); err != nil || !hasItems(rows) {
		return rows, from, err
	}
	start = max(from, oldest(rows)-readingTime)
	reread, _, err := l.findRereading(ctx, l.filter, "", start, to)
	if err != nil || reread == "" {
		return rows, from, err
	}
	rows, err = l.rows(ctx, l.filter.between(start, to)+reread.firstOnly()+latest)
	return rows, start, err
}

// addNewest adds the latest calls of a range, and returns the end of the range that is left.
func (l *listing) addNewest(ctx context.Context, from, to int64) (int64, error) {
	rows, from, err := l.newest(ctx, from, to)
	if err != nil {
		return 0, err
	}
	// The limit may have fallen among calls of one instant.
	edge := from - 1
	if len(rows) > l.want {
		edge = oldest(rows)
	}
	for _, row := range rows {
		if row.time("_time").UnixNano() > edge {
			l.keep(row)
		}
	}
	if edge < from || len(l.found) >= l.want {
		return from, nil
	}
	return min(edge, to-1), l.addInstant(ctx, edge, "")
}

// addInstant adds the calls of one instant that have the highest ids. VictoriaLogs sorts "9" before "10"
// but filters the other way round, so the ids are sorted here.
func (l *listing) addInstant(ctx context.Context, at int64, below string) error {
	query := l.filter.between(at, at+1) + below
	uniq := " | uniq by (id, source)"
	rows, err := l.rows(ctx, query+uniq)
	var reread rereading
	if err == nil && hasItems(rows) {
		reread, _, err = l.findRereading(ctx, l.filter, "", at, at+1)
	}
	if err == nil && reread != "" {
		rows, err = l.rows(ctx, query+reread.firstOnly()+uniq)
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row["id"]
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	return l.each(ctx, fmt.Sprintf(`%s NOT id:string_range("", %q)%s`, query, ids[max(0, len(ids)-l.want)], reread.firstOnly()), l.keep)
}
