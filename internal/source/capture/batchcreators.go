package capture

import (
	"sync"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/recent"
)

// batchCreators remembers who created each batch, since they pay for it, whoever downloads its results.
// A server also finds those that this process did not see, in its log. The zero value is ready.
type batchCreators struct {
	mu      sync.Mutex
	byBatch recent.Map[call.Caller]
}

func (c *batchCreators) add(r *call.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byBatch.Size = maxOpenBatches
	c.byBatch.Put(r.BatchID, r.AsPayer())
}

func (c *batchCreators) of(batchID string) (call.Caller, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byBatch.Get(batchID)
}
