package intake

import (
	"cmp"
	"context"
	"hash/crc32"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/recent"
)

const (
	// rememberedCalls are those of the last [surelyRemembered] at any rate that the exporter can take.
	rememberedCalls  = 250_000
	surelyRemembered = 10 * time.Second
	// rememberedItems are five of the largest batches.
	rememberedItems = 500_000
	lookupTimeout   = 5 * time.Second
	// lookupPause keeps a log that hangs from slowing every delivery.
	lookupPause = 30 * time.Second
)

// ids keeps batch items apart, so that a day of live calls does not push out a batch that is read again.
func (m *memory) ids(r *call.Record) *recent.Map[uint32] {
	if r.Operation == call.OpBatchItem {
		return &m.Items
	}
	return &m.Calls
}

// isNew reports whether a record has not been seen lately, and remembers it.
func (m *memory) isNew(r *call.Record) bool {
	ids, batch := m.ids(r), crc32.ChecksumIEEE([]byte(r.BatchID))
	first, known := ids.Get(r.ID)
	// An item's id is that of its answer, which a gateway that caches can give to two batches.
	if known && first != batch && first != 0 && batch != 0 {
		r.ID = call.IDOf(r.BatchID, r.CustomID)
		first, known = ids.Get(r.ID)
	}
	ids.Put(r.ID, cmp.Or(first, batch))
	return !known || r.ID == "" // A proxy that only counts gives its calls no id.
}

// alreadyLogged asks the log about the records that may have come before the memory began.
func (in *Intake) alreadyLogged(ctx context.Context, records []*call.Record) map[string]bool {
	if in.config.Log == nil {
		return nil
	}
	var doubtful []*call.Record
	in.mu.Lock()
	for _, r := range records {
		fresh := time.Since(r.Time) < surelyRemembered && r.Time.After(in.started)
		// A batch is dated when it is read, and a report's id is the same whenever it is sent.
		if (r.Operation == call.OpBatchItem || IsReport(r) || r.Received && !fresh) && !in.ids(r).Has(r.ID) {
			doubtful = append(doubtful, r)
		}
	}
	paused := time.Since(in.lookupFailedAt) < lookupPause
	in.mu.Unlock()
	if len(doubtful) == 0 || paused {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	// A log that is down must not stop the counting, and reports its own fault.
	known, _ := in.config.Log.Known(ctx, doubtful)
	if ctx.Err() != nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.lookupFailedAt = time.Now()
	}
	return known
}
