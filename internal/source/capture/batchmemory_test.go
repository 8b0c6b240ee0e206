package capture

import (
	"strconv"
	"testing"
)

func TestTheLeastRecentBatchesAreClosed(t *testing.T) {
	var m batchMemory
	for _, id := range []string{"whole", "partial", "slow", "read again"} {
		m.add(id, "item")
	}
	m.finish("whole")
	for i := range maxOpenBatches - 1 {
		m.add(strconv.Itoa(i), "item")
		m.add("read again", "item")
	}
	if isNew, _ := m.add("slow", "last"); !isNew {
		t.Error("a download that is under way stopped counting")
	}
	m.finish("slow")
	for id, want := range map[string][2]bool{"whole": {true, true}, "partial": {false, true}, "slow": {true, true}, "read again": {}} {
		if whole, closed := m.wasClosed(id); [2]bool{whole, closed} != want {
			t.Errorf("%q: whole %v, closed %v", id, whole, closed)
		}
	}
	if isNew, _ := m.add("read again", "item"); isNew || len(m.byID) != maxOpenBatches {
		t.Errorf("an item is new again: %v; %d batches are open", isNew, len(m.byID))
	}
}

func TestBatchMemoryHasABoundOnItems(t *testing.T) {
	var m batchMemory
	m.add("earlier", "item")
	for i := range maxRememberedItems {
		if isNew, fits := m.add("huge", strconv.Itoa(i)); !isNew || !fits {
			t.Fatalf("item %d: new %v, fits %v", i, isNew, fits)
		}
	}
	if isNew, fits := m.add("huge", "one too many"); isNew || fits || m.items != maxRememberedItems || len(m.byID) != 1 {
		t.Errorf("new %v, fits %v, with %d items of %d batches", isNew, fits, m.items, len(m.byID))
	}
}
