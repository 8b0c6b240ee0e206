package store

import (
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// tailsPerWindow makes the tail of a day a quarter of an hour.
const tailsPerWindow = 96

// A tailFirstSet gives only the tail of each series that has a value there, and the others whole.
// Samples decode from the oldest on, so that finds a day's last value without decoding the day.
type tailFirstSet struct {
	storage.SeriesSet
	// tails has some of the same series, in the same order. If it fails or strays, the rest come whole.
	tails    storage.SeriesSet
	hasTails bool
	current  storage.Series
}

func newTailFirstSet(whole, tails storage.SeriesSet) *tailFirstSet {
	return &tailFirstSet{SeriesSet: whole, tails: tails, hasTails: tails.Next()}
}

func (s *tailFirstSet) Next() bool {
	if !s.SeriesSet.Next() {
		return false
	}
	s.current = s.SeriesSet.At()
	if !s.hasTails {
		return true
	}
	if tail := s.tails.At(); labels.Equal(tail.Labels(), s.current.Labels()) {
		if hasValue(tail.Iterator(nil)) {
			s.current = tail
		}
		s.hasTails = s.tails.Next()
	}
	return true
}

func (s *tailFirstSet) At() storage.Series { return s.current }

func hasValue(samples chunkenc.Iterator) bool {
	for samples.Next() != chunkenc.ValNone {
		if _, v := samples.At(); !value.IsStaleNaN(v) {
			return true
		}
	}
	return false
}
