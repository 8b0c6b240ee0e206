package victoria

import (
	"context"
	"fmt"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// lookBack is longer than the 29 days for which the API keeps a batch's results.
const lookBack = int64(35 * 24 * time.Hour)

const isItem = "source:=" + call.FromBatch

// A rereading is a query for those batch items of a range that have copies. An item's time is when it was
// read, so its first copy, which alone counts, may lie before the range or match other filters.
type rereading string

// findRereading also returns how many such items there are. The pipes may narrow the filter further.
func (s *Store) findRereading(ctx context.Context, f filter, pipes string, from, to int64) (r rereading, items int64, err error) {
	selected := f.between(from, to) + " " + isItem + pipes
	r = rereading(fmt.Sprintf("%s %s id:in(%s | fields id) | stats by (id, %s) count() n, min(_time) first_read | filter n:>1 | fields id, first_read",
		callsIn(max(0, from-lookBack), to), isItem, selected, alwaysText))
	err = s.each(ctx, fmt.Sprintf("%s id:in(%s | fields id) | stats count_uniq_hash(id) items", callsIn(from, to), r), func(l line) { items = l.count("items") })
	if items == 0 {
		r = ""
	}
	return r, items, err
}

// firstOnly is the pipes that leave the later copies out.
func (r rereading) firstOnly() string {
	if r == "" {
		return ""
	}
	return fmt.Sprintf(` | join by (id) (%s) | filter first_read:"" OR first_read:eq_field(_time) | delete first_read`, r)
}

// orItsItems widens a filter by the items.
func (r rereading) orItsItems(filter string) string {
	if r == "" {
		return filter
	}
	return fmt.Sprintf(" (%s OR id:in(%s | fields id))", filter, r)
}
