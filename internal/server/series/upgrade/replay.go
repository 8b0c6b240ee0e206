package upgrade

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/summed"
)

// Spans of time, in milliseconds.
const (
	minute = 60_000
	// oneExport is how far apart the points of one export may be.
	oneExport = 2000
	// A series that is silent for this long is forgotten.
	memory = 4 * 24 * 60 * minute
)

type point struct {
	t int64
	v float64
}

type processID struct{ job, instance string }

type lifetime struct{ first, last int64 }

// A replay reads the history from its start, a block at a time, and gives one sample a minute of each summed series.
type replay struct {
	start     int64
	processes map[processID]lifetime
	// last has each counter's last sample, by the hash of its labels.
	last map[uint64]summed.Reading
}

func newReplay(start int64) *replay {
	return &replay{start: start, processes: map[processID]lifetime{}, last: map[uint64]summed.Reading{}}
}

// A writer takes all of one series' points in a block.
type writer func(labels.Labels, []point) error

func (r *replay) sum(ctx context.Context, q storage.Querier, first, last int64, write writer) error {
	maps.DeleteFunc(r.last, func(_ uint64, r summed.Reading) bool { return r.Time < first-memory })
	maps.DeleteFunc(r.processes, func(_ processID, l lifetime) bool { return l.last < first-memory })
	clock := minutes{}
	if err := each(ctx, q, catalog.BuildInfo.Prom(), func(ls labels.Labels, points []point) {
		r.meet(ls, points)
		clock.merge(byMinute(points, latest), summed.Max)
	}); err != nil {
		return err
	}
	for _, s := range summed.All {
		sums, names := map[uint64]minutes{}, map[uint64]labels.Labels{}
		if err := each(ctx, q, s.Source, func(ls labels.Labels, points []point) {
			if s.Operation == summed.Increase {
				points = byMinute(r.increases(ls, points, s.KeepsZeros()), summed.Sum.Combine)
			} else {
				points = byMinute(points, latest)
			}
			ls = labels.NewBuilder(ls).Set(model.MetricNameLabel, s.Name).Del(model.InstanceLabel).Labels()
			if sums[ls.Hash()] == nil {
				sums[ls.Hash()], names[ls.Hash()] = minutes{}, ls
			}
			sums[ls.Hash()].merge(points, s.Operation)
		}); err != nil {
			return err
		}
		for hash, sum := range sums {
			points := sum.sorted()
			if len(clock) == 0 {
				clock.merge(points, summed.Max) // The clock also says that a block is done.
			}
			if err := writeTiers(s, names[hash], points, first, last, write); err != nil {
				return err
			}
		}
	}
	return writeMarks(clock.sorted(), first, last, write)
}

func (r *replay) meet(ls labels.Labels, points []point) (processID, lifetime) {
	id := processID{ls.Get(model.JobLabel), ls.Get(model.InstanceLabel)}
	life := r.processes[id]
	life = lifetime{cmp.Or(life.first, points[0].t), max(life.last, points[len(points)-1].t)}
	r.processes[id] = life
	return id, life
}

// increases turns a counter's samples, in place, into what each added.
func (r *replay) increases(ls labels.Labels, points []point, keepZeros bool) []point {
	id, life := r.meet(ls, points)
	before, known := r.last[ls.Hash()]
	// The totals that a process has when it comes into view are old if the history began
	// just then, or if it is one that leads each new series with a zero.
	if !known && points[0].t <= life.first+oneExport && (life.first < r.start+5*minute || strings.HasPrefix(id.instance, catalog.RandomInstance)) {
		before.Value = points[0].v
	}
	increases := points[:0]
	for _, p := range points {
		if increase, _ := before.Advance(0, p.t, p.v); increase > 0 || keepZeros {
			increases = append(increases, point{p.t, increase})
		}
	}
	r.last[ls.Hash()] = before
	return increases
}

func each(ctx context.Context, q storage.Querier, name string, visit func(labels.Labels, []point)) error {
	set := q.Select(ctx, false, nil, named(name))
	var samples chunkenc.Iterator
	var points []point
	for set.Next() {
		points = points[:0]
		for samples = set.At().Iterator(samples); samples.Next() != chunkenc.ValNone; {
			if t, v := samples.At(); v >= 0 && !math.IsInf(v, 0) {
				points = append(points, point{t, v})
			}
		}
		if err := cmp.Or(samples.Err(), ctx.Err()); err != nil {
			return err
		}
		if len(points) > 0 {
			visit(set.At().Labels(), points)
		}
	}
	return set.Err()
}

func latest(_, v float64) float64 { return v }

func minuteOf(t int64) int64 { return (t - 1) / minute }

// byMinute merges, in place, the points of each minute into its last.
func byMinute(points []point, merge func(a, b float64) float64) []point {
	merged := points[:0]
	for _, p := range points {
		if i := len(merged) - 1; i >= 0 && minuteOf(merged[i].t) == minuteOf(p.t) {
			merged[i] = point{p.t, merge(merged[i].v, p.v)}
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// minutes holds one point a minute, of all the instances of a job.
type minutes map[int64]point

func (m minutes) merge(points []point, op summed.Operation) {
	for _, p := range points {
		if other, ok := m[minuteOf(p.t)]; ok {
			p = point{max(p.t, other.t), op.Combine(p.v, other.v)}
		}
		m[minuteOf(p.t)] = p
	}
}

func (m minutes) sorted() []point {
	return slices.SortedFunc(maps.Values(m), func(a, b point) int { return cmp.Compare(a.t, b.t) })
}
