package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"

	"github.com/stopscope/stopscope/internal/server/host/limits"
	"github.com/stopscope/stopscope/internal/server/series/history"
)

const (
	// A query that needs more than lightQueryBytes waits until no other does.
	lightQueryBytes = 16 << 20
	maxQueryMemory  = 128 << 20

	seriesBytes   = 400 // What the engine holds per series and block, before labels and chunks.
	chunkRefBytes = 40
)

var errTooCostly = fmt.Errorf("the query would need more than %d MiB; select fewer series, a shorter range or a longer step", maxQueryMemory>>20)

// A memoryBudget adds up the memory that one query will need, before the engine takes it.
type memoryBudget struct {
	shape   shape
	heavy   *limits.Gate
	isHeavy bool
	bytes   float64
	series  float64
}

type budgetKey struct{}

func (m *memoryBudget) start(ctx context.Context, stmt *parser.EvalStmt) (err error) {
	if m.shape, err = shapeOf(stmt); err != nil {
		return err
	}
	bytes := m.shape.points*pointBytes + m.shape.madeLabelBytes(0)*m.fanOut()
	if stmt.Expr.Type() == parser.ValueTypeMatrix {
		bytes += limits.MaxSamples * pointBytes // Raw samples, of which only the engine knows the number.
	}
	return m.charge(ctx, bytes)
}

func (m *memoryBudget) charge(ctx context.Context, bytes float64) error {
	m.bytes += bytes
	if m.bytes > maxQueryMemory || math.IsNaN(m.bytes) {
		return errTooCostly
	}
	if m.bytes > lightQueryBytes && !m.isHeavy {
		if err := m.heavy.Enter(ctx); err != nil {
			return err
		}
		m.isHeavy = true
	}
	return nil
}

func (m *memoryBudget) stop() {
	if m.isHeavy {
		m.heavy.Leave()
	}
}

// fanOut bounds how many series one can become: a join may give it another partner's labels at each step.
func (m *memoryBudget) fanOut() float64 {
	return min(m.shape.steps, math.Pow(1+m.series+m.shape.rewrites, m.shape.joins))
}

// A budgetedQuerier charges the context's memoryBudget, if it has one, for each series that it selects.
type budgetedQuerier struct {
	storage.Querier
	cost func(m *memoryBudget, hints *storage.SelectHints, ls labels.Labels) float64
}

// pointsOf is what the engine will hold of one more series.
func (m *memoryBudget) pointsOf(hints *storage.SelectHints, ls labels.Labels) float64 {
	steps, labelBytes := 1.0, float64(ls.ByteSize())
	if hints.Step > 0 {
		window := cmp.Or(hints.Range, lookback.Milliseconds())
		steps += max(0, float64(hints.End)-float64(hints.Start)-float64(window)) / float64(hints.Step)
	}
	m.series++
	return (steps*pointBytes + labelBytes + m.shape.madeLabelBytes(labelBytes)) * m.fanOut()
}

// budgetedQueryable charges for a series' points.
func budgetedQueryable(db storage.Queryable) storage.Queryable {
	return storage.QueryableFunc(func(mint, maxt int64) (storage.Querier, error) {
		q, err := db.Querier(mint, maxt)
		return budgetedQuerier{q, (*memoryBudget).pointsOf}, err
	})
}

// BlockQuerier charges for a series' index entry in one block, so that one that lived an hour costs an hour.
func BlockQuerier(b tsdb.BlockReader, mint, maxt int64) (storage.Querier, error) {
	q, err := tsdb.NewBlockQuerier(b, mint, maxt)
	if err != nil {
		return nil, err
	}
	meta := b.Meta()
	if head, ok := b.(*tsdb.RangeHead); ok {
		meta.MinTime, meta.MaxTime = head.MinTime(), time.Now().UnixMilli()
	}
	span := max(0, float64(min(maxt, meta.MaxTime))-float64(max(mint, meta.MinTime)))
	return budgetedQuerier{q, func(_ *memoryBudget, _ *storage.SelectHints, ls labels.Labels) float64 {
		chunks := span / float64(history.SamplesPerChunk*intervalOf(ls).Milliseconds())
		return seriesBytes + float64(ls.ByteSize()) + chunks*chunkRefBytes
	}}, nil
}

// intervalOf is the usual time between a series' samples. A job's rate limits get one a minute.
func intervalOf(ls labels.Labels) time.Duration {
	if strings.HasPrefix(ls.Get(model.MetricNameLabel), "stopscope:claude_ratelimit_") {
		return time.Minute
	}
	return usualInterval
}

func (q budgetedQuerier) Select(ctx context.Context, sorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	set := q.Querier.Select(ctx, sorted, hints, matchers...)
	m, ok := ctx.Value(budgetKey{}).(*memoryBudget)
	if !ok {
		return set
	}
	return &budgetedSet{SeriesSet: set, charge: func(s storage.Series) error {
		return m.charge(ctx, q.cost(m, hints, s.Labels()))
	}}
}

type budgetedSet struct {
	storage.SeriesSet
	charge  func(storage.Series) error
	current storage.Series
	err     error
}

func (s *budgetedSet) Next() bool {
	if s.err != nil || !s.SeriesSet.Next() {
		return false
	}
	s.current = s.SeriesSet.At()
	s.err = s.charge(s.current)
	return s.err == nil
}

func (s *budgetedSet) At() storage.Series { return s.current }

func (s *budgetedSet) Err() error {
	if s.err != nil {
		return s.err
	}
	return s.SeriesSet.Err()
}
