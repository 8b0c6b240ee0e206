package capture

import (
	"container/list"
	"hash/maphash"
	"sync"

	"github.com/stopscope/stopscope/internal/wire"
)

// The batches least recently downloaded are forgotten first. The API allows 100,000 items in one.
const (
	maxRememberedItems   = 1_000_000
	maxRememberedBatches = 10_000
)

// batchMemory remembers which items have been counted, by 64-bit hashes. The zero value is ready.
type batchMemory struct {
	mu     sync.Mutex
	byID   map[uint64]*list.Element
	recent list.List // of *batch, the latest first
	items  int
}

type batch struct {
	id      uint64
	counted map[uint64]struct{}
	// paused is the reader of a download that broke off, so that a resumed one can finish its last line.
	paused *wire.Results
}

var hashSeed = maphash.MakeSeed()

// add reports whether an item is new. remembered is false if the batch is too large to know.
func (m *batchMemory) add(batchID, itemID string) (isNew, remembered bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b, item := m.touch(batchID), maphash.String(hashSeed, itemID)
	if _, counted := b.counted[item]; counted {
		return false, true
	}
	for m.items >= maxRememberedItems {
		if m.recent.Len() == 1 {
			return true, false
		}
		m.forgetOldest()
	}
	b.counted[item] = struct{}{}
	m.items++
	return true, true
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
	id := maphash.String(hashSeed, batchID)
	if element := m.byID[id]; element != nil {
		m.recent.MoveToFront(element)
		return element.Value.(*batch)
	}
	if m.byID == nil {
		m.byID = map[uint64]*list.Element{}
	}
	if m.recent.Len() == maxRememberedBatches {
		m.forgetOldest()
	}
	b := &batch{id: id, counted: map[uint64]struct{}{}}
	m.byID[id] = m.recent.PushFront(b)
	return b
}

func (m *batchMemory) forgetOldest() {
	oldest := m.recent.Remove(m.recent.Back()).(*batch)
	delete(m.byID, oldest.id)
	m.items -= len(oldest.counted)
}
