package victoria

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	// beganEvent marks when a log was new. Without it, one record with an old date would claim all the time since.
	beganEvent = "stopscope.log_began"
	day        = int64(24 * time.Hour)
)

var _, endOfTime = calllog.Selection{}.Bounds()

// Begin has the store mark the log as new, before its first write and as soon as it can, if the log is empty.
func (s *Store) Begin() {
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.began.Store(new(time.Now()))
	go func() {
		for tick := time.Tick(writeTimeout); s.markBeginning(ctx) != nil; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
		}
	}()
}

func (s *Store) markBeginning(ctx context.Context) error {
	s.beginning.Lock()
	defer s.beginning.Unlock()
	began := s.began.Load()
	if began == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	used, err := s.anyBefore(ctx, endOfTime)
	if err == nil && !used {
		err = s.insert(ctx, fmt.Appendf(nil, `{"_msg":%q,"_time":%q}`+"\n", beganEvent, stamp(began.UnixNano())))
	}
	if err == nil {
		s.began.Store(nil)
	}
	return err
}

func (s *Store) anyBefore(ctx context.Context, end int64) (found bool, err error) {
	windows, err := s.windows(ctx, 0, end)
	for i := 0; err == nil && !found && i < len(windows); i++ {
		query := fmt.Sprintf("%s _msg:in(%q, %q) | fields _time | limit 1", during(windows[i].from, windows[i].to), call.CallEvent, beganEvent)
		err = s.each(ctx, query, func(line) { found = true })
	}
	return found, err
}

func (s *Store) cover(ctx context.Context, sel calllog.Selection) (c calllog.Coverage, err error) {
	from, to := sel.Bounds()
	drops, began := map[string]call.Drop{}, int64(math.MaxInt64)
	err = s.eachIn(ctx, from, endOfTime, func(from, to int64) string {
		return fmt.Sprintf("%s _msg:in(%q, %q) | fields _msg, _time, id, calls, span_ms", during(from, to), call.DropEvent, beganEvent)
	}, func(l line) {
		if l["_msg"] == beganEvent {
			began = min(began, l.time("_time").UnixNano())
		} else if d, err := call.ParseDrop(l.time("_time"), maps.All(l)); err == nil && d.Calls >= drops[d.ID].Calls {
			drops[d.ID] = d
		}
	})
	if err != nil {
		return c, err
	}
	first, err := s.first(ctx, from, to, began)
	c = sel.Cover(first, to, time.Now())
	for _, d := range drops {
		c.Lose(sel, d)
	}
	return c, err
}

// first is when the log begins, or any time before the range. began is its mark, if that is not before the range.
// A log with no mark begins with its oldest call, since VictoriaLogs does not say what it has deleted.
func (s *Store) first(ctx context.Context, from, to, began int64) (int64, error) {
	var firsts []int64
	firstOfEachDay := func(from, to int64) error {
		return s.eachIn(ctx, from, to, func(from, to int64) string {
			return callsIn(from, to) + " | stats by (_time:1d) min(_time) first"
		}, func(l line) { firsts = append(firsts, l.time("first").UnixNano()) })
	}
	if began != math.MaxInt64 {
		err := firstOfEachDay(max(0, from-from%day-day), began)
		slices.Sort(firsts)
		slices.Reverse(firsts)
		return calllog.ReachBack(began, firsts), err
	}
	if found, err := s.anyBefore(ctx, from+1); found || err != nil {
		return from, err
	}
	err := firstOfEachDay(from, to)
	return slices.Min(append(firsts, began)), err
}
