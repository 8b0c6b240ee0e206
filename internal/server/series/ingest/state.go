package ingest

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/host/fault"
	"github.com/stopscope/stopscope/internal/server/series/history"
	"github.com/stopscope/stopscope/internal/summed"
)

// Restore reads what the last run knew of the senders and the labels. Call it before any write.
func (w *Writer) Restore() {
	w.restoreGivenUp()
	var saved senders
	data, err := os.ReadFile(w.config.Folder.Join(stateFile))
	if err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) == nil {
		maps.Copy(w.senders.Processes, saved.Processes)
		w.senders.Recording, w.senders.Since = saved.Recording, saved.Since
		w.senders.forgetSilent(time.Now(), w.config.Limits.Counters)
	} else if _, err := os.Stat(w.config.Folder.Join("tsdb")); err == nil {
		w.senders.Since, w.mustRecall = time.Now(), true
	}
}

// resume learns where the history ends, the first time that it is open.
func (w *Writer) resume(ctx context.Context, db *history.Handle) error {
	if w.resumed {
		return nil
	}
	w.newest = max(db.Head().MaxTime(), db.Head().MaxOOOTime(), 0)
	for _, block := range db.Blocks() {
		// A block of late samples reaches to the end of its two hours, which may be still to come.
		w.newest = max(w.newest, min(block.MaxTime(), time.Now().UnixMilli()))
	}
	w.newestBefore, w.resumed = w.newest, true
	if w.mustRecall {
		return w.recall(ctx, db)
	}
	return nil
}

// recall reads the counters' last values from a history of format 1, which has each process's own series.
func (w *Writer) recall(ctx context.Context, db *history.Handle) error {
	q, err := db.Querier(w.newest-(3*time.Hour).Milliseconds(), w.newest)
	if err != nil {
		return err
	}
	defer q.Close()
	processes := map[processID]*process{}
	var names []string
	for _, s := range summed.Stored {
		// Pooled processes kept this one counter to themselves, which is not enough to go on from.
		if s.Operation == summed.Increase && s.Metric != catalog.ExportFailures {
			names = append(names, s.Source)
		}
	}
	set := q.Select(ctx, false, nil, labels.MustNewMatcher(labels.MatchRegexp, model.MetricNameLabel, strings.Join(names, "|")))
	for set.Next() {
		ls := set.At().Labels()
		id := processID{ls.Get(model.JobLabel), ls.Get(model.InstanceLabel)}
		if processes[id] == nil {
			processes[id] = &process{Readings: map[uint64]summed.Reading{}, HeardAt: time.Now()}
		}
		for samples := set.At().Iterator(nil); samples.Next() != chunkenc.ValNone; {
			if t, v := samples.At(); v >= 0 {
				processes[id].Readings[ls.Hash()] = summed.Reading{Time: t, Value: v}
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.senders.Processes, w.senders.changed = processes, true
	return set.Err()
}

// changedState is nil if the file is up to date.
func (w *Writer) changedState() ([]byte, error) {
	if !w.senders.changed {
		return nil, nil
	}
	var state bytes.Buffer
	w.senders.changed = false
	err := gob.NewEncoder(&state).Encode(w.senders)
	return state.Bytes(), err
}

func (w *Writer) saveState(state []byte) {
	path := w.config.Folder.Join(stateFile)
	if err := maybe.WriteFile(path, state, 0o600); err != nil {
		_ = os.Remove(path) // An older state would count the same events again.
		w.faults.Note(fault.Write, fmt.Sprintf("Senders' counters could not be saved, so a restart would miss what they count meanwhile: %v.", err))
	}
}
