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
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/outcome"
	"github.com/stopscope/stopscope/internal/wire"
)

// An attempt is one HTTP attempt. It is also the context of the request that goes out.
type attempt struct {
	context.Context
	// transport has the settings that apply.
	transport *Transport
	group     *Group
	monitor   call.Monitor
	original  *http.Request
	route     wire.Route
	caller    call.Caller
	identify  bool
	retry     bool
	start     time.Time

	// secret keys the hashes of the messages.
	secret string

	// conversation is set on Claude Code's calls.
	conversation   string
	followsRefusal bool

	// over is set by whoever records or drops the attempt.
	over     atomic.Bool
	inFlight *atomic.Int64
	shown    bool
	outer    *attempt
	inner    innerAttempts

	request    requestBody
	head       wire.Head
	firstChunk atomic.Int64
	lastChunk  atomic.Int64
	*scratch
	tap   tap
	watch watch
}

// A scratch is the bulk of an attempt's memory, reused once it is recorded.
type scratch struct {
	response wire.Response
	record   call.Record
	labels   [4]call.Label
	attempts [1]call.Attempt
	limits   [len(wire.RateLimits{})]call.Headroom
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newAttempt(t *Transport, req *http.Request, route wire.Route) *attempt {
	a := &attempt{Context: req.Context(), group: t.config.Group(), original: req, route: route, retry: wire.IsRetry(req.Header)}
	if a.outer = outerOf(req, a.group, route.Operation); a.outer != nil {
		t = a.outer.transport
		a.outer.innerBegan(req)
	}
	a.transport, a.start, a.identify = t, t.config.Now(), t.config.Identify != nil && t.config.Identify()
	a.readCaller()
	a.conversation = conversationOf(req.Header, route.Operation)
	a.followsRefusal = isFallback(a.Context) || a.conversation != "" && a.group.refusals.retriedBy(a.conversation, req.ContentLength, a.start)
	a.monitor = t.config.Monitor(a.caller.Job)
	a.inFlight = a.monitor.InFlight(route.Provider, route.Operation)
	a.showInFlight(true) // Nobody else has the attempt yet.
	return a
}

// outgoing returns the request to send: a shallow copy, since the caller's must not change.
func (a *attempt) outgoing(req *http.Request) *http.Request {
	sent := req.WithContext(a)
	if a.route.Dialect.AnyVendor() {
		a.request.onModel = a.modelFound
	}
	switch {
	case a.route.Operation == call.OpBatches || req.Body == nil || req.Body == http.NoBody:
	case a.identify:
		a.request.attach(sent, identity.Everything(a.route.Dialect), a.monitor)
	case a.group.refusalTokens.anyValid(a.start):
		a.request.attach(sent, identity.ModelAndToken, a.monitor)
	case a.route.Model == "":
		a.request.attach(sent, identity.ModelOnly, a.monitor)
	}
	return sent
}

// incoming records the call or starts to watch its body, and returns the response for the caller.
func (a *attempt) incoming(resp *http.Response, err error) *http.Response {
	if a.outer != nil {
		a.tellOuter(resp, err)
	}
	if a.over.Load() || a.countedInside(resp, err) || err == nil && (resp == nil || resp.StatusCode/100 != 2 && resp.StatusCode < 400) {
		a.drop()
		return resp
	}
	a.request.catchUp()
	a.scratch = scratches.Get().(*scratch)
	if err != nil {
		a.finish(a.endingOf(err))
		return resp
	}
	a.head = wire.HeadOf(resp.StatusCode, resp.Header)
	if a.route.Operation == call.OpMessages {
		a.readRateLimits(resp.Header)
	}
	failed := resp.StatusCode >= http.StatusBadRequest
	if !failed && a.route.Operation != call.OpMessages && a.route.Dialect != wire.NewBatch {
		a.finish(outcome.Ended)
		if a.route.ResultsOf != "" && resp.Body != nil {
			return watchDownload(a, resp)
		}
		return resp
	}

	if a.response.Dialect = a.route.Dialect; a.identify {
		a.response.WantOpening()
	}
	if a.request.threaded.Load() {
		a.response.WantCalls()
	}
	a.response.SetContentType(wire.First(resp.Header, "Content-Type"))
	a.tap.open(&a.response, resp.Header, a.monitor)
	switch {
	case resp.Body == nil || resp.Body == http.NoBody:
		a.end(io.EOF)
		return resp
	case failed:
		return watchError(a, resp)
	default:
		return a.watch.wrap(a.Context, resp, resp.Body, a)
	}
}

func (a *attempt) readRateLimits(header http.Header) {
	var sent wire.RateLimits
	if !sent.Read(header) || !a.knownAsClaude() {
		return
	}
	for i := range sent {
		a.limits[i] = call.Headroom(sent[i])
	}
	a.monitor.RateLimits(a.route.Provider, a.transport.config.Model(a.route.Provider, a.asked()), a.head.Workspace, a.limits[:])
}

func (a *attempt) asked() string {
	if a.route.Model != "" {
		return a.route.Model
	}
	return a.request.model()
}

// read implements bodyWatcher.
func (a *attempt) read(p []byte) {
	first, done := a.tap.write(p)
	// Never 0, which stands for no chunk at all.
	elapsed := int64(max(1, a.transport.config.Now().Sub(a.start)))
	if a.lastChunk.Store(elapsed); first {
		a.firstChunk.Store(elapsed)
	}
	if done {
		a.end(io.EOF)
	}
}

// longSilence is more than a flowing stream pauses for, and less than any idle timeout.
const longSilence = 5 * time.Second

// keptWaiting tells a caller who gave up on the upstream from one who had had enough, or had stopped reading.
func (a *attempt) keptWaiting(took time.Duration) bool {
	last := time.Duration(a.lastChunk.Load())
	return a.head.Status == 0 || a.watch.reading.Load() && (last == 0 || took-last >= longSilence)
}

// end implements bodyWatcher.
func (a *attempt) end(err error) {
	if !a.tap.close() {
		return
	}
	ending := a.endingOf(err)
	whole := errors.Is(err, io.EOF)
	if foreign := a.tap.blind || a.response.Foreign(); foreign && (whole || ending == outcome.Abandoned) || whole && a.response.Blank() {
		ending = outcome.NotUnderstood
	}
	a.finish(ending)
}

// errAbandoned stands for a body that was closed or dropped.
var errAbandoned = errors.New("the caller left")

func (a *attempt) endingOf(err error) outcome.Ending {
	if errors.Is(err, io.EOF) && a.head.Status != 0 {
		return outcome.Ended
	}
	// The clock decides, since http.Client.Timeout often shows as a cancellation.
	if deadline, ok := a.Deadline(); ok && !time.Now().Before(deadline) {
		return outcome.TimedOut
	}
	if errors.Is(err, errAbandoned) || errors.Is(err, context.Canceled) || errors.Is(a.Err(), context.Canceled) {
		return outcome.Abandoned
	}
	if a.head.Status == 0 && isMalformed(err) {
		return outcome.NotSent
	}
	var timeout interface{ Timeout() bool }
	if errors.As(err, &timeout) && timeout.Timeout() {
		return outcome.TimedOut
	}
	return outcome.Ended
}

// drop ends a call that is not to be counted, and reports whether it was still going.
func (a *attempt) drop() bool {
	if a.over.Swap(true) {
		return false
	}
	a.inner.mu.Lock()
	a.showInFlight(false)
	a.inner.mu.Unlock()
	if a.outer != nil {
		a.outer.innerEnded()
	}
	a.request.stop()
	a.watch.release()
	return true
}
