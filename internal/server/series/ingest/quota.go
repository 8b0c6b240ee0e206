package ingest

import (
	"errors"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/stopscope/stopscope/internal/catalog"
)

var (
	errSeriesLimit = errors.New("the limit on active series is reached")
	errSampleRate  = errors.New("the limit on samples a minute is reached; export less often")
)

// A Quota is what OTLP senders may write of one kind of metric.
type Quota struct {
	// Series is the number of active series at which senders can add no more.
	Series uint64
	// SamplesPerMinute is per job for Stopscope's metrics, and for all senders together for others.
	SamplesPerMinute int
}

// Parts of the quota for Stopscope's metrics.
const (
	// Past poolJobAt for their job, or poolAllAt for all, new instances of a job share one set of series.
	poolJobAt = 1.0 / 30
	poolAllAt = 1.0 / 3
	// jobShare is the most that one job may have.
	jobShare = 1.0 / 3
	// When the quota is used up, a job with less than smallShare may still grow into a reserve.
	// Errors have a second reserve, and each job a further smallShare for them.
	smallShare = 1.0 / 100
	reserve    = 1.0 / 4
)

// readingWeight is what it takes to remember a pooled series' last value, as a part of a stored series.
const readingWeight = 1.0 / 20

// weightOf counts a series with long labels as several.
func weightOf(ls labels.Labels) float64 { return float64(1 + ls.ByteSize()/512) }

// pools says whether a new instance of a job must share its series.
func (q Quota) pools(ofJob, ofAll float64) bool {
	return ofJob >= poolJobAt*float64(q.Series) || ofJob > 0 && ofAll >= poolAllAt*float64(q.Series)
}

// hasRoom says whether a job may add a series of the metric.
func (q Quota) hasRoom(m *catalog.Metric, ofJob, ofAll float64) bool {
	job, all := ofJob/float64(q.Series), ofAll/float64(q.Series)
	switch {
	case m == catalog.Errors:
		return job < jobShare+smallShare && all < 1+2*reserve
	case job < smallShare:
		return all < 1+reserve
	default:
		return job < jobShare && all < 1
	}
}

// A minuteCount counts samples in the current minute.
type minuteCount struct {
	minute time.Time
	used   int
}

func (c *minuteCount) take(now time.Time, limit int) bool {
	if now.Sub(c.minute) >= time.Minute {
		c.minute, c.used = now, 0
	}
	c.used++
	return c.used <= limit
}
