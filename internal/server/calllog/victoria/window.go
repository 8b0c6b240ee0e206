package victoria

import (
	"context"
	"regexp"
	"time"
)

const (
	// Under a limit on a query's range, an open range is taken to reach so far.
	farthestBack, farthestAhead = 400 * 24 * time.Hour, 2 * time.Hour
	rangeLimitLifetime          = time.Minute
)

// A window is a range that one query may have.
type window struct{ from, to int64 }

type rangeLimit struct {
	// most is 0 if there is none.
	most    time.Duration
	askedAt time.Time
}

var tooBigRange = regexp.MustCompile(`-search\.maxQueryTimeRange=([\w.]+)`)

// maxRange learns -search.maxQueryTimeRange from the refusal of a long query that costs nothing, being about the last century.
func (s *Store) maxRange(ctx context.Context) (time.Duration, error) {
	if known := s.rangeLimit.Load(); known != nil && time.Since(known.askedAt) < rangeLimitLifetime {
		return known.most, nil
	}
	limit := rangeLimit{askedAt: time.Now()}
	err := s.each(ctx, callsIn(0, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano())+" | limit 1", func(line) {})
	if err != nil {
		match := tooBigRange.FindStringSubmatch(err.Error())
		if match == nil {
			return 0, err
		}
		if limit.most, err = time.ParseDuration(match[1]); err != nil {
			return 0, err
		}
	}
	s.rangeLimit.Store(&limit)
	return limit.most, nil
}

// windows cuts a range as VictoriaLogs allows, the latest part first.
func (s *Store) windows(ctx context.Context, from, to int64) (windows []window, err error) {
	most, err := s.maxRange(ctx)
	if err != nil || from >= to {
		return nil, err
	}
	if most == 0 {
		return []window{{from, to}}, nil
	}
	now := time.Now()
	if from == 0 {
		from = min(now.UnixNano(), to) - int64(farthestBack)
	}
	for to = min(to, now.Add(farthestAhead).UnixNano()); from < to; to -= int64(most) {
		windows = append(windows, window{max(from, to-int64(most), 0), to})
	}
	return windows, nil
}

// eachIn runs a query for each window of a range.
func (s *Store) eachIn(ctx context.Context, from, to int64, query func(from, to int64) string, do func(line)) error {
	windows, err := s.windows(ctx, from, to)
	for i := 0; err == nil && i < len(windows); i++ {
		err = s.each(ctx, query(windows[i].from, windows[i].to), do)
	}
	return err
}
