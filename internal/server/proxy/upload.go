package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
)

const (
	// maxDrain is the size of the largest request that the API takes.
	maxDrain = 256 << 20
	// maxResend is how much of a request is kept until its response begins.
	maxResend = 1 << 20
)

// carefulUploads makes up for a request body that comes from a client and can be read only once.
//
// It lets net/http send a request again that the upstream turned away unseen, as a server
// does when it retires a connection. And it reads the rest of a request that could not be
// sent: the observer then sees its model, and a client that is still writing gets to read the 502.
type carefulUploads struct{ base http.RoundTripper }

func (c carefulUploads) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		return c.base.RoundTrip(req)
	}
	u, sent := &upload{source: req.Body}, *req
	sent.Body, sent.GetBody = loan{u, 0}, u.again
	resp, err := c.base.RoundTrip(&sent)
	u.forget()
	if err != nil && req.Context().Err() == nil && req.Header.Get("Expect") == "" {
		u.takeBack()
		_, _ = io.CopyN(io.Discard, req.Body, maxDrain)
	}
	return resp, err
}

type upload struct {
	// reading is held while the client is waited for, so a response must never need it.
	reading sync.Mutex
	source  io.Reader
	// turn is the number of the one loan that may read.
	turn int

	mu        sync.Mutex
	kept      []byte
	forgotten bool
}

// A loan is a request body that the transport cannot close. ReverseProxy closes it.
type loan struct {
	of   *upload
	turn int
}

func (l loan) Read(p []byte) (int, error) {
	l.of.reading.Lock()
	defer l.of.reading.Unlock()
	if l.turn != l.of.turn {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := l.of.source.Read(p)
	l.of.keep(p[:n])
	return n, err
}

func (loan) Close() error { return nil }

func (u *upload) keep(p []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.forgotten = u.forgotten || len(u.kept)+len(p) > maxResend; u.forgotten {
		u.kept = nil
		return
	}
	u.kept = append(u.kept, p...)
}

func (u *upload) forget() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.kept, u.forgotten = nil, true
}

// takeBack ends the current loan, and returns the next.
func (u *upload) takeBack() loan {
	u.reading.Lock()
	defer u.reading.Unlock()
	u.turn++
	return loan{u, u.turn}
}

func (u *upload) again() (io.ReadCloser, error) {
	rest := u.takeBack()
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.forgotten {
		return nil, errors.New("the connection closed, and too much of the request had been sent to send it again")
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(u.kept), rest)), nil
}
