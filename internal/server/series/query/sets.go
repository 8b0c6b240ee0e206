package query

import (
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
)

// A chainedSet gives one set after another.
type chainedSet []storage.SeriesSet

func (c *chainedSet) Next() bool {
	for !(*c)[0].Next() {
		if len(*c) == 1 || c.Err() != nil {
			return false
		}
		*c = (*c)[1:]
	}
	return true
}

func (c *chainedSet) At() storage.Series              { return (*c)[0].At() }
func (c *chainedSet) Err() error                      { return (*c)[0].Err() }
func (*chainedSet) Warnings() annotations.Annotations { return nil }

type renamedSet struct {
	storage.SeriesSet
	name string
}

func (s renamedSet) At() storage.Series {
	series := s.SeriesSet.At()
	return &storage.SeriesEntry{Lset: labels.NewBuilder(series.Labels()).Set(model.MetricNameLabel, s.name).Labels(), SampleIteratorFn: series.Iterator}
}

type listedSet struct {
	current storage.Series
	rest    promql.Matrix
}

func (s *listedSet) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = promql.NewStorageSeries(s.rest[0]), s.rest[1:]
	return true
}

func (s *listedSet) At() storage.Series              { return s.current }
func (*listedSet) Err() error                        { return nil }
func (*listedSet) Warnings() annotations.Annotations { return nil }
