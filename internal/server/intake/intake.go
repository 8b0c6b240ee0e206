// Package intake is the one way in for the calls' records, wherever they were made.
// It drops duplicates and joins what two sources saw of one call. The log and the series are both written from what it accepts.
package intake

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/host/folder"
	"github.com/stopscope/stopscope/internal/sink/queue"
)

const (
	// liveInterval is the longest that a live call's record waits for others.
	liveInterval = 100 * time.Millisecond
	liveBatch    = 1000
	closeTimeout = 10 * time.Second
)

var errClosed = errors.New("the exporter is stopping")

// A Log is what the intake needs of the call log, beside giving it records.
type Log interface {
	// Known returns those of the records' ids that it has.
	Known(context.Context, []*call.Record) (map[string]bool, error)
	Write(context.Context, call.Batch) error
}

// A Stage completes records after they are joined. It owns those that it is given, and may hold one back for a moment.
type Stage interface {
	Add(*call.Record)
	// Close passes on what it holds.
	Close() error
}

// Config sets up an [Intake].
type Config struct {
	// Accept is given each call once, and by one goroutine at a time. It must not wait.
	Accept func(*call.Record)
	// Stages are made with the function that they pass records on to, and run in this order.
	Stages []func(next func(*call.Record)) Stage
	// Log is nil if none is kept, and Folder if there is no storage.
	Log    Log
	Folder *folder.Folder
	User   call.UserPolicy
	// OnLost is told of records that never got here. It may be nil.
	OnLost func(calls int64)
	Logger zerolog.Logger
}

// An Intake is a [call.Sink] for the calls that pass through this process.
type Intake struct {
	config Config
	live   *queue.Queue
	stages []Stage
	stop   context.CancelFunc
	ticks  sync.WaitGroup
	// accepting is held while a record is handed over.
	accepting sync.Mutex

	mu     sync.Mutex
	closed bool
	memory
	joiner *joiner
	// lookupFailedAt is when the log last could not say which records it has.
	lookupFailedAt time.Time
	// unwritten are losses that the log has yet to take.
	unwritten []call.Drop
}

// New starts an intake. Close it before whatever accepts its records.
func New(config Config) *Intake {
	in := &Intake{config: config, memory: restore(config.Folder)}
	next := func(r *call.Record) {
		in.accepting.Lock()
		defer in.accepting.Unlock()
		config.Accept(r)
	}
	for _, open := range slices.Backward(config.Stages) {
		stage := open(next)
		in.stages, next = slices.Insert(in.stages, 0, stage), stage.Add
	}
	in.joiner = newJoiner(&in.Sightings, next, config.Log != nil || config.Folder != nil)
	in.live = queue.New(queue.Config{
		Write: in.Take, Interval: liveInterval, BatchSize: liveBatch, Name: "the intake", OnDrop: config.OnLost,
		Warn: func(sentence string) { config.Logger.Warn().Msg(sentence) },
	})
	ctx, stop := context.WithCancel(context.Background())
	in.stop = stop
	in.ticks.Go(func() { everySecond(ctx, func() { in.settle(time.Now()) }) })
	// On a goroutine of its own, since the log may hang.
	in.ticks.Go(func() { everySecond(ctx, func() { in.writeLosses(ctx) }) })
	return in
}

func everySecond(ctx context.Context, do func()) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			do()
		}
	}
}

// Record implements [call.Sink].
func (in *Intake) Record(ctx context.Context, r *call.Record) { in.live.Record(ctx, r) }

// Flush waits until the live calls that have ended are taken.
func (in *Intake) Flush(ctx context.Context) error { return in.live.Flush(ctx) }

// Take owns the batch's records from now on. It fails only when the intake is closed, and has then taken none.
func (in *Intake) Take(ctx context.Context, batch call.Batch) error { return in.take(ctx, batch, nil) }

func (in *Intake) take(ctx context.Context, batch call.Batch, numbers []number) error {
	logged := in.alreadyLogged(ctx, batch.Calls)
	// A queue sends failed calls first, and a stage needs a call before the one that follows it.
	calls := slices.SortedStableFunc(slices.Values(batch.Calls), func(a, b *call.Record) int { return a.Time.Compare(b.Time) })

	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return errClosed
	}
	now := time.Now()
	for _, n := range numbers {
		in.Numbering.see(n, now)
	}
	for _, r := range calls {
		if in.isNew(r) && !logged[r.ID] {
			r.User = in.config.User.Apply(r.User)
			in.joiner.add(r, now)
		}
	}
	if in.config.Log != nil && len(in.unwritten) < maxGaps {
		in.unwritten = append(in.unwritten, batch.Drops...)
	}
	return nil
}

// settle passes on the records that have waited long enough, and notes the losses that are certain.
func (in *Intake) settle(now time.Time) {
	in.mu.Lock()
	in.joiner.release(now)
	lost := in.Numbering.giveUp(now)
	in.unwritten = append(in.unwritten, lost...)
	in.mu.Unlock()
	for _, d := range lost {
		if in.config.OnLost != nil {
			in.config.OnLost(d.Calls)
		}
	}
}

func (in *Intake) writeLosses(ctx context.Context) {
	in.mu.Lock()
	drops := slices.Clone(in.unwritten)
	in.mu.Unlock()
	// The log reports why it cannot be written, and a loss that is written twice counts once.
	if len(drops) == 0 || in.config.Log != nil && in.config.Log.Write(ctx, call.Batch{Drops: drops}) != nil {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.unwritten = slices.DeleteFunc(in.unwritten, func(d call.Drop) bool { return slices.Contains(drops, d) })
}

// Missing stands for the records that have not come, and of which the log does not know.
func (in *Intake) Missing() []call.Drop {
	dropped, _ := in.live.Unwritten()
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Concat(dropped, in.unwritten, in.Numbering.missing())
}

// Still runs f while no record is accepted. Live calls' records wait in their queue.
func (in *Intake) Still(ctx context.Context, f func() error) error {
	if err := in.Flush(ctx); err != nil {
		return err
	}
	in.accepting.Lock()
	defer in.accepting.Unlock()
	return f()
}

// Faults describes recent losses.
func (in *Intake) Faults() []string { return in.live.Faults() }

// Close passes on every record that is waiting, and saves what lets the next run know a duplicate.
func (in *Intake) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	errs := []error{in.live.Close(ctx)}
	in.stop()
	in.ticks.Wait()

	in.mu.Lock()
	in.closed = true
	in.joiner.release(time.Now().Add(longestWait))
	if in.config.Folder == nil {
		in.unwritten = append(in.unwritten, in.Numbering.giveUp(time.Now().Add(2*gapPatience))...)
	}
	errs = append(errs, in.save(in.config.Folder))
	in.mu.Unlock()
	for _, stage := range in.stages {
		errs = append(errs, stage.Close())
	}
	in.writeLosses(ctx)
	return errors.Join(errs...)
}
