package victoria

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

// List implements calllog.Reader.
func (s *Store) List(ctx context.Context, sel calllog.Selection, limit int, cursor string) (page calllog.Page, err error) {
	f, err := filterOf(sel)
	if err != nil {
		return page, err
	}
	after, err := calllog.ParseCursor(cursor)
	if err != nil {
		return page, err
	}
	from, to := sel.Bounds()
	l := listing{Store: s, filter: f, want: limit + 1, found: map[string]*call.Record{}}
	if from <= after.Time && after.Time < to {
		err = l.addInstant(ctx, after.Time, fmt.Sprintf(` id:string_range("", %q)`, after.ID))
	}
	for to = min(to, after.Time); err == nil && from < to && len(l.found) < l.want; {
		to, err = l.addNewest(ctx, from, to)
	}
	if err != nil {
		return page, err
	}
	var calls []call.Record
	for _, r := range l.found {
		calls = append(calls, *r)
	}
	slices.SortFunc(calls, func(a, b call.Record) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	page = calllog.NewPage(calls, limit)
	page.Coverage, err = s.cover(ctx, sel)
	page.Coverage.Dropped += l.unreadable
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
	r, err := call.Parse(row.time("_time"), maps.All(row))
	if err != nil {
		l.unreadable++
	} else if known := l.found[r.ID]; known == nil || r.Time.Before(known.Time) {
		l.found[r.ID] = r
	}
}

// addNewest adds the latest calls of a range, and returns the end of the range that is left.
func (l *listing) addNewest(ctx context.Context, from, to int64) (int64, error) {
	var rows []line
	query := fmt.Sprintf("%s | sort by (_time desc) limit %d", l.filter.between(from, to), l.want+1)
	if err := l.each(ctx, query, func(row line) { rows = append(rows, maps.Clone(row)) }); err != nil {
		return 0, err
	}
	// The limit may have fallen among calls of one instant.
	edge := from - 1
	if len(rows) > l.want {
		edge = slices.MinFunc(rows, func(a, b line) int { return a.time("_time").Compare(b.time("_time")) }).time("_time").UnixNano()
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
	var ids []string
	if err := l.each(ctx, query+" | uniq by (id, "+alwaysText+")", func(row line) { ids = append(ids, row["id"]) }); err != nil || len(ids) == 0 {
		return err
	}
	slices.Sort(ids)
	return l.each(ctx, fmt.Sprintf(`%s NOT id:string_range("", %q)`, query, ids[max(0, len(ids)-l.want)]), l.keep)
}
