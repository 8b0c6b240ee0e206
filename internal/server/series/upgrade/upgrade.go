// Package upgrade adds the summed series to a history that was written without them. It changes no sample.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/server/series/rollup"
	"github.com/stopscope/stopscope/internal/summed"
)

// doneFile is in a data folder whose whole history has the summed series.
const doneFile = "summed"

// Run writes a block of summed series beside each block that lacks them, and says whether it wrote any.
// tsdb sees them when it is opened again, and merges each pair later. A run that was cut short goes on at the next start.
func Run(ctx context.Context, dir *folder.Folder, db *tsdb.DB, log zerolog.Logger) (wrote bool, err error) {
	if _, err := os.Stat(dir.Join(doneFile)); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	// tsdb would drop from its log whatever a new block overlaps.
	if head := db.Head(); head.MinTime() <= head.MaxTime() && head.NumSeries() > 0 {
		needed, err := has(ctx, db, head.MinTime(), head.MaxTime(), sourceNames())
		if err == nil && needed {
			err = db.CompactHead(tsdb.NewRangeHead(head, head.MinTime(), head.MaxTime()))
		}
		if err != nil {
			return false, err
		}
	}
	var past *replay
	var after int64
	blocks := db.Blocks()
	for i, block := range blocks {
		// Whole hours, as far as the neighbours leave room, so that each can be rolled up.
		first, last := max(after, rollup.Hour.Floor(block.MinTime())), block.MaxTime()-1
		if i+1 < len(blocks) {
			last = max(last, min(rollup.Hour.End(block.MaxTime()), blocks[i+1].MinTime())-1)
		}
		if past == nil {
			log.Info().Msg("preparing the history for this release's dashboards, once; history and alerts wait, and calls do not")
			past = newReplay(block.MinTime())
		}
		if first > last {
			continue
		}
		after = last + 1
		added, err := sumBlock(ctx, db, past, first, last)
		if err != nil {
			return wrote, fmt.Errorf("sum the older history: %w", err)
		}
		wrote = wrote || added
	}
	return wrote, os.WriteFile(dir.Join(doneFile), nil, 0o600)
}

func sumBlock(ctx context.Context, db *tsdb.DB, past *replay, first, last int64) (wrote bool, err error) {
	done, err := has(ctx, db, first, last, summed.Clock)
	if err != nil {
		return false, err
	}
	q, err := db.Querier(first, last)
	if err != nil {
		return false, err
	}
	defer q.Close()
	if done {
		// The next block starts from this one's last values.
		return false, past.sum(ctx, q, first, last, func(labels.Labels, []point) error { return nil })
	}
	// A head takes samples half as old as its blocks are long, and the series come one after another.
	out, err := tsdb.NewBlockWriter(slog.New(slog.DiscardHandler), db.Dir(), 2*(last-first)+int64(rollup.Hour))
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	err = past.sum(ctx, q, first, last, func(ls labels.Labels, points []point) (err error) {
		app := out.Appender(ctx)
		var ref storage.SeriesRef
		for _, p := range points {
			if ref, err = app.Append(ref, ls, p.t, p.v); err != nil {
				return errors.Join(err, app.Rollback())
			}
			wrote = true
		}
		return app.Commit()
	})
	if err == nil && wrote {
		_, err = out.Flush(ctx)
	}
	return wrote, err
}

func named(pattern string) *labels.Matcher {
	return labels.MustNewMatcher(labels.MatchRegexp, model.MetricNameLabel, pattern)
}

func sourceNames() string {
	names := catalog.BuildInfo.Prom()
	for _, s := range summed.All {
		names += "|" + s.Source
	}
	return names
}

func has(ctx context.Context, db storage.Queryable, first, last int64, names string) (bool, error) {
	q, err := db.Querier(first, last)
	if err != nil {
		return false, err
	}
	defer q.Close()
	set := q.Select(ctx, false, nil, named(names))
	return set.Next(), set.Err()
}
