package capture

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/sink/metrics"
	"github.com/stopscope/stopscope/internal/wire"
)

// An attempt is one HTTP attempt. It is also the context of the request that goes out.
type attempt struct {
	context.Context
	transport *Transport
	route     wire.Route
	origin    *metrics.Origin
	retry     bool
	start     time.Time

	// over is set by whoever records or drops the call.
	over atomic.Bool

	request    requestBody
	head       wire.Head
	firstChunk atomic.Int64
	*scratch
	tap   tap
	watch watch
}

// A scratch is the bulk of a call's memory, reused once the call is recorded.
type scratch struct {
	response wire.Response
	finished metrics.Call
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newCall(t *Transport, req *http.Request, route wire.Route) *attempt {
	c := &attempt{Context: req.Context(), transport: t, route: route, retry: wire.IsRetry(req.Header), start: t.config.Now()}
	c.origin = c.originOf(route.Operation)
	c.origin.Begin()
	return c
}

func (c *attempt) originOf(operation string) *metrics.Origin {
	var room [catalog.MaxUserLabels]metrics.UserLabel
	return c.transport.recorder.OriginOf(c.route.Provider, operation, appendLabels(c.Context, room[:0], c.transport.config.Labels))
}

// outgoing returns the request to send: a shallow copy, since the caller's must not change.
func (c *attempt) outgoing(req *http.Request) *http.Request {
	sent := req.WithContext(c)
	if c.route.Model == "" && c.route.Operation != call.OpBatches && req.Body != nil && req.Body != http.NoBody {
		c.request.attach(sent, c.transport.recorder)
	}
	return sent
}

// incoming records the call or starts to watch its body, and returns the response for the caller.
func (c *attempt) incoming(resp *http.Response, err error) *http.Response {
	if c.over.Load() || err == nil && (resp == nil || resp.StatusCode/100 != 2 && resp.StatusCode < 400) {
		c.drop()
		return resp
	}
	c.request.catchUp()
	c.scratch = scratches.Get().(*scratch)
	if err != nil {
		c.finish(c.endingOf(err))
		return resp
	}
	c.head = wire.HeadOf(resp.StatusCode, resp.Header)
	if c.route.Operation == call.OpMessages {
		var limits wire.RateLimits
		if limits.Read(resp.Header) {
			t := c.transport
			t.recorder.RateLimits(c.origin, t.config.Prices, c.asked(), c.head.Workspace, &limits, t.config.Now)
		}
	}
	failed := resp.StatusCode >= http.StatusBadRequest
	if !failed && c.route.Operation != call.OpMessages {
		c.finish(outcome.Ended)
		if c.route.ResultsOf != "" && resp.Body != nil {
			return watchDownload(c, resp)
		}
		return resp
	}

	c.response.SetContentType(wire.First(resp.Header, "Content-Type"))
	c.tap.open(&c.response, resp.Header, c.transport.recorder)
	switch {
	case resp.Body == nil || resp.Body == http.NoBody:
		c.end(io.EOF)
		return resp
	case failed:
		return watchError(c, resp)
	default:
		return c.watch.wrap(c.Context, resp, resp.Body, c)
	}
}

func (c *attempt) asked() string {
	if c.route.Model != "" {
		return c.route.Model
	}
	return c.request.model()
}

// read implements bodyWatcher.
func (c *attempt) read(p []byte) {
	first, done := c.tap.write(p)
	if first {
		// Never 0, which stands for no chunk at all.
		c.firstChunk.Store(int64(max(1, c.transport.config.Now().Sub(c.start))))
	}
	if done {
		c.end(io.EOF)
	}
}

// end implements bodyWatcher.
func (c *attempt) end(err error) {
	if !c.tap.close() {
		return
	}
	ending := c.endingOf(err)
	whole := errors.Is(err, io.EOF)
	if foreign := c.tap.blind || c.response.Foreign(); foreign && (whole || ending == outcome.Abandoned) || whole && c.response.Blank() {
		ending = outcome.NotUnderstood
	}
	c.finish(ending)
}

// errAbandoned stands for a body that was closed or dropped.
var errAbandoned = errors.New("the caller left")

func (c *attempt) endingOf(err error) outcome.Ending {
	if errors.Is(err, io.EOF) && c.head.Status != 0 {
		return outcome.Ended
	}
	// The clock decides, since http.Client.Timeout often shows as a cancellation.
	if deadline, ok := c.Deadline(); ok && !time.Now().Before(deadline) {
		return outcome.TimedOut
	}
	if errors.Is(err, errAbandoned) || errors.Is(err, context.Canceled) || errors.Is(c.Err(), context.Canceled) {
		return outcome.Abandoned
	}
	var timeout interface{ Timeout() bool }
	if errors.As(err, &timeout) && timeout.Timeout() {
		return outcome.TimedOut
	}
	return outcome.Ended
}

// drop ends a call that is not to be counted, and reports whether it was still going.
func (c *attempt) drop() bool {
	if c.over.Swap(true) {
		return false
	}
	c.origin.End()
	c.request.stop()
	c.watch.release()
	return true
}

func (c *attempt) finish(ending outcome.Ending) {
	if !c.drop() {
		return
	}
	t := c.transport
	defer survive(t.recorder)
	now := t.config.Now()
	finished := &c.finished
	*finished = metrics.Call{
		Origin: c.origin, Prices: t.config.Prices, Asked: c.asked(), Retry: c.retry,
		Head: c.head, Message: c.response.Message(), Duration: now.Sub(c.start),
	}
	if c.response.Streamed() {
		finished.FirstChunk = time.Duration(c.firstChunk.Load())
	}
	finished.Verdict = outcome.Judge(outcome.Exchange{
		Operation: c.route.Operation, Asked: finished.Asked, MarkedFallback: isFallback(c.Context),
		Head: c.head, Message: finished.Message, Ending: ending,
	}, t.config.Billing)
	events := t.recorder.Record(c.Context, finished)
	*c.scratch = scratch{}
	scratches.Put(c.scratch)
	t.emit(c.Context, events)
}

// survive keeps a fault in the observer from reaching the caller. Defer it.
func survive(recorder *metrics.Recorder) {
	if recover() != nil {
		defer func() { _ = recover() }() // The fault may be in the MeterProvider itself.
		recorder.StoppedReading("panic")
	}
}
