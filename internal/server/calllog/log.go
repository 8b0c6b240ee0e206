package calllog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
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
	// batchSize is reached only in a backlog. The larger a batch, the more of its calls share a page of the totals.
	batchSize = 10_000
	// At the end, a backlog has backlogTimeout while its writes succeed, and closeTimeout more if they fail.
	backlogTimeout, closeTimeout = 20 * time.Second, 5 * time.Second
	// settleTimeout is how long a query waits for the queue, before it says that calls are waiting.
	settleTimeout = 2 * time.Second
)

// Config describes a [Log].
type Config struct {
	Store Store
	User  call.UserPolicy
	// Folder, if set, has the [StateFile]. Held says whether this process may write there, and is nil if it only reads the log.
	Folder string
	Held   func() bool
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
	stop   context.CancelFunc
	kept   sync.WaitGroup

	unwritten unwritten
	erased    erasures
}

// New starts a log, which closes the store when it is closed.
func New(config Config) *Log {
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{config: config, stop: stop}
	l.unwritten.since = time.Now().Add(-inTransit)
	l.unwritten.earliest.Store(math.MaxInt64)
	l.queue = queue.New(queue.Config{
		Write: l.write, Interval: writeInterval, BatchSize: batchSize, Capacity: config.Capacity, User: config.User,
		Name: "the call log", OnDrop: config.OnDrop, Warn: func(sentence string) { config.Logger.Warn().Msg(sentence) },
	})
	if config.Held != nil {
		l.saveState(false, true)
		l.kept.Go(func() { l.keepState(ctx) })
	}
	return l
}

// Record implements [call.Sink].
func (l *Log) Record(ctx context.Context, r *call.Record) {
	l.queue.Record(ctx, r)
	l.unwritten.note(r.Time)
}

// Blocking returns a sink that waits for room instead of dropping.
func (l *Log) Blocking() call.Sink {
	blocking := l.queue.Blocking()
	return call.SinkFunc(func(ctx context.Context, r *call.Record) {
		blocking.Record(ctx, r)
		l.unwritten.note(r.Time)
	})
}

// Flush waits until the records that have come are written, or a write has failed.
func (l *Log) Flush(ctx context.Context) error { return l.queue.Flush(ctx) }

// Write keeps a batch before it returns, past the queue.
func (l *Log) Write(ctx context.Context, batch call.Batch) error {
	for _, r := range batch.Calls {
		r.User = l.config.User.Apply(r.User)
	}
	return l.write(ctx, batch)
}

// Known returns those of the records' ids that the store has counted. Records still in the queue are not among them.
func (l *Log) Known(ctx context.Context, records []*call.Record) (map[string]bool, error) {
	return l.config.Store.Known(ctx, records)
}

// Close writes what is waiting, and leaves a note of what it could not.
func (l *Log) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
	defer cancel()
	_ = l.Flush(ctx) // The queue's Close reports what is left.
	ctx, cancel = context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := l.queue.Close(ctx)
	l.stop()
	l.kept.Wait()
	if l.saveState(true, false); l.unwritten.lock != nil {
		err = errors.Join(err, l.unwritten.lock.Unlock())
	}
	return errors.Join(err, l.config.Store.Close())
}

// List implements [Reader].
func (l *Log) List(ctx context.Context, s Selection, limit int, cursor string) (page Page, err error) {
	if limit < 1 || limit > MaxLimit {
		return page, badRequest("limit must be from 1 to %d", MaxLimit)
	}
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	err = l.ask(ctx, s, &page.Coverage, func(s Selection) (err error) {
		page, err = l.config.Store.List(ctx, s, limit, cursor)
		return err
	})
	return page, err
}

// Totals implements [Reader].
func (l *Log) Totals(ctx context.Context, s Selection, by []string) (table Table, err error) {
	if err := cmp.Or(checkBy(by), s.Order.check(by)); err != nil {
		return table, err
	}
	s.Latency = s.Latency || s.Order.needsLatency()
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	err = l.ask(ctx, s, &table.Coverage, func(s Selection) (err error) {
		table, err = l.config.Store.Totals(ctx, s, by)
		return err
	})
	return table, err
}

// Scan shows each selected call to do, in any order and with no limit on time.
// A record has its time, its attempts and the fields named, and is valid until do returns.
func (l *Log) Scan(ctx context.Context, s Selection, fields []string, do func(*call.Record) error) (coverage Coverage, err error) {
	for _, name := range fields {
		if _, known := call.FieldNamed(name); !known && name != EveryLabel && name != "attempts" {
			return coverage, unknownField(name)
		}
	}
	// The usual call's one attempt is kept as these fields.
	fields = slices.Concat(fields, call.TokenFields[:], []string{"attempts", "served_model", "cost_usd", "unpriced_tokens"})
	slices.Sort(fields)
	err = l.ask(ctx, s, &coverage, func(s Selection) (err error) {
		coverage, err = l.config.Store.Scan(ctx, s, slices.Compact(fields), do)
		return err
	})
	return coverage, err
}

func (l *Log) labelNames(ctx context.Context, s Selection) (names map[string]bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	err = l.ask(ctx, s, &Coverage{}, func(s Selection) (err error) {
		names, err = l.config.Store.LabelNames(ctx, s)
		return err
	})
	return names, err
}

// ask lets an answer include the call that has just ended, and a hashed user be asked for by name.
// Then it adds to the answer's coverage what only the log knows.
func (l *Log) ask(ctx context.Context, s Selection, c *Coverage, query func(Selection) error) error {
	stuck := !l.settle(ctx)
	if l.config.User.Mode == call.HashUser {
		s.Filters, s.Except = l.withHashes(s.Filters), l.withHashes(s.Except)
	}
	lacking := l.lacking(stuck)
	s, err := l.withoutRescued(ctx, s)
	if err == nil {
		err = query(s)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the call log took too long; ask for a shorter range: %w", ctx.Err())
	}
	lacking.addTo(c, s)
	return err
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

// Faults returns sentences for the UI's banner.
func (l *Log) Faults() []string { return l.queue.Faults() }
