package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
)

const (
	// A query that needs more than lightQueryBytes waits until no other does.
	lightQueryBytes = 16 << 20
	maxQueryMemory  = 128 << 20

	samplesPerChunk = 240
	seriesBytes     = 400 // What the engine holds per series and block, before labels and chunks.
	chunkRefBytes   = 40
)

var errTooCostly = fmt.Errorf("the query would need more than %d MiB; select fewer series, a shorter range or a longer step", maxQueryMemory>>20)

// A meter adds up the memory that one query will need, before the engine takes it.
type meter struct {
	shape   shape
	heavy   *gate
	isHeavy bool
	bytes   float64
	series  float64
}

type meterKey struct{}

func (m *meter) start(ctx context.Context, stmt *parser.EvalStmt) (err error) {
	if m.shape, err = shapeOf(stmt); err != nil {
		return err
	}
	bytes := m.shape.points*pointBytes + m.shape.madeLabelBytes(0)*m.fanOut()
	if stmt.Expr.Type() == parser.ValueTypeMatrix {
		bytes += maxSamples * pointBytes // Raw samples, of which only the engine knows the number.
	}
	return m.charge(ctx, bytes)
}

func (m *meter) charge(ctx context.Context, bytes float64) error {
	m.bytes += bytes
	if m.bytes > maxQueryMemory || math.IsNaN(m.bytes) {
		return errTooCostly
	}
	if m.bytes > lightQueryBytes && !m.isHeavy {
		if err := m.heavy.enter(ctx); err != nil {
			return err
		}
		m.isHeavy = true
	}
	return nil
}

// refundTo takes back what was charged for a part of the query that has run and been freed.
func (m *meter) refundTo(bytes, series float64) { m.bytes, m.series = bytes, series }

func (m *meter) stop() {
	if m.isHeavy {
		m.heavy.leave()
	}
}

// fanOut bounds how many series one can become: a join may give it another partner's labels at each step.
func (m *meter) fanOut() float64 {
	return min(m.shape.steps, math.Pow(1+m.series+m.shape.rewrites, m.shape.joins))
}

// A meteredQuerier charges the context's meter, if it has one, for each series that it selects.
type meteredQuerier struct {
	storage.Querier
	cost func(m *meter, hints *storage.SelectHints, labelBytes float64) float64
}

// meteredQueryable charges for a series' points.
func meteredQueryable(db storage.Queryable) storage.Queryable {
	return storage.QueryableFunc(func(mint, maxt int64) (storage.Querier, error) {
		q, err := db.Querier(mint, maxt)
		return meteredQuerier{q, func(m *meter, hints *storage.SelectHints, labelBytes float64) float64 {
			steps := 1.0
			if hints.Step > 0 {
				window := cmp.Or(hints.Range, lookback.Milliseconds())
				steps += max(0, float64(hints.End)-float64(hints.Start)-float64(window)) / float64(hints.Step)
			}
			m.series++
			return (steps*pointBytes + labelBytes + m.shape.madeLabelBytes(labelBytes)) * m.fanOut()
		}}, err
	})
}

// meteredBlockQuerier charges for a series' index entry in one block, so that one that lived an hour costs an hour.
func meteredBlockQuerier(b tsdb.BlockReader, mint, maxt int64) (storage.Querier, error) {
	q, err := tsdb.NewBlockQuerier(b, mint, maxt)
	if err != nil {
		return nil, err
	}
	meta := b.Meta()
	if head, ok := b.(*tsdb.RangeHead); ok {
		meta.MinTime, meta.MaxTime = head.MinTime(), time.Now().UnixMilli()
	}
	span := max(0, float64(min(maxt, meta.MaxTime))-float64(max(mint, meta.MinTime)))
	chunks := span / float64(samplesPerChunk*defaultInterval.Milliseconds())
	return meteredQuerier{thinningQuerier{q, meta.MaxTime}, func(_ *meter, _ *storage.SelectHints, labelBytes float64) float64 {
		return seriesBytes + labelBytes + chunks*chunkRefBytes
	}}, nil
}

func (q meteredQuerier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	set := q.Querier.Select(ctx, sorted, hints, matchers...)
	m, ok := ctx.Value(meterKey{}).(*meter)
	if !ok {
		return set
	}
	return &meteredSet{SeriesSet: set, charge: func(s storage.Series) error {
		return m.charge(ctx, q.cost(m, hints, float64(s.Labels().ByteSize())))
	}}
}

type meteredSet struct {
	storage.SeriesSet
	charge  func(storage.Series) error
	current storage.Series
	err     error
}

func (s *meteredSet) Next() bool {
	if s.err != nil || !s.SeriesSet.Next() {
		return false
	}
	s.current = s.SeriesSet.At()
	s.err = s.charge(s.current)
	return s.err == nil
}

func (s *meteredSet) At() storage.Series { return s.current }

func (s *meteredSet) Err() error {
	if s.err != nil {
		return s.err
	}
	return s.SeriesSet.Err()
}
