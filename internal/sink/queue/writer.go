package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/panics"
)

func (q *Queue) run(ctx context.Context) {
	defer close(q.done)
	tick := time.NewTicker(q.Interval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-q.wake:
		}
		for more := true; more && ctx.Err() == nil; {
			batch := q.take()
			if len(batch.Calls)+len(batch.Drops) > 0 {
				q.deliver(ctx, batch)
			}
			more = len(batch.Calls) == q.BatchSize
		}
	}
}

func (q *Queue) take() (batch call.Batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, lane := range q.lanes {
		n := min(len(lane), q.BatchSize-len(batch.Calls))
		batch.Calls = append(batch.Calls, lane[:n]...)
		clear(lane[:n])
		if q.lanes[i] = lane[n:]; n == len(lane) {
			q.lanes[i] = nil // Lets go of a backlog's memory.
		}
	}
	batch.Drops, q.drops = q.drops, nil
	q.inHand = batch
	return batch
}

func (q *Queue) deliver(ctx context.Context, batch call.Batch) {
	for _, r := range batch.Calls {
		r.Clean()
		r.User = q.User.Apply(r.User)
	}
	for start, delay := time.Now(), retryDelay; ; delay = min(2*delay, 4*retryDelay) {
		err := q.write(ctx, batch)
		if err != nil && ctx.Err() != nil {
			return
		}
		throttle, _ := errors.AsType[Throttle](err)
		last := err == nil || errors.As(err, new(Rejection)) || time.Since(start) > patience && !throttle.Outage
		if dropped := q.settle(err, last); dropped > 0 && q.OnDrop != nil {
			q.OnDrop(dropped)
		}
		q.warn()
		if last {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(throttle.Delay, patience) + delay/2 + rand.N(delay)): // Senders that failed together must not return together.
		}
	}
}

// write keeps a fault in a store or an exporter from ending the program that makes the calls.
func (q *Queue) write(ctx context.Context, batch call.Batch) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = panics.Report(fault)
		}
	}()
	return q.Write(ctx, batch)
}

// settle notes a write's result, and returns how many records were dropped since the one before.
func (q *Queue) settle(err error, last bool) (dropped int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failure == nil {
		q.failingSince = time.Now()
	}
	q.failure = err
	if time.Since(q.droppedAt) > shownFor {
		q.rejection = nil
	}
	switch rejection, rejected := errors.AsType[Rejection](err); {
	case err == nil:
		q.settled += int64(len(q.inHand.Calls))
	case rejected:
		q.failure = nil
		q.reject(rejection)
	case last:
		q.dropInHand()
	}
	if last {
		q.inHand = call.Batch{}
	}
	close(q.progress)
	q.progress = make(chan struct{})
	if dropped, q.untold = q.untold, 0; dropped > 0 {
		if time.Since(q.droppedAt) > shownFor {
			q.recent, q.warnedAt = 0, time.Time{}
		}
		q.recent, q.droppedAt = q.recent+dropped, time.Now()
	}
	return dropped
}

func (q *Queue) warn() {
	if sentences := q.Faults(); len(sentences) > 0 && q.Warn != nil && time.Since(q.warnedAt) > shownFor {
		q.warnedAt = time.Now()
		q.Warn(strings.Join(sentences, " "))
	}
}

// FailingSince is when the writes began to fail, or zero if the last one worked.
func (q *Queue) FailingSince() time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failure == nil {
		return time.Time{}
	}
	return q.failingSince
}

// Faults describes a failure that lasts, and recent losses.
func (q *Queue) Faults() (sentences []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failure != nil {
		sentences = append(sentences, fmt.Sprintf("Records cannot be written to %s: %.300s. Calls go on, and their records wait while there is room.", q.Name, q.failure))
	}
	if time.Since(q.droppedAt) < shownFor {
		sentences = append(sentences, fmt.Sprintf("The records of %d calls were dropped on their way to %s, healthy ones first.", q.recent, q.Name))
		if q.rejection != nil {
			sentences = append(sentences, fmt.Sprintf("It rejected some: %.300s.", q.rejection))
		}
	}
	return sentences
}
