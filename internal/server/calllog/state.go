package calllog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/stopscope/stopscope/internal/call"
)

// These lie in the data folder, whichever store has the calls.
const (
	// StateFile says what the store lacks. It keeps its size and is overwritten in place, which a full disk allows.
	StateFile = "calls.state"
	// LockFile is held while the writer of the state runs. It is apart because Windows keeps readers out of a locked file.
	LockFile = "calls.lock"
)

const (
	stateBytes = 4096
	// maxStateDrops fit in stateBytes.
	maxStateDrops = 16
	// inTransit is how long a call's record may be on its way to the log, unseen. The intake may hold one for 30 seconds.
	inTransit = 45 * time.Second
)

// A state is what a running log last knew to be missing from its store.
type state struct {
	// Running is cleared by a clean stop.
	Running bool `json:"running"`
	// Since is the time from which calls may be unwritten, and Waiting how many are held up.
	Since   time.Time   `json:"since"`
	Waiting int64       `json:"waiting"`
	Drops   []call.Drop `json:"drops"`
}

// losses are those of a log that ended in this state, up to a time. Their ids make it harmless to write them twice.
func (s state) losses(until time.Time) []call.Drop {
	span := call.Drop{ID: fmt.Sprint("stop-", s.Since.UnixNano()), First: s.Since, Last: until}
	if until.Before(s.Since) {
		span.Last = s.Since
	}
	if s.Running {
		s.Drops = append(s.Drops, span)
	}
	if s.Waiting > 0 {
		span.ID, span.Calls = span.ID+"-waiting", s.Waiting
		s.Drops = append(s.Drops, span)
	}
	return s.Drops
}

func (s state) encode() []byte {
	var drops []call.Drop
	// What does not fit is joined to the last that does: a count to a count, and a gap to a gap.
	last := map[bool]int{}
	for _, d := range s.Drops {
		i, found := last[d.Calls == 0]
		if !found || len(drops) < maxStateDrops {
			last[d.Calls == 0], drops = len(drops), append(drops, d)
			continue
		}
		calls := drops[i].Calls + d.Calls
		drops[i].Calls = 1 // Add then only widens the span.
		drops[i].Add(d.First)
		drops[i].Add(d.Last)
		drops[i].Calls = calls
	}
	s.Drops = drops
	text, _ := json.Marshal(s)
	return append(text, bytes.Repeat([]byte("\n"), max(0, stateBytes-len(text)))...)
}

// readState takes a file that cannot be read for that of a log which ran until the file was last touched.
func readState(folder string) (s state) {
	path := filepath.Join(folder, StateFile)
	info, err := os.Stat(path)
	if err != nil {
		return s
	}
	for range 3 { // Another process may be writing it.
		if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &s) == nil {
			return s
		}
	}
	return state{Running: true, Since: info.ModTime().Add(-inTransit)}
}

func writeState(folder string, s state, durably bool) error {
	file, err := os.OpenFile(filepath.Join(folder, StateFile), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(s.encode()); err == nil && durably {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// lockState waits out a reader that is testing the lock.
func lockState(folder string) *flock.Flock {
	lock := flock.New(filepath.Join(folder, LockFile))
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = lock.TryLockContext(ctx, 10*time.Millisecond) // Without it, readers only take this process for dead.
	return lock
}

// observe says what another process's log lacks, whether that runs or not.
func observe(folder string) state {
	lock := flock.New(filepath.Join(folder, LockFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	defer func() { _ = lock.Unlock() }()
	s := readState(folder)
	if !free && err == nil {
		return s
	}
	return state{Drops: s.losses(time.Now())}
}
