package victoria

import (
	"context"
	"fmt"

	"github.com/stopscope/stopscope/internal/server/calllog"
)

// A reading sends the first copy of each selected call through some pipes, in as many queries as it takes.
type reading struct {
	*Store
	// fields are those that the pipes read.
	fields        []string
	sample, pipes string
	// most is how many records one query may have.
	most int64
	do   func(object) error

	filter filter
}

func (r *reading) run(ctx context.Context, sel calllog.Selection, conditions []calllog.Condition) error {
	from, to := sel.Bounds()
	windows, err := r.windows(ctx, from, to)
	for _, r.filter = range filtersFor(conditions) {
		for i := 0; err == nil && i < len(windows); i++ {
			err = r.read(ctx, windows[i].from, windows[i].to)
		}
	}
	return err
}

// A survey says how much of VictoriaLogs's memory it will take to leave out a range's copies.
type survey struct {
	records, distinct, first, last int64
	reread                         rereading
	// small is set if that fits in one query.
	small bool
}

func (r *reading) survey(ctx context.Context, from, to int64) (s survey, err error) {
	var items, reread int64
	pipe := fmt.Sprintf(" | stats count() records, count() if (%s) items, count_uniq_hash(id) limit %d ids, min(_time) first, max(_time) last", isItem, r.most)
	err = r.each(ctx, r.filter.between(from, to)+r.sample+pipe, func(l line) {
		s.records, items, s.distinct = l.count("records"), l.count("items"), l.count("ids")
		s.first, s.last = l.time("first").UnixNano(), l.time("last").UnixNano()
	})
	indivisible := s.first >= s.last
	if s.records > r.most && !indivisible {
		return s, err
	}
	if err == nil && items > 0 && (items <= r.MostToSift || indivisible) {
		s.reread, reread, err = r.findRereading(ctx, r.filter, r.sample, s.first, s.last+1)
	}
	copies := max(s.records-s.distinct, reread)
	s.small = indivisible || items <= r.MostToSift && (copies == 0 || s.records <= r.MostToSift && copies <= r.MostToSift/10)
	return s, err
}

// read takes the records that have no copies, and then the first of each that has.
func (r *reading) read(ctx context.Context, from, to int64) error {
	selected := r.filter.between(from, to)
	s, err := r.survey(ctx, from, to)
	switch {
	case err != nil || s.records == 0:
		return err
	case !s.small:
		middle := s.first + (s.last-s.first)/2 + 1
		if err := r.read(ctx, from, middle); err != nil {
			return err
		}
		return r.read(ctx, middle, to)
	case s.distinct == s.records && s.reread == "":
		return r.objects(ctx, selected+r.sample+r.pipes, r.do)
	}
	copied := s.reread.orItsItems(fmt.Sprintf(" id:in(%s%s | stats by (id, %s) count() n | filter n:>1 | fields id)", selected, r.sample, alwaysText))
	if err := r.objects(ctx, selected+" NOT"+copied+r.sample+r.pipes, r.do); err != nil {
		return err
	}
	return r.objects(ctx, selected+copied+r.sample+" | fields _time, id, "+quoted(r.fields)+s.reread.firstOnly()+" | first 1 by (_time) partition by (id)"+r.pipes, r.do)
}
