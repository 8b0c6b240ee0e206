// Package fault counts, logs and shows what goes wrong in the store, and keeps a fault there from stopping the process.
package fault

import (
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/panics"
)

// A Kind is a value of catalog.StorageFault.
type Kind string

// The kinds of fault.
const (
	Open        Kind = "open"
	Write       Kind = "write"
	DiskFull    Kind = "disk_full"
	SeriesLimit Kind = "series_limit"
	Rejected    Kind = "rejected"
	Rules       Kind = "rules"
)

// ShownFor is how long a fault stays on show after it last happened, unless it is cleared.
const ShownFor = 5 * time.Minute

type entry struct {
	sentence string
	// lasting is set on a state, which holds until it is cleared, and not on an event.
	lasting  bool
	at       time.Time
	loggedAt time.Time
}

// A Board holds the faults that are on show.
type Board struct {
	log       zerolog.Logger
	onFailure func(reason string)

	mu     sync.Mutex
	active map[Kind]entry
}

// NewBoard calls onFailure, if it is set, with the kind of each fault.
func NewBoard(log zerolog.Logger, onFailure func(string)) *Board {
	if onFailure == nil {
		onFailure = func(string) {}
	}
	return &Board{log: log, onFailure: onFailure, active: map[Kind]entry{}}
}

// Note records something that happened once.
func (b *Board) Note(kind Kind, sentence string) { b.record(kind, entry{sentence: sentence}) }

// Raise records a state that lasts until clear.
func (b *Board) Raise(kind Kind, sentence string) {
	b.record(kind, entry{sentence: sentence, lasting: true})
}

func (b *Board) record(kind Kind, t entry) {
	b.mu.Lock()
	before := b.active[kind]
	t.at, t.loggedAt = time.Now(), before.loggedAt
	logNow := t.at.Sub(t.loggedAt) >= ShownFor || (t.lasting && !before.lasting)
	if logNow {
		t.loggedAt = t.at
	}
	b.active[kind] = t
	b.mu.Unlock()
	if logNow {
		b.log.Warn().Str("reason", string(kind)).Msg(t.sentence)
	}
	b.onFailure(string(kind))
}

// Clear ends the states that Raise began.
func (b *Board) Clear(kinds ...Kind) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, kind := range kinds {
		if b.active[kind].lasting {
			delete(b.active, kind)
			b.log.Info().Str("reason", string(kind)).Msg("the store's fault has cleared")
		}
	}
}

// Current describes each fault in a sentence.
func (b *Board) Current() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var sentences []string
	for _, kind := range slices.Sorted(maps.Keys(b.active)) {
		if t := b.active[kind]; t.lasting || time.Since(t.at) < ShownFor {
			sentences = append(sentences, t.sentence)
		}
	}
	return sentences
}

// A PanicError is a panic, or a read of a mapped file that is no longer there.
type PanicError = panics.Error

// Guard runs f and turns a panic or a memory fault into an error. tsdb panics when it
// cannot write a chunk, and reads its files through mmap, where an I/O error is a signal.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			err = panics.Report(value)
		}
	}()
	return f()
}

// LibraryLogger passes on what Prometheus's packages log from a given level up.
func LibraryLogger(log zerolog.Logger, level zerolog.Level) *slog.Logger {
	return slog.New(zerolog.NewSlogHandler(log.Level(max(level, log.GetLevel()))))
}
