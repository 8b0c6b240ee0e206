package ingest

import (
	"errors"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/catalog"
)

var (
	errSeriesLimit = errors.New("the limit on active Series is reached")
	errSampleRate  = errors.New("the limit on samples a minute is reached; export less often")
)

// A Quota is what all OTLP senders together may write of one kind of metric.
type Quota struct {
	// Series is the number of active series, of any kind, at which this kind can add no more.
	Series           uint64
	SamplesPerMinute int
}

// An allowance is a quota and its use in the current minute.
type allowance struct {
	Quota
	mu     sync.Mutex
	minute time.Time
	used   int
}

func (a *allowance) takeSample(now time.Time) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.minute) >= time.Minute {
		a.minute, a.used = now, 0
	}
	if a.used >= a.SamplesPerMinute {
		return errSampleRate
	}
	a.used++
	return nil
}

// catalogued holds the series names of Stopscope's metrics. They have a quota of
// their own, so that a flood of other metrics cannot shut out a service that uses the library.
var catalogued = func() map[string]bool {
	names := map[string]bool{}
	for _, m := range catalog.Metrics {
		suffixes := []string{""}
		if m.Kind == catalog.Histogram {
			suffixes = []string{"_bucket", "_sum", "_count"}
		}
		for _, suffix := range suffixes {
			names[m.Prom()+suffix] = true
		}
	}
	return names
}()
