package capture

import (
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// maxErrorBody is how much of an error is read for the caller, who may never read it.
	maxErrorBody = 64 << 10
	// headStart lets a body that came with its headers be read before the caller can cancel it.
	headStart = 5 * time.Millisecond
	// lastChance is how long Close waits for a body that is still on its way.
	lastChance = 250 * time.Millisecond
)

// An errorBody is read ahead of the caller: SDKs close the responses that they
// retry unread, and only the body tells a spend limit from a rate limit.
type errorBody struct {
	attempt *attempt
	body    io.ReadCloser
	// recorded is closed once reading ahead has stopped.
	recorded chan struct{}
	giveUp   sync.Once

	mu      sync.Mutex
	changed sync.Cond
	ahead   []byte
	err     error
	stopped bool
	closed  bool
}

func watchError(a *attempt, resp *http.Response) *http.Response {
	e := &errorBody{attempt: a, body: resp.Body, recorded: make(chan struct{})}
	e.changed.L = &e.mu
	go e.readAhead()
	e.wait(headStart)
	return a.watch.wrap(a.Context, resp, e, e)
}

func (e *errorBody) wait(limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-e.recorded:
	case <-timer.C:
	}
}

func (e *errorBody) readAhead() {
	defer close(e.recorded)
	buffer := make([]byte, 2<<10)
	for total, stop := 0, false; !stop; {
		n, err := e.body.Read(buffer)
		if total += n; n > 0 {
			e.attempt.read(buffer[:n])
		}
		if total >= maxErrorBody && !e.attempt.over.Load() {
			e.attempt.monitor.StoppedReading("error_body")
			e.attempt.end(errAbandoned)
		} else if err != nil {
			e.attempt.end(err)
		}
		stop = err != nil || e.attempt.over.Load()

		// Only now, so that a caller who has the whole error knows that it is counted.
		e.mu.Lock()
		e.ahead, e.err, e.stopped = append(e.ahead, buffer[:n]...), err, stop
		e.changed.Broadcast()
		e.mu.Unlock()
	}
}

func (e *errorBody) Read(p []byte) (int, error) {
	e.mu.Lock()
	for len(e.ahead) == 0 && !e.stopped && !e.closed && len(p) > 0 {
		e.changed.Wait()
	}
	n := copy(p, e.ahead)
	e.ahead = e.ahead[n:]
	err, closed := e.err, e.closed
	e.mu.Unlock()
	switch {
	case closed:
		return 0, http.ErrBodyReadAfterClose
	case n > 0 || len(p) == 0:
		return n, nil
	case err != nil:
		return 0, err
	default:
		return e.body.Read(p)
	}
}

func (e *errorBody) Close() error {
	e.mu.Lock()
	e.closed = true
	e.changed.Broadcast()
	e.mu.Unlock()
	return e.body.Close()
}

// read implements bodyWatcher. The call has seen these bytes already.
func (e *errorBody) read([]byte) {}

// end implements bodyWatcher.
func (e *errorBody) end(err error) {
	e.giveUp.Do(func() {
		if !e.attempt.over.Load() {
			e.wait(lastChance)
		}
	})
	e.attempt.end(err)
}
