// Package payer charges a batch's items to the caller that created the batch, whoever downloads them.
package payer

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/recent"
	"github.com/stopscope/stopscope/internal/server/calllog"
)

const (
	// resultsLife is a day more than the API keeps a batch's results.
	resultsLife = 30 * 24 * time.Hour
	// The intake waits for a search, so none follows one that failed, and a batch's 100,000 items share theirs.
	searchTimeout = 5 * time.Second
	searchEvery   = time.Minute

	rememberedBatches = 10_000
)

// A Stage is one of the intake's.
type Stage struct {
	log    calllog.Reader
	logger zerolog.Logger
	next   func(*call.Record)

	mu      sync.Mutex
	batches recent.Map[batch]
	// failed is when a search last did.
	failed time.Time
}

type batch struct {
	// creator is nil if the search found none.
	creator  *call.Caller
	searched time.Time
}

// New returns a stage that looks in log, unless that is nil, for the batches that it has not seen created.
func New(log calllog.Reader, logger zerolog.Logger, next func(*call.Record)) *Stage {
	return &Stage{log: log, logger: logger, next: next, batches: recent.Map[batch]{Size: rememberedBatches}}
}

// Add passes a record on at once.
func (s *Stage) Add(r *call.Record) {
	if r.BatchID != "" {
		s.charge(r)
	}
	s.next(r)
}

// Close has nothing to pass on.
func (*Stage) Close() error { return nil }

func (s *Stage) charge(r *call.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Operation == call.OpBatches { // Of those calls, only the creation names its batch.
		s.batches.Put(r.BatchID, batch{creator: new(r.AsPayer())})
		return
	}
	b, _ := s.batches.Get(r.BatchID)
	if b.creator == nil && s.log != nil && min(time.Since(b.searched), time.Since(s.failed)) > searchEvery {
		b = batch{s.search(r), time.Now()}
		s.batches.Put(r.BatchID, b)
	}
	if b.creator != nil {
		r.Caller = b.creator.AsPayer()
	}
}

func (s *Stage) search(item *call.Record) *call.Caller {
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	page, err := s.log.List(ctx, calllog.Selection{
		From: item.Time.Add(-resultsLife), Filters: map[string][]string{"operation": {call.OpBatches}, "batch_id": {item.BatchID}},
	}, 1, "")
	if err != nil {
		s.failed = time.Now()
		s.logger.Warn().Err(err).Str("batch_id", item.BatchID).Msg("the batch's creator could not be looked up, so its items are charged to whoever downloaded them")
	}
	if len(page.Calls) == 0 {
		return nil
	}
	return new(page.Calls[0].AsPayer())
}
