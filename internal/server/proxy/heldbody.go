package proxy

import (
	"crypto/sha256"
	"fmt"
	"hash"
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
	size    int64
	digest  hash.Hash
	release func()

	blocks blockList
	// read is how much of the first block has been.
	read int
}

func (b *bodyBudget) hold(req *http.Request) (_ *heldBody, err error) {
	body, reserved := &heldBody{digest: sha256.New(), release: func() {}}, req.ContentLength
	switch {
	case req.Body == nil:
		return body, nil
	case reserved > maxSignedBody:
		return nil, errTooLargeToSign
	case reserved < 0:
		reserved = maxSignedBody
	}
	if err := b.room.Acquire(req.Context(), reserved); err != nil {
		return nil, err
	}
	body.size, err = copyThroughBlock(io.MultiWriter(&body.blocks, body.digest), io.LimitReader(req.Body, reserved+1))
	if body.size > reserved {
		err = errTooLargeToSign
	}
	if err != nil {
		b.room.Release(reserved)
		return nil, err
	}
	b.room.Release(reserved - body.size)
	body.release = sync.OnceFunc(func() { b.room.Release(body.size) })
	return body, nil
}

func (h *heldBody) Read(p []byte) (n int, err error) {
	if len(h.blocks) > 0 {
		n = copy(p, h.blocks[0][h.read:])
		if h.read += n; h.read == len(h.blocks[0]) {
			spareBlocks.Put(h.blocks[0])
			h.blocks[0], h.blocks, h.read = nil, h.blocks[1:], 0
		}
	}
	if len(h.blocks) == 0 {
		h.release()
		return n, io.EOF
	}
	return n, nil
}

func (*heldBody) Close() error { return nil }
