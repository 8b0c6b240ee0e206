package soak

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/sim"
)

const (
	deadline = 20 * time.Millisecond
	// closeWaits is the stated limit on how long Close waits for an error's body.
	closeWaits = 250 * time.Millisecond
)

// race makes a call whose outcome depends on timing, and settles it alone.
func (c *caller) race(ctx context.Context, e *exchange, manner string) error {
	own := <-c.spare
	defer func() { c.spare <- own }()
	switch manner {
	case "deadline":
		return c.timeOut(ctx, own, e)
	case "error closed unread":
		return c.closeUnread(ctx, own, e)
	default:
		return c.raceTheEnd(ctx, own, e, manner)
	}
}

// raceTheEnd closes or cancels while the stop reason is on its way.
func (c *caller) raceTheEnd(ctx context.Context, own *books, e *exchange, manner string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	body, err := c.send(ctx, own, e)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := expect(body, e.reply.Head); err != nil {
		return err
	}
	stop := cancel
	if manner == "Close racing the end" {
		stop = func() { _ = body.Close() }
	}
	close(e.proceed)
	whole := e.Call
	whole.Break = sim.Unbroken
	allowed := []sim.Ledger{ledgerOf(e.Call), ledgerOf(whole)}
	if e.Stream && e.Dialect != sim.Native {
		// The usage comes in a later event than the stop reason, so the caller may leave between the two.
		whole.NoUsage = true
		allowed = append(allowed, ledgerOf(whole))
	}
	if e.Stream {
		// The race starts a few bytes before the end of the event that has the stop reason.
		ahead := max(0, bytes.Index(e.reply.Tail, []byte("\n\n"))-c.random.IntN(3))
		if err := expect(body, e.reply.Tail[:ahead]); err != nil {
			return err
		}
		_ = drainWhile(yielding{body}, c.moment(), stop)
	} else {
		// A JSON answer has its usage after its stop reason, so only a tail that comes whole has two outcomes.
		wait := time.Duration(c.random.Int64N(int64(2 * time.Millisecond)))
		_ = drainWhile(body, 0, func() { time.Sleep(wait); stop() })
	}

	which, err := own.settle(func() {}, allowed...)
	c.tally[manner+[]string{": canceled", ": completed", ": completed with no usage"}[which]]++
	return err
}

// timeOut lets a deadline pass. On a busy machine it can pass before the stall is reached.
func (c *caller) timeOut(ctx context.Context, own *books, e *exchange) error {
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	unanswered := e.Call
	unanswered.Break = sim.TimedOutWaiting
	allowed := []sim.Ledger{ledgerOf(unanswered)}

	if body, err := c.send(ctx, own, e); err == nil {
		defer body.Close()
		allowed = []sim.Ledger{ledgerOf(e.Call)}
		if expect(body, e.reply.Head) != nil || ctx.Err() != nil {
			untold := e.Call
			untold.Attempts = nil
			allowed = append(allowed, ledgerOf(untold))
		}
		if err := mustFail(drain(body)); err != nil {
			return err
		}
	}
	_, err := own.settle(func() {}, allowed...)
	return err
}

// closeUnread does what an SDK does before it retries. Only if the machine is so busy that Close
// gives up on the body may the error pass for another of the same status.
func (c *caller) closeUnread(ctx context.Context, own *books, e *exchange) error {
	body, err := c.send(ctx, own, e)
	if err != nil {
		return err
	}
	began, allowed := time.Now(), []sim.Ledger{ledgerOf(e.Call)}
	if err := body.Close(); err != nil {
		return err
	}
	gaveUp := time.Since(began) >= closeWaits
	for _, f := range slices.Concat(sim.Failures, sim.BedrockFailures) {
		if gaveUp && f.Status == e.Failure.Status {
			for _, errorType := range []string{e.Failure.Type, "unknown"} {
				mistaken := e.Call
				mistaken.Failure = &sim.Failure{Status: f.Status, Type: errorType, Class: f.Class, Cause: f.Cause}
				allowed = append(allowed, ledgerOf(mistaken))
			}
		}
	}
	which, err := own.settle(func() {}, allowed...)
	if which > 0 {
		c.tally["error closed unread: its body came too late"]++
	}
	return err
}

// yielding reads a byte at a time, and lets other goroutines run in between.
type yielding struct{ io.Reader }

func (y yielding) Read(p []byte) (int, error) {
	runtime.Gosched()
	return y.Reader.Read(p[:1])
}
