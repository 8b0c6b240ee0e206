package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing/iotest"

	"github.com/stopscope/stopscope/internal/sim"
)

// A caller makes one call after another. Each call depends on the seed and its number alone.
type caller struct {
	server *server
	// shared takes the calls that have one right outcome, and is settled after each round.
	shared *books
	// spare lends books to a call whose outcome a race decides. They are settled for that call
	// alone, so that one counted twice cannot hide one that was lost.
	spare chan *books
	// uncollected counts the calls that are still in memory.
	uncollected *atomic.Int64

	// owed is what shared must have counted for this caller in this round.
	owed sim.Ledger
	// tally says how often each manner and each outcome of a race came up.
	tally map[string]int

	random   *rand.Rand
	protocol int
}

// call makes a call. Bodies that it never closes stay open until ctx ends.
func (c *caller) call(ctx context.Context, seed uint64, number int) error {
	c.random = rand.New(rand.NewPCG(seed, uint64(number)))
	script := sim.Any(c.random)
	if script.Break == sim.TimedOut {
		// With no handover in the stream, a deadline that comes early leaves either its first usage or nothing.
		script.Attempts = script.Attempts[len(script.Attempts)-1:]
	}
	e := newExchange(script)
	c.protocol = c.random.IntN(len(c.shared.transports))
	c.server.expected.Store(e.key(), e)
	defer c.server.expected.Delete(e.key())

	var err error
	switch manner := c.mannerFor(e); manner {
	case "deadline", "error closed unread", "cancel racing the end", "Close racing the end":
		err = c.race(ctx, e, manner)
	default:
		c.owed.Merge(ledgerOf(e.Call))
		err = c.follow(ctx, e, manner)
	}
	if err != nil {
		return fmt.Errorf("call %d, HTTP/%d, %+v: %w", number, c.protocol+1, e.Call, err)
	}
	return nil
}

func (e *exchange) key() string { return strconv.FormatUint(e.ID, 36) }

type exchangeKey struct{}

func (c *caller) send(ctx context.Context, b *books, e *exchange) (io.ReadCloser, error) {
	// The request's context holds the exchange, so whatever keeps the call keeps that.
	c.uncollected.Add(1)
	runtime.AddCleanup(e, func(n *atomic.Int64) { n.Add(-1) }, c.uncollected)
	req, err := e.Request(context.WithValue(ctx, exchangeKey{}, e), c.server.URL)
	if err != nil {
		return nil, err
	}
	req.Header.Set(exchangeHeader, e.key())
	resp, err := (&http.Client{Transport: b.transports[c.protocol]}).Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != e.reply.Status || resp.ProtoMajor != c.protocol+1 {
		return nil, fmt.Errorf("got %s %s", resp.Proto, resp.Status)
	}
	c.tally[resp.Proto]++
	return resp.Body, nil
}

// choose picks one of the manners, and notes it.
func (c *caller) choose(manners ...string) string {
	manner := manners[c.random.IntN(len(manners))]
	c.tally[manner]++
	return manner
}

// mannerFor picks what the caller does with the call.
func (c *caller) mannerFor(e *exchange) string {
	switch {
	case e.Break == sim.TimedOut || e.Break == sim.TimedOutWaiting:
		return c.choose("deadline")
	case e.Break == sim.Canceled && c.random.IntN(3) == 0:
		return c.choose("cancel racing the end", "Close racing the end")
	case e.Break == sim.Dropped:
		return c.choose("reset before the response")
	case e.Break == sim.CanceledWaiting:
		return c.choose("cancelled before the response")
	case e.Break == sim.Reset:
		return c.choose("reset in the body")
	case e.Break == sim.Canceled:
		return c.choose("stall closed", "stall cancelled", "stall dropped", "stall closed during Read", "stall cancelled during Read")
	case c.random.IntN(5) > 0:
		return c.choose("read and closed")
	}
	manners := []string{"never closed after EOF", "read a byte at a time"}
	if e.Break == sim.Unbroken {
		manners = append(manners, "closed before EOF", "dropped before EOF")
	}
	if e.Rejected() {
		manners = append(manners, "error closed unread", "error dropped unread")
	}
	return c.choose(manners...)
}

// follow makes a call that has one right outcome.
func (c *caller) follow(ctx context.Context, e *exchange, manner string) error {
	cancel := func() {}
	switch {
	case strings.Contains(manner, "cancelled"):
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
	case manner == "dropped before EOF", manner == "error dropped unread":
		// These hold their connections with or without the transport, until the round ends.
	case manner == "stall dropped" && e.Dialect == sim.Converse && e.OtherVendor:
		// So does this one, whose path shows that there is nothing to watch.
	case c.random.IntN(2) == 0:
		ctx = context.Background()
	}
	if e.Break == sim.CanceledWaiting {
		go func() { <-e.arrived; cancel() }()
	}
	body, err := c.send(ctx, c.shared, e)
	switch {
	case !e.Responds():
		return mustFail(err)
	case err != nil:
		return err
	case e.Break != sim.Canceled && e.Break != sim.Reset:
		return finish(body, e, manner)
	}

	if err := expect(body, e.reply.Head); err != nil {
		return err
	}
	switch manner {
	case "reset in the body":
		defer body.Close()
		close(e.proceed)
		return mustFail(drain(body))
	case "stall closed":
		return body.Close()
	case "stall closed during Read":
		return mustFail(drainWhile(body, c.moment(), func() { _ = body.Close() }))
	case "stall cancelled during Read":
		return mustFail(drainWhile(body, c.moment(), cancel))
	}
	return nil // The body is never closed.
}

// finish deals with a body that the server ends of its own accord.
func finish(body io.ReadCloser, e *exchange, manner string) error {
	want := e.reply.Head
	if e.Break != sim.EndedEarly {
		want = slices.Concat(e.reply.Head, e.reply.Tail)
	}
	var reader io.Reader = body
	switch manner {
	case "error dropped unread":
		return nil
	case "dropped before EOF":
		return expect(body, want)
	case "closed before EOF":
		return errors.Join(expect(body, want), body.Close())
	case "read a byte at a time":
		reader = iotest.OneByteReader(body)
		defer body.Close()
	case "read and closed":
		defer body.Close()
	}
	got, err := io.ReadAll(reader)
	return errors.Join(err, same(got, want))
}

// moment is how many times a goroutine yields before it acts.
func (c *caller) moment() int { return c.random.IntN(4) }

// drainWhile reads while another goroutine runs stop.
func drainWhile(body io.Reader, moment int, stop func()) error {
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(func() {
		for range moment {
			runtime.Gosched()
		}
		stop()
	})
	return drain(body)
}

func drain(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

// expect reads these bytes and no more.
func expect(body io.Reader, want []byte) error {
	got := make([]byte, len(want))
	if _, err := io.ReadFull(body, got); err != nil {
		return err
	}
	return same(got, want)
}

func same(got, want []byte) error {
	if !bytes.Equal(got, want) {
		return fmt.Errorf("the caller read %q, but the server sent %q", got, want)
	}
	return nil
}

func mustFail(err error) error {
	if err == nil {
		return errors.New("the caller got no error from a broken call")
	}
	return nil
}
