package capture

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
)

// A bodyWatcher is told what a response body does. Calls may come from several goroutines at once.
type bodyWatcher interface {
	read(p []byte)
	// end comes once or more, with io.EOF, a read error or errAbandoned. Only the first counts.
	end(err error)
}

// A watchedResponse is the caller's response and also its Body. It is a copy
// because net/http holds on to the original, which could then never be collected.
type watchedResponse struct {
	http.Response
	original *http.Response
	body     io.ReadCloser
	watcher  bodyWatcher
	reading  *atomic.Bool
}

func (w *watchedResponse) Read(p []byte) (int, error) {
	w.reading.Store(true)
	n, err := w.body.Read(p)
	w.reading.Store(err != nil)
	if n > 0 {
		w.watcher.read(p[:n])
	}
	if err != nil {
		w.watcher.end(err)
		if err == io.EOF && w.Trailer == nil && w.original.Trailer != nil {
			w.Trailer = w.original.Trailer // Trailers that were not announced get a new map.
		}
	}
	runtime.KeepAlive(w)
	return n, err
}

func (w *watchedResponse) Close() error {
	w.watcher.end(errAbandoned)
	return w.body.Close()
}

// A watch ends a body that nobody reads or closes, when its context is done or it is collected.
type watch struct {
	body    io.Closer
	watcher bodyWatcher
	// reading is set while the caller is in Read, and stays set if that fails.
	reading atomic.Bool

	mu          sync.Mutex
	released    bool
	stopContext func() bool
	cleanup     runtime.Cleanup
}

// wrap returns a response like resp whose Body reads from body and tells the watcher.
func (w *watch) wrap(ctx context.Context, resp *http.Response, body io.ReadCloser, watcher bodyWatcher) *http.Response {
	watched := &watchedResponse{Response: *resp, original: resp, body: body, watcher: watcher, reading: &w.reading}
	watched.Body = watched
	w.body, w.watcher = body, watcher

	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.released {
		w.cleanup = runtime.AddCleanup(watched, collected, w)
		if ctx.Done() != nil {
			w.stopContext = context.AfterFunc(ctx, func() { watcher.end(errAbandoned) })
		}
	}
	return &watched.Response
}

func collected(w *watch) {
	go func() { // The runtime's cleanup goroutine must not wait for a handler or a socket.
		w.watcher.end(errAbandoned)
		_ = w.body.Close()
	}()
}

func (w *watch) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.released = true
	w.cleanup.Stop()
	if w.stopContext != nil {
		w.stopContext()
	}
}
