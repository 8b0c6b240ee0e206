package proxy

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// maxUploadPause is how long a client may pause in an upload that was already refused. Some stop for good.
const maxUploadPause = 2 * time.Second

// An http1Exchange is both the request body and the response writer of an HTTP/1 call.
// It does what HTTP/2 does by itself: the two directions end independently.
type http1Exchange struct {
	http.ResponseWriter
	io.ReadCloser
	// conn is nil unless the client can be probed.
	conn     *clientConn
	uploaded atomic.Bool

	mayChunk, chunked, refusedEarly bool
}

func serveHTTP1(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	// Else net/http closes the request's body at the first byte of the answer, and an
	// upstream transport that has yet to see its EOF drops the connection mid-stream.
	_ = http.NewResponseController(w).EnableFullDuplex()
	dropUpgrade(r.Header)
	if r.ContentLength < 0 && r.Trailer == nil {
		r.Trailer = http.Header{} // For trailers that were not announced.
	}
	e := &http1Exchange{ResponseWriter: w, ReadCloser: r.Body, mayChunk: r.ProtoMinor > 0 && r.Method != http.MethodHead}
	e.uploaded.Store(r.ContentLength == 0)

	ctx := r.Context()
	if conn, ok := ctx.Value(clientConnKey{}).(*clientConn); ok && r.Header["Upgrade"] == nil {
		// net/http cancels the request's own context as soon as the client stops sending.
		untilGone, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		e.conn, ctx = conn, untilGone
		conn.allow(statusProbe)
		defer conn.allow(noProbe)
		stop := context.AfterFunc(r.Context(), func() {
			conn.awaitDeparture(untilGone)
			cancel()
		})
		defer stop()
		e.ReadCloser = cancelOnBreak{r.Body, cancel}
	}
	r = r.WithContext(ctx)
	r.Body = e
	next(e, r)
	e.finishUpload()
}

// dropUpgrade removes an offer to change the connection's protocol, such as the h2c of Java and curl or
// Apache HttpClient's TLS. It is made to this hop, and HTTP/2 to the upstream cannot carry it.
// A WebSocket is for the upstream, and net/http opens it over HTTP/1.
func dropUpgrade(header http.Header) {
	if offers := header["Upgrade"]; offers != nil && (len(offers) > 1 || !strings.EqualFold(offers[0], "websocket")) {
		delete(header, "Upgrade")
		delete(header, "Http2-Settings")
	}
}

// cancelOnBreak ends the call of a client that breaks off its upload, which is then no fault of the upstream's.
type cancelOnBreak struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancelOnBreak) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		b.cancel()
	}
	return n, err
}

func (e *http1Exchange) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if err == io.EOF {
		e.uploaded.Store(true)
	}
	return n, err
}

func (e *http1Exchange) WriteHeader(status int) {
	if status >= http.StatusMultipleChoices && !e.uploaded.Load() {
		e.refusedEarly = true
		e.Header().Set("Connection", "close")
	}
	hasBody := status >= http.StatusOK && status != http.StatusNoContent && status != http.StatusNotModified
	e.chunked = e.mayChunk && hasBody && e.Header()["Content-Length"] == nil
	e.ResponseWriter.WriteHeader(status)
}

// FlushError is what http.ResponseController calls.
func (e *http1Exchange) FlushError() error {
	err := http.NewResponseController(e.ResponseWriter).Flush()
	if e.chunked && e.conn != nil {
		e.conn.allow(chunkProbe)
	}
	return err
}

func (e *http1Exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

// finishUpload reads what is left of a request that was answered early. To hang up instead
// would fail the client's write, and most clients report that in place of the answer.
func (e *http1Exchange) finishUpload() {
	if e.uploaded.Load() {
		return
	}
	control := http.NewResponseController(e.ResponseWriter)
	_ = control.Flush()
	rest, buffer := http.MaxBytesReader(e.ResponseWriter, e.ReadCloser, maxRequest), make([]byte, blockSize)
	for err := error(nil); err == nil; {
		if e.refusedEarly {
			_ = control.SetReadDeadline(time.Now().Add(maxUploadPause))
		}
		_, err = rest.Read(buffer)
	}
}
