package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

// A store remembers what it is given, unless it is down.
type store struct {
	mu               sync.Mutex
	down             bool
	calls            map[string]*call.Record
	dropped, counted int64
	warnings         []string
}

func start(capacity int, down bool) (*store, *Queue) {
	s := &store{down: down, calls: map[string]*call.Record{}}
	return s, New(Config{
		Name: "the store", Write: s.write, Interval: 100 * time.Millisecond, BatchSize: 10, Capacity: capacity, User: call.UserPolicy{Mode: call.OmitUser},
		OnDrop: func(n int64) { s.counted += n }, Warn: func(sentence string) { s.warnings = append(s.warnings, sentence) },
	})
}

func (s *store) write(_ context.Context, batch call.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return errors.New("down")
	}
	for _, r := range batch.Calls {
		s.calls[r.ID] = r
	}
	for _, d := range batch.Drops {
		s.dropped += d.Calls
	}
	return nil
}

func (s *store) recover() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
}

// offer reuses its record, as a source may.
func offer(sink call.Sink, n int, outcome, source string) {
	r := &call.Record{Time: time.Now(), Outcome: outcome, Source: source, Caller: call.Caller{User: "ann", Job: "a\nb"}}
	for i := range n {
		r.ID = fmt.Sprint(outcome, source, i)
		sink.Record(context.Background(), r)
	}
}

func (s *store) count(outcome string) (n int) {
	for _, r := range s.calls {
		if r.Outcome == outcome {
			n++
		}
	}
	return n
}

func closeQueue(t *testing.T, q *Queue) {
	t.Helper()
	if err := q.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestARecordIsWrittenWithinTheIntervalCleanAndWithoutItsUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := start(100, false)
		defer closeQueue(t, q)
		offer(q, 1, call.Completed, "")
		time.Sleep(q.Interval)
		synctest.Wait()
		if r := s.calls["completed0"]; r == nil || r.User != "" || r.Job != "a\uFFFDb" {
			t.Errorf("the store has %+v", r)
		}
	})
}

func TestHealthyCallsAreDroppedFirstAndEveryDropIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := start(100, true)
		offer(q, 1, call.Canceled, "")
		time.Sleep(time.Second)
		began := time.Now()
		offer(q, 150, call.Completed, "")
		offer(q, 80, call.Errored, "")
		if time.Since(began) != 0 {
			t.Error("a call waited")
		}
		time.Sleep(2 * time.Second)
		drops, heldUp := q.Unwritten()
		if faults := strings.Join(q.Faults(), " "); len(drops) != 1 || drops[0].Calls != 130 || heldUp != 101 || !strings.Contains(faults, "down") || !strings.Contains(faults, "130 calls") {
			t.Errorf("drops %+v, %d held up, faults %q", drops, heldUp, faults)
		}
		s.recover()
		time.Sleep(shownFor)
		closeQueue(t, q)
		if s.count(call.Errored) != 80 || s.count(call.Completed) != 20 || s.dropped != 130 || s.counted != 130 || len(s.warnings) > 3 {
			t.Errorf("%d errors and %d healthy calls are kept; %d drops are stored and %d counted; warnings %q", s.count(call.Errored), s.count(call.Completed), s.dropped, s.counted, s.warnings)
		}
		if faults := q.Faults(); len(faults) > 0 {
			t.Errorf("the fault is still on show: %q", faults)
		}
	})
}

func TestAFloodOfBatchItemsOrOfBlockingRecordsLosesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := start(20, false)
		offer(q.Blocking(), 500, call.Errored, "")
		offer(q, 500, call.Completed, call.FromBatch)
		closeQueue(t, q)
		if len(s.calls) != 1000 {
			t.Errorf("%d of 1000 are kept", len(s.calls))
		}
	})
}

func TestABatchThatNeverSucceedsBecomesADrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := start(100, true)
		offer(q, 3, call.Errored, "")
		time.Sleep(patience + time.Minute)
		s.recover()
		closeQueue(t, q)
		if len(s.calls) != 0 || s.dropped != 3 || s.counted != 3 {
			t.Errorf("%d are kept, %d drops are stored and %d counted", len(s.calls), s.dropped, s.counted)
		}
	})
}

func TestCloseSaysWhatIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, q := start(10, true)
		offer(q, 50, call.Errored, "")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := q.Close(ctx); err == nil || err.Error() != "the records of 50 calls were lost: down" {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestAReceiverThatRejectsEverythingIsLeftInPeace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes, counted int64
		q := New(Config{Interval: time.Second, BatchSize: 10, OnDrop: func(n int64) { counted += n }, Write: func(_ context.Context, batch call.Batch) error {
			writes++
			return Rejection{int64(len(batch.Calls) + len(batch.Drops)), errors.New("no log here")}
		}})
		offer(q, 3, call.Errored, "")
		time.Sleep(time.Minute)
		closeQueue(t, q)
		if faults := strings.Join(q.Faults(), " "); writes != 2 || counted != 3 || !strings.Contains(faults, "no log here") {
			t.Errorf("%d writes, %d drops counted, faults %q", writes, counted, faults)
		}
	})
}
