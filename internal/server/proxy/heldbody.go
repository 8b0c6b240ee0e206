package proxy

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxSignedBody is above what Bedrock takes. maxSignedBodies bounds all that are held at once.
	maxSignedBody   = 32 << 20
	maxSignedBodies = 64 << 20
	// maxSignedUpload keeps a stalled client from holding its room.
	maxSignedUpload = 2 * time.Minute
)

var errTooLargeToSign = fmt.Errorf("a request that Stopscope's proxy signs may have at most %d MiB", maxSignedBody>>20)

// A bodyBudget holds request bodies from their first byte until they are sent, since a
// signature covers the whole body and goes ahead of it. A request that does not fit waits its turn.
type bodyBudget struct{ room *semaphore.Weighted }

func newBodyBudget() *bodyBudget { return &bodyBudget{semaphore.NewWeighted(maxSignedBodies)} }

// A heldBody gives its room back as soon as it has been read: the answer may take minutes.
type heldBody struct {
	rest    []byte
	release func()
}

func (b *bodyBudget) hold(req *http.Request) (*heldBody, error) {
	size := req.ContentLength
	switch {
	case req.Body == nil:
		return &heldBody{release: func() {}}, nil
	case size > maxSignedBody:
		return nil, errTooLargeToSign
	case size < 0:
		size = maxSignedBody
	}
	if err := b.room.Acquire(req.Context(), size); err != nil {
		return nil, err
	}
	text, err := readWhole(req)
	if err != nil {
		b.room.Release(size)
		return nil, err
	}
	used := int64(len(text))
	b.room.Release(size - used)
	return &heldBody{text, sync.OnceFunc(func() { b.room.Release(used) })}, nil
}

func readWhole(req *http.Request) ([]byte, error) {
	if req.ContentLength >= 0 {
		text := make([]byte, req.ContentLength)
		_, err := io.ReadFull(req.Body, text)
		return text, err
	}
	text, err := io.ReadAll(io.LimitReader(req.Body, maxSignedBody+1))
	if len(text) > maxSignedBody {
		return nil, errTooLargeToSign
	}
	return text, err
}

func (h *heldBody) Read(p []byte) (int, error) {
	n := copy(p, h.rest)
	if h.rest = h.rest[n:]; len(h.rest) > 0 {
		return n, nil
	}
	h.rest = nil
	h.release()
	return n, io.EOF
}

func (*heldBody) Close() error { return nil }
