package limits

import (
	"runtime"
	"sync"
)

// spareThreads are one for the proxy, and one for the rules and ingest.
const spareThreads = 2

// QueriesAtOnce is as many as there are processors, from 2 to [MaxRunning]. Its first call also gives
// Go's scheduler more threads than queries can fill. When all are busy it looks at the network every
// 10 ms and then queues a stream's event behind the queries, whereas the system wakes an idle thread at once.
var QueriesAtOnce = sync.OnceValue(func() int {
	processors := runtime.GOMAXPROCS(0)
	queries := min(max(processors, 2), MaxRunning)
	if processors < queries+spareThreads {
		runtime.GOMAXPROCS(queries + spareThreads)
	}
	return queries
})
