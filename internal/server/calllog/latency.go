package calllog

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// BucketsPerE sets a [Latency]'s buckets: one of d milliseconds is number floor(ln(d) * BucketsPerE), whose middle is within 2% of d.
const BucketsPerE = 26

// A Latency is a histogram of durations, which adds up exactly whatever the grouping. It holds the buckets in use, in order.
type Latency []bucket

type bucket struct {
	number int32
	calls  int64
}

const bucketBytes = 16

// Observe counts one call. A call of no duration was not timed.
func (l *Latency) Observe(milliseconds float64) {
	if milliseconds > 0 {
		l.Add(int32(math.Floor(math.Log(milliseconds)*BucketsPerE)), 1)
	}
}

// Add counts calls in the bucket of that number.
func (l *Latency) Add(number int32, calls int64) {
	i, found := slices.BinarySearchFunc(*l, number, func(b bucket, number int32) int { return cmp.Compare(b.number, number) })
	if !found {
		*l = slices.Insert(*l, i, bucket{number: number})
	}
	(*l)[i].calls += calls
}

// Merge adds another histogram.
func (l *Latency) Merge(more Latency) {
	for _, b := range more {
		l.Add(b.number, b.calls)
	}
}

func (b bucket) middle() time.Duration {
	return time.Duration(math.Exp((float64(b.number)+0.5)/BucketsPerE) * float64(time.Millisecond))
}

// Count is how many calls were timed.
func (l Latency) Count() int64 { return l.Above(-1) }

// Above counts the calls that took longer than d.
func (l Latency) Above(d time.Duration) (calls int64) {
	for _, b := range l {
		if d < 0 || b.middle() > d {
			calls += b.calls
		}
	}
	return calls
}

// Sum is the time that the calls took together.
func (l Latency) Sum() (sum time.Duration) {
	for _, b := range l {
		sum += b.middle() * time.Duration(b.calls)
	}
	return sum
}

// Quantile is the least duration that a share q of the calls kept within, or 0 if none was timed.
func (l Latency) Quantile(q float64) time.Duration {
	rank := int64(math.Ceil(q * float64(l.Count())))
	for _, b := range l {
		if rank -= b.calls; rank <= 0 {
			return b.middle()
		}
	}
	return 0
}

// Encode gives the stored form: each bucket's number and calls, as varints.
func (l Latency) Encode() []byte {
	stored := make([]byte, 0, 4*len(l))
	for _, b := range l {
		stored = binary.AppendVarint(binary.AppendVarint(stored, int64(b.number)), b.calls)
	}
	return stored
}

// MergeEncoded adds a histogram in its stored form.
func (l *Latency) MergeEncoded(stored []byte) {
	for {
		number, n := binary.Varint(stored)
		calls, m := binary.Varint(stored[max(n, 0):])
		if n <= 0 || m <= 0 {
			return
		}
		l.Add(int32(number), calls)
		stored = stored[n+m:]
	}
}
