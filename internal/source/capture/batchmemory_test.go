package capture

import (
	"strconv"
	"testing"
)

func TestBatchMemoryForgetsTheLeastRecentBatch(t *testing.T) {
	var m batchMemory
	for i := range maxRememberedBatches {
		m.add(strconv.Itoa(i), "item")
	}
	m.add("0", "item")
	m.add("one too many", "item")
	if isNew, _ := m.add("0", "item"); isNew {
		t.Error("a batch that was just read again is forgotten")
	}
	if isNew, _ := m.add("1", "item"); !isNew || m.items != maxRememberedBatches {
		t.Errorf("the oldest batch is still known, or %d items are", m.items)
	}
}

func TestBatchMemoryHasABoundOnItems(t *testing.T) {
	var m batchMemory
	m.add("earlier", "item")
	for i := range maxRememberedItems {
		if isNew, remembered := m.add("huge", strconv.Itoa(i)); !isNew || !remembered {
			t.Fatalf("item %d: new %v, remembered %v", i, isNew, remembered)
		}
	}
	if isNew, remembered := m.add("huge", "one too many"); !isNew || remembered || m.items != maxRememberedItems || len(m.byID) != 1 {
		t.Errorf("new %v, remembered %v, with %d items of %d batches", isNew, remembered, m.items, len(m.byID))
	}
}
