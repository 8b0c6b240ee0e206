package store

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// A fault is a value of catalog.StorageFault.
type fault string

const (
	faultOpen        fault = "open"
	faultWrite       fault = "write"
	faultDiskFull    fault = "disk_full"
	faultSeriesLimit fault = "series_limit"
	faultRejected    fault = "rejected"
	faultRules       fault = "rules"
)

// shownFor is how long a fault stays on show after it last happened, unless it is cleared.
const shownFor = 5 * time.Minute

type trouble struct {
	sentence string
	// lasting is set on a state, which holds until it is cleared, and not on an event.
	lasting  bool
	at       time.Time
	loggedAt time.Time
}

// faults counts, logs and shows what goes wrong.
type faults struct {
	log       zerolog.Logger
	onFailure func(reason string)

	mu     sync.Mutex
	active map[fault]trouble
}

func newFaults(log zerolog.Logger, onFailure func(string)) *faults {
	if onFailure == nil {
		onFailure = func(string) {}
	}
	return &faults{log: log, onFailure: onFailure, active: map[fault]trouble{}}
}

// note records something that happened once.
func (f *faults) note(kind fault, sentence string) { f.record(kind, trouble{sentence: sentence}) }

// raise records a state that lasts until clear.
func (f *faults) raise(kind fault, sentence string) {
	f.record(kind, trouble{sentence: sentence, lasting: true})
}

func (f *faults) record(kind fault, t trouble) {
	f.mu.Lock()
	before := f.active[kind]
	t.at, t.loggedAt = time.Now(), before.loggedAt
	logNow := t.at.Sub(t.loggedAt) >= shownFor || (t.lasting && !before.lasting)
	if logNow {
		t.loggedAt = t.at
	}
	f.active[kind] = t
	f.mu.Unlock()
	if logNow {
		f.log.Warn().Str("reason", string(kind)).Msg(t.sentence)
	}
	f.onFailure(string(kind))
}

// clear ends the states that raise began.
func (f *faults) clear(kinds ...fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, kind := range kinds {
		if f.active[kind].lasting {
			delete(f.active, kind)
			f.log.Info().Str("reason", string(kind)).Msg("the store's fault has cleared")
		}
	}
}

func (f *faults) current() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var sentences []string
	for _, kind := range slices.Sorted(maps.Keys(f.active)) {
		if t := f.active[kind]; t.lasting || time.Since(t.at) < shownFor {
			sentences = append(sentences, t.sentence)
		}
	}
	return sentences
}

// A panicError is a panic, or a read of a mapped file that is no longer there.
type panicError struct{ value string }

func (e *panicError) Error() string { return "internal fault: " + e.value }

// guard runs f and turns a panic or a memory fault into an error. tsdb panics when it
// cannot write a chunk, and reads its files through mmap, where an I/O error is a signal.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			err = &panicError{fmt.Sprint(value)}
		}
	}()
	return f()
}
