package capture

import (
	"container/list"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/stopscope/stopscope/internal/recent"
	"github.com/stopscope/stopscope/internal/wire"
)

// The batches least recently downloaded are closed first: their items are forgotten, and a later download is not read.
const (
	// The API allows 100,000 items in a batch.
	maxRememberedItems = 1_000_000
	maxOpenBatches     = 10_000
	// closedBatches are ten a minute, for the 29 days that results can be downloaded.
	closedBatches = 420_000
)

// batchMemory remembers which items have been counted, by 64-bit hashes. The zero value is ready.
type batchMemory struct {
	mu    sync.Mutex
	byID  map[string]*list.Element
	open  list.List // of *batch, the latest first
	items int
	// closed says of each closed batch whether it had been read whole.
	closed recent.Map[bool]
}

type batch struct {
	id      string
	counted map[uint64]struct{}
	whole   bool
	// paused is the reader of a download that broke off, so that a resumed one can finish its last line.
	paused *wire.Results
}

var hashSeed = maphash.MakeSeed()

// wasClosed is asked when a download begins. One that is under way goes on.
func (m *batchMemory) wasClosed(batchID string) (whole, closed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.closed.Get(batchID)
}

// add reports whether an item is new. fits is false if the batch is too large to know.
func (m *batchMemory) add(batchID, itemID string) (isNew, fits bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if whole, _ := m.closed.Get(batchID); whole { // It was closed during this download.
		return false, true
	}
	b, item := m.touch(batchID), maphash.String(hashSeed, itemID)
	if _, counted := b.counted[item]; counted {
		return false, true
	}
	for m.items >= maxRememberedItems {
		if m.open.Len() == 1 {
			return false, false
		}
		m.closeOldest()
	}
	b.counted[item] = struct{}{}
	m.items++
	return true, true
}

// finish notes that a batch has been read from its first line to its last.
func (m *batchMemory) finish(batchID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.touch(batchID).whole = true; m.closed.Has(batchID) {
		m.closed.Put(batchID, true)
	}
}

func (m *batchMemory) pause(batchID string, results *wire.Results) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.touch(batchID).paused = results
}

// resume hands over a paused reader that has read up to offset or beyond, or returns nil.
func (m *batchMemory) resume(batchID string, offset int64) *wire.Results {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.touch(batchID)
	paused := b.paused
	if paused == nil || offset < paused.Start() || offset > paused.Offset {
		return nil
	}
	b.paused = nil
	return paused
}

func (m *batchMemory) touch(batchID string) *batch {
	if element := m.byID[batchID]; element != nil {
		m.open.MoveToFront(element)
		return element.Value.(*batch)
	}
	if m.byID == nil {
		m.byID, m.closed.Size = map[string]*list.Element{}, closedBatches
	}
	if m.open.Len() == maxOpenBatches {
		m.closeOldest()
	}
	b := &batch{id: strings.Clone(batchID), counted: map[uint64]struct{}{}}
	m.byID[b.id] = m.open.PushFront(b)
	return b
}

func (m *batchMemory) closeOldest() {
	oldest := m.open.Remove(m.open.Back()).(*batch)
	delete(m.byID, oldest.id)
	if m.items -= len(oldest.counted); len(oldest.counted) > 0 {
		m.closed.Put(oldest.id, oldest.whole)
	}
}
