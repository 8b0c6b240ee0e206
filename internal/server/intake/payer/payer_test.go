package payer

import (
	"context"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/calllog"
	"github.com/stopscope/stopscope/internal/server/calllog/sqlite"
)

func TestItemsAreChargedToTheCreatorThatThisRunOrTheLogHasSeen(t *testing.T) {
	caller := func(name string) call.Caller {
		return call.Caller{Job: name, Key: name, Labels: []call.Label{{Name: "team", Value: name}}}
	}
	record := func(operation, batchID, by string, ago time.Duration) *call.Record {
		at := time.Now().Add(-ago)
		return &call.Record{ID: call.NewID(at), Time: at, Operation: operation, BatchID: batchID, Outcome: call.Completed, Caller: caller(by)}
	}
	store := sqlite.Open(sqlite.Config{Path: filepath.Join(t.TempDir(), sqlite.FileName)})
	defer store.Close()
	err := store.Write(t.Context(), call.Batch{Calls: []*call.Record{
		record(call.OpBatches, "logged", "search", 28*24*time.Hour), record(call.OpBatchItem, "unseen", "first reader", time.Hour),
	}})
	if err != nil {
		t.Fatal(err)
	}
	var passed *call.Record
	stage := New(store, zerolog.Nop(), func(r *call.Record) { passed = r })
	fresh := record(call.OpBatches, "fresh", "ads", 0)
	fresh.User, fresh.Session = "erased before the download", "and so is this"
	stage.Add(fresh)
	for range 2 {
		for batchID, payer := range map[string]string{"logged": "search", "fresh": "ads", "unseen": "etl", "": "etl"} {
			if stage.Add(record(call.OpBatchItem, batchID, "etl", 0)); !reflect.DeepEqual(passed.Caller, caller(payer)) {
				t.Errorf("the batch %q is charged to %+v, want %s", batchID, passed.Caller, payer)
			}
			passed.Labels[0].Value = "changed by a later stage"
		}
	}
}

type brokenLog struct {
	calllog.Reader
	asked int
}

func (l *brokenLog) List(context.Context, calllog.Selection, int, string) (calllog.Page, error) {
	l.asked++
	return calllog.Page{}, context.DeadlineExceeded
}

func TestABrokenLogHoldsTheIntakeUpOnce(t *testing.T) {
	log, passed := &brokenLog{}, 0
	stage := New(log, zerolog.Nop(), func(*call.Record) { passed++ })
	for _, batchID := range []string{"a", "b", "c"} {
		stage.Add(&call.Record{Operation: call.OpBatchItem, BatchID: batchID})
	}
	if log.asked != 1 || passed != 3 {
		t.Errorf("%d searches for %d items", log.asked, passed)
	}
}
