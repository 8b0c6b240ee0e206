package limits

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// heapRoom is how much garbage may gather before the heap must grow less than Go's default would let it.
	heapRoom = 80 << 20
	// leastGCPercent keeps the collector's work within four times the default's.
	leastGCPercent = 25
)

// PaceCollector keeps a large heap, which is mostly series that stay, from doubling between collections.
// It runs until the process ends, and does nothing if GOGC is set.
func PaceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for set := 100; os.Getenv("GOGC") == ""; time.Sleep(time.Second) {
		metrics.Read(live)
		// Steps of five, since each change stops the world for a moment.
		if percent := min(max(int(20*heapRoom/max(live[0].Value.Uint64(), 1))*5, leastGCPercent), 100); percent != set {
			debug.SetGCPercent(percent)
			set = percent
		}
	}
}
