// Package queue stands between calls and whatever is slow or may fail: a disk, or a network.
// It never makes a call wait. When it is full it drops records, healthy ones first, and counts them.
package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

const (
	// defaultCapacity is six seconds of 5,000 calls a second, and about 30 MB.
	defaultCapacity = 30_000
	// batchItems have room of their own, since the largest Message Batch is read in a moment.
	batchItems = 100_000
	retryDelay = 250 * time.Millisecond
	// patience is how long one batch may hold up the rest: the fault could lie in the batch.
	patience = 10 * time.Minute
	maxDrops = 1000
	// shownFor is how long a loss stays on show, and the least time between warnings.
	shownFor = 5 * time.Minute
)

// Config says where the records go.
type Config struct {
	// Write is called by one goroutine, and again with the same batch if it fails with anything but a [Rejection].
	Write func(context.Context, call.Batch) error
	// Interval is the longest that a record waits for others, and BatchSize the most that are written at once.
	Interval  time.Duration
	BatchSize int
	// Capacity has a default.
	Capacity int
	User     call.UserPolicy
	// Name says in a sentence where the records go.
	Name string
	// Warn is told of new faults, and OnDrop of lost records. Neither runs inside a call, and either may be nil.
	Warn   func(sentence string)
	OnDrop func(calls int64)
}

// The lanes, in the order in which they are written.
const (
	unhealthy = iota
	healthy
	items
)

// A Queue is a [call.Sink].
type Queue struct {
	Config
	wake   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	mu    sync.Mutex
	lanes [3][]*call.Record
	// drops are still being added to, and the batch in hand is being written.
	drops  []call.Drop
	inHand call.Batch
	// accepted and settled count the records that came, and those of them that were since written or dropped.
	accepted, settled int64
	// untold counts the drops that OnDrop has yet to hear of, and recent those that are on show.
	untold, recent                    int64
	droppedAt, warnedAt, failingSince time.Time
	failure, rejection                error
	closed                            bool
	// progress is closed, and replaced, after each write.
	progress chan struct{}
}

// New starts a queue. Close it.
func New(config Config) *Queue {
	ctx, cancel := context.WithCancel(context.Background())
	config.Capacity = cmp.Or(config.Capacity, defaultCapacity)
	q := &Queue{Config: config, wake: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{}), progress: make(chan struct{})}
	go q.run(ctx)
	return q
}

// Record implements [call.Sink].
func (q *Queue) Record(_ context.Context, r *call.Record) {
	lane := unhealthy
	if r.Healthy() {
		lane = healthy
		if r.Source == call.FromBatch || r.Operation == call.OpBatchItem {
			lane = items
		}
	}
	r = r.Clone()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.accepted++
	full := len(q.lanes[unhealthy])+len(q.lanes[healthy]) >= q.Capacity
	if lane == items {
		full = len(q.lanes[items]) >= batchItems
	}
	if full {
		last := len(q.lanes[healthy]) - 1
		if lane != unhealthy || last < 0 {
			q.drop(r)
			return
		}
		q.drop(q.lanes[healthy][last])
		q.lanes[healthy] = slices.Delete(q.lanes[healthy], last, last+1)
	}
	q.lanes[lane] = append(q.lanes[lane], r)
	if len(q.lanes[lane]) == q.BatchSize {
		q.hurry()
	}
}

// drop keeps one count for each minute, so that a loss does not taint the answers about other times.
func (q *Queue) drop(r *call.Record) {
	last := len(q.drops) - 1
	if last < 0 || r.Time.Sub(q.drops[last].First).Abs() > time.Minute && len(q.drops) < maxDrops {
		q.drops = append(q.drops, call.Drop{ID: rand.Text()})
	}
	q.drops[len(q.drops)-1].Add(r.Time)
	q.settled++
	q.untold++
}

func (q *Queue) hurry() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Blocking returns a sink that waits for room, for records that no live call is waiting on.
// It stops waiting while writes fail.
func (q *Queue) Blocking() call.Sink {
	return call.SinkFunc(func(ctx context.Context, r *call.Record) {
		_ = q.await(ctx, func() bool { return q.accepted-q.settled < int64(q.Capacity/2) || q.failure != nil })
		q.Record(ctx, r)
	})
}

// Flush waits until as many records have been dealt with as had come, or a write has failed.
func (q *Queue) Flush(ctx context.Context) error {
	q.mu.Lock()
	target := q.accepted
	q.mu.Unlock()
	return q.await(ctx, func() bool { return q.settled >= target || q.failure != nil })
}

// await calls ready with the lock held.
func (q *Queue) await(ctx context.Context, ready func() bool) error {
	for {
		q.mu.Lock()
		ok, progress := ready(), q.progress
		q.mu.Unlock()
		if ok {
			return nil
		}
		q.hurry()
		select {
		case <-progress:
		case <-q.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Unwritten returns the drops that no store knows of yet, and how many records are held up by a failure.
func (q *Queue) Unwritten() (drops []call.Drop, heldUp int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failure != nil {
		heldUp = q.accepted - q.settled
	}
	return slices.Concat(q.inHand.Drops, q.drops), heldUp
}

// Close writes what is waiting until ctx is done, and reports what is lost.
func (q *Queue) Close(ctx context.Context) error {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	late := q.await(ctx, func() bool { return q.accepted == q.settled && len(q.drops)+len(q.inHand.Drops) == 0 })
	q.cancel()
	<-q.done
	drops, _ := q.Unwritten()
	lost := q.accepted - q.settled
	for _, d := range drops {
		lost += d.Calls
	}
	if lost > 0 {
		return fmt.Errorf("the records of %d calls were lost: %w", lost, cmp.Or(q.failure, late, context.Canceled))
	}
	return nil
}
