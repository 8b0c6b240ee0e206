package proxy

import (
	"bytes"
	"container/list"
	"errors"
	"io"
	"net/http"
	"sync"
)

const (
	// maxRequest is the size of the largest request that the API takes.
	maxRequest = 256 << 20
	// maxCopy and maxCopies bound what is kept for resending: of one request, and of all together.
	maxCopy   = 1 << 20
	maxCopies = 32 << 20
	// maxSmall is the size of a connection's own buffer. A body that fits, and comes in
	// one piece, is sent from memory, which lets net/http write it together with its head.
	maxSmall = 4 << 10
	// maxPiece leaves most of the 512 KiB that HTTP/2 sets aside for each upload untouched, and so not resident.
	maxPiece = 32 << 10
)

var errCopyGivenUp = errors.New("the connection closed, and no copy of the request was left to send again")

// A resender makes up for a request body that comes from a client and can be read only once.
//
// It lets net/http send a request again that the upstream turned away unseen, as a server
// does when it retires a connection.
type resender struct {
	base   http.RoundTripper
	copies *copyStore
}

func (r resender) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		return r.base.RoundTrip(req)
	}
	sent, source := *req, io.Reader(req.Body)
	if size := req.ContentLength; 0 < size && size <= maxSmall && req.Header["Expect"] == nil {
		text := make([]byte, size)
		n, err := io.ReadAtLeast(source, text, 1)
		if err != nil {
			return nil, err
		}
		if n == len(text) {
			sent.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil }
			sent.Body, _ = sent.GetBody()
			return r.base.RoundTrip(&sent)
		}
		source = io.MultiReader(bytes.NewReader(text[:n]), source)
	}
	body := &replayableBody{source: source, store: r.copies}
	body.copy.givenUp = req.ContentLength > maxCopy
	sent.Body, sent.GetBody = attemptReader{body, 0}, body.replay
	resp, err := r.base.RoundTrip(&sent)
	r.copies.giveUp(&body.copy)
	if err != nil && req.Context().Err() == nil {
		body.nextAttempt()
		skipBody(req)
	}
	return resp, err
}

type replayableBody struct {
	store *copyStore
	copy  bodyCopy

	// reading is held while the client is waited for, so a response must never need it.
	reading sync.Mutex
	source  io.Reader
	begun   bool
	// attempt is the only one that may read.
	attempt int
}

// An attemptReader is the body of one attempt to send. Closing it leaves the source open for the next.
type attemptReader struct {
	body    *replayableBody
	attempt int
}

func (r attemptReader) Read(p []byte) (int, error) {
	b := r.body
	b.reading.Lock()
	defer b.reading.Unlock()
	if r.attempt != b.attempt {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := b.source.Read(p[:min(len(p), maxPiece)])
	if n > 0 {
		b.begun = true
		b.store.add(&b.copy, p[:n])
	}
	return n, err
}

func (attemptReader) Close() error { return nil }

// nextAttempt cuts the current attempt off from the source.
func (b *replayableBody) nextAttempt() (rest attemptReader, begun bool) {
	b.reading.Lock()
	defer b.reading.Unlock()
	b.attempt++
	return attemptReader{b, b.attempt}, b.begun
}

func (b *replayableBody) replay() (io.ReadCloser, error) {
	rest, begun := b.nextAttempt()
	read, whole := b.store.contentOf(&b.copy)
	if begun && !whole {
		return nil, errCopyGivenUp
	}
	return io.NopCloser(io.MultiReader(bytes.NewReader(read), rest)), nil
}

// A copyStore holds the copies of all requests within maxCopies. It makes room by giving up
// the oldest: an upstream turns a request away at once, so one that has waited was taken.
type copyStore struct {
	mu          sync.Mutex
	size        int
	oldestFirst list.List
}

// A bodyCopy is what has been read of one request. Its store's mutex guards it.
type bodyCopy struct {
	blocks  blockList
	place   *list.Element
	givenUp bool
}

func (s *copyStore) add(c *bodyCopy, piece []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.givenUp {
		return
	}
	if c.place == nil {
		c.place = s.oldestFirst.PushBack(c)
	}
	s.size -= c.blocks.room()
	_, _ = c.blocks.Write(piece)
	if s.size += c.blocks.room(); c.blocks.room() > maxCopy {
		s.remove(c)
	}
	for s.size > maxCopies {
		s.remove(s.oldestFirst.Front().Value.(*bodyCopy))
	}
}

func (s *copyStore) contentOf(c *bodyCopy) (content []byte, whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Join(c.blocks, nil), !c.givenUp
}

func (s *copyStore) giveUp(c *bodyCopy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(c)
}

func (s *copyStore) remove(c *bodyCopy) {
	if c.place != nil {
		s.oldestFirst.Remove(c.place)
	}
	s.size -= c.blocks.room()
	c.blocks.free()
	*c = bodyCopy{givenUp: true}
}
