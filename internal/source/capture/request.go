package capture

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/identity"
	"github.com/stopscope/stopscope/internal/jsonscan"
)

// A requestBody reads a request as the base transport sends it.
// The zero value stands for a request whose body is not read.
type requestBody struct {
	header  http.Header
	getBody func() (io.ReadCloser, error)
	monitor call.Monitor
	wanted  jsonscan.Schema[identity.Body]
	// found is the model, and complete is set once there is nothing more to learn.
	found    atomic.Pointer[string]
	complete atomic.Bool
	threaded atomic.Bool
	// onModel, if set, is called when the model has been found.
	onModel func()

	mu      sync.Mutex
	first   upload
	current *upload
	stopped bool
}

// An upload is one pass over the body. net/http makes another when a connection turns out to be dead.
type upload struct {
	io.ReadCloser
	request *requestBody
	parser  identity.Body
	model   string
	tap     tap
	// These are guarded by the request's mutex.
	begun, closed bool
}

func (r *requestBody) attach(req *http.Request, wanted jsonscan.Schema[identity.Body], monitor call.Monitor) {
	r.header, r.getBody, r.wanted, r.monitor = req.Header, req.GetBody, wanted, monitor
	req.Body = r.begin(&r.first, req.Body)
	if r.getBody != nil {
		req.GetBody = r.again
	}
}

func (r *requestBody) begin(u *upload, body io.ReadCloser) *upload {
	if r.current != nil {
		r.current.tap.close()
	}
	u.ReadCloser, u.request, r.current = body, r, u
	u.parser.Reset(r.wanted)
	u.tap.open((*uploadParser)(u), r.header, r.monitor)
	return u
}

func (r *requestBody) again() (io.ReadCloser, error) {
	body, err := r.getBody()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || body == nil || body == http.NoBody || r.stopped || r.complete.Load() {
		return body, err
	}
	return r.begin(&upload{}, body), nil
}

func (u *upload) Read(p []byte) (int, error) {
	u.request.mu.Lock()
	u.begun = true
	u.request.mu.Unlock()
	n, err := u.ReadCloser.Read(p)
	u.scan(p[:n])
	return n, err
}

func (u *upload) scan(p []byte) (done bool) {
	if len(p) == 0 {
		return false
	}
	if _, done = u.tap.write(p); done {
		u.request.complete.Store(true)
	}
	return done
}

// An uploadParser is an upload in its role of a parser, which net/http must not take for a writable body.
type uploadParser upload

func (u *uploadParser) Write(p []byte) (done bool) {
	if done = u.parser.Write(p); u.parser.Threaded {
		u.request.threaded.Store(true)
	}
	if u.model == "" && u.parser.Model != "" {
		u.model = u.parser.Model
		u.request.found.Store(&u.model)
		if onModel := u.request.onModel; onModel != nil {
			onModel()
		}
	}
	return done
}

func (u *upload) Close() error {
	u.request.mu.Lock()
	u.closed = true
	u.request.mu.Unlock()
	return u.ReadCloser.Close()
}

// catchUp reads a fresh copy of a body that was not sent as far as what is wanted, as when no connection could be made.
func (r *requestBody) catchUp() {
	if r.getBody == nil || r.complete.Load() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Some SDKs' GetBody rewinds the very reader that is being sent.
	if r.stopped || r.current.begun && !r.current.closed {
		return
	}
	body, err := r.getBody()
	if err != nil || body == nil {
		return
	}
	u := r.begin(&upload{}, body)
	buffer := make([]byte, 8<<10)
	for done := false; err == nil && !done; {
		var n int
		n, err = body.Read(buffer)
		done = u.scan(buffer[:n])
	}
	_ = body.Close()
	if rewound, err := r.getBody(); err == nil && rewound != nil {
		_ = rewound.Close()
	}
}

func (r *requestBody) model() string {
	if model := r.found.Load(); model != nil {
		return *model
	}
	return ""
}

// parsed is what was read of the body, or nil. It is safe once stop has returned.
func (r *requestBody) parsed() *identity.Body {
	if r.current == nil {
		return nil
	}
	return &r.current.parser
}

func (r *requestBody) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	if r.current != nil {
		r.current.tap.close()
	}
}
