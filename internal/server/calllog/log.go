package calllog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/sink/queue"
)

const (
	// MaxLimit is the most calls in a page.
	MaxLimit = 10_000
	// writeInterval leaves most of a second, which is all that a crash may lose, for the write itself.
	writeInterval = 250 * time.Millisecond
	batchSize     = 2000
	closeTimeout  = 5 * time.Second
)

// Config describes a [Log].
type Config struct {
	Store Store
	User  call.UserPolicy
	// Capacity is the queue's, and has a default.
	Capacity int
	// Missing gives the calls that may still come, which answers count as dropped meanwhile. It and OnDrop may be nil.
	Missing func() []call.Drop
	OnDrop  func(calls int64)
	Logger  zerolog.Logger
}

// A Log is a store behind a queue: a [call.Sink] that never waits, and a [Reader] that checks what it is asked.
type Log struct {
	config Config
	queue  *queue.Queue

	// refusal is why the last Write failed, if it did.
	refusal atomic.Pointer[error]
}

// New starts a log, which closes the store when it is closed.
func New(config Config) *Log {
	l := &Log{config: config}
	l.queue = queue.New(queue.Config{
		Write: config.Store.Write, Interval: writeInterval, BatchSize: batchSize, Capacity: config.Capacity, User: config.User,
		Name: "the call log", OnDrop: config.OnDrop, Warn: func(sentence string) { config.Logger.Warn().Msg(sentence) },
	})
	return l
}

// Record implements [call.Sink].
func (l *Log) Record(ctx context.Context, r *call.Record) { l.queue.Record(ctx, r) }

// Blocking returns a sink that waits for room instead of dropping.
func (l *Log) Blocking() call.Sink { return l.queue.Blocking() }

// Flush waits until the records that have come are written, or a write has failed.
func (l *Log) Flush(ctx context.Context) error { return l.queue.Flush(ctx) }

// Write keeps another process's records before it returns, so that the sender can try again if it fails.
func (l *Log) Write(ctx context.Context, batch call.Batch) error {
	for _, r := range batch.Calls {
		r.User = l.config.User.Apply(r.User)
	}
	err := l.config.Store.Write(ctx, batch)
	if err == nil {
		l.refusal.Store(nil)
	} else if ctx.Err() == nil {
		l.refusal.Store(&err)
	}
	return err
}

// Known returns those of the records' ids that the store has counted. Records still in the queue are not among them.
func (l *Log) Known(ctx context.Context, records []*call.Record) (map[string]bool, error) {
	return l.config.Store.Known(ctx, records)
}

// Close writes what is waiting.
func (l *Log) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return errors.Join(l.queue.Close(ctx), l.config.Store.Close())
}

// List implements [Reader].
func (l *Log) List(ctx context.Context, s Selection, limit int, cursor string) (Page, error) {
	if limit < 1 || limit > MaxLimit {
		return Page{}, badRequest("limit must be from 1 to %d", MaxLimit)
	}
	ctx, cancel := l.begin(ctx, &s)
	defer cancel()
	page, err := l.config.Store.List(ctx, s, limit, cursor)
	return page, l.end(ctx, s, &page.Coverage, err)
}

// Totals implements [Reader].
func (l *Log) Totals(ctx context.Context, s Selection, by []string) (Table, error) {
	if err := cmp.Or(checkBy(by), s.Order.check(by)); err != nil {
		return Table{}, err
	}
	s.Latency = s.Latency || s.Order.needsLatency()
	ctx, cancel := l.begin(ctx, &s)
	defer cancel()
	table, err := l.config.Store.Totals(ctx, s, by)
	return table, l.end(ctx, s, &table.Coverage, err)
}

// Scan shows each selected call to do, in any order and with no limit on time.
// A record has its time, its attempts and the fields named, and is valid until do returns.
func (l *Log) Scan(ctx context.Context, s Selection, fields []string, do func(*call.Record) error) (Coverage, error) {
	for _, name := range fields {
		if _, known := call.FieldNamed(name); !known && name != EveryLabel && name != "attempts" {
			return Coverage{}, unknownField(name)
		}
	}
	_, cancel := l.begin(ctx, &s)
	cancel()
	// The usual call's one attempt is kept as these fields.
	fields = slices.Concat(fields, call.TokenFields[:], []string{"attempts", "served_model", "cost_usd", "unpriced_tokens"})
	slices.Sort(fields)
	coverage, err := l.config.Store.Scan(ctx, s, slices.Compact(fields), do)
	return coverage, l.end(ctx, s, &coverage, err)
}

func (l *Log) labelNames(ctx context.Context, s Selection) (map[string]bool, error) {
	ctx, cancel := l.begin(ctx, &s)
	defer cancel()
	return l.config.Store.LabelNames(ctx, s)
}

// begin lets the answer include the call that has just ended, and a hashed user be asked for by name.
func (l *Log) begin(ctx context.Context, s *Selection) (context.Context, context.CancelFunc) {
	brief, cancel := context.WithTimeout(ctx, writeInterval)
	defer cancel()
	_ = l.Flush(brief)
	if l.config.User.Mode == call.HashUser {
		s.Filters, s.Except = l.withHashes(s.Filters), l.withHashes(s.Except)
	}
	return context.WithTimeout(ctx, QueryTimeout)
}

func (l *Log) withHashes(filters map[string][]string) map[string][]string {
	users := filters["user"]
	if len(users) == 0 {
		return filters
	}
	filters = maps.Clone(filters)
	filters["user"] = nil
	for _, user := range users {
		filters["user"] = append(filters["user"], user, l.config.User.Apply(call.CleanText(user)))
	}
	return filters
}

// end adds what only the queue knows.
func (l *Log) end(ctx context.Context, s Selection, c *Coverage, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the call log took too long; ask for a shorter range: %w", ctx.Err())
	}
	drops, heldUp := l.queue.Unwritten()
	if l.config.Missing != nil {
		drops = append(drops, l.config.Missing()...)
	}
	for _, d := range drops {
		c.Lose(s, d)
	}
	c.Waiting, c.Partial = heldUp, c.Partial || heldUp > 0
	return err
}

// Trouble returns sentences for the UI's banner.
func (l *Log) Trouble() []string {
	sentences := l.queue.Trouble()
	if err := l.refusal.Load(); err != nil && len(sentences) == 0 {
		return []string{fmt.Sprintf("The call log could not take the last records that were sent to it: %.300s. Their sender was told to try again.", *err)}
	}
	return sentences
}
