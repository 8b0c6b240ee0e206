package victoria

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// sameCall is how far apart two sources may date one call.
const sameCall = int64(time.Hour)

// Known implements calllog.Store.
func (s *Store) Known(ctx context.Context, records []*call.Record) (map[string]bool, error) {
	known := map[string]bool{}
	for len(records) > 0 {
		var ids []string
		from, to := int64(math.MaxInt64), int64(0)
		for size := 0; len(records) > 0 && size < 5*maxFilterBytes; records = records[1:] {
			r, reach := records[0], sameCall
			if r.Source == call.FromBatch {
				reach = lookBack
			}
			at := r.Time.UnixNano()
			from, to = min(from, at-reach), max(to, min(at+reach, max(at, time.Now().UnixNano())+sameCall))
			ids, size = append(ids, r.ID), size+len(quoted([]string{r.ID}))+len(", ")
		}
		query := func(from, to int64) string {
			return fmt.Sprintf("%s id:in(%s) | fields id", callsIn(from, to), quoted(ids))
		}
		if err := s.eachIn(ctx, max(0, from), to, query, func(l line) { known[strings.Clone(l["id"])] = true }); err != nil {
			return nil, err
		}
	}
	return known, nil
}
