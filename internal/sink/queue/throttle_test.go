package queue

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stopscope/stopscope/internal/call"
)

func TestAThrottledWriteWaitsAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries []time.Time
		q := New(Config{Interval: time.Second, BatchSize: 10, Write: func(context.Context, call.Batch) error {
			if tries = append(tries, time.Now()); len(tries) < 30 {
				return Throttle{Cause: errors.New("busy"), Delay: time.Minute, Outage: true}
			}
			return nil
		}})
		q.Record(t.Context(), &call.Record{ID: "a"})
		if err := q.Close(t.Context()); err != nil || len(tries) != 30 || tries[1].Sub(tries[0]) < time.Minute {
			t.Errorf("it was tried at %v: %v", tries, err)
		}
	})
}
